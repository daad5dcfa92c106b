#include "cli/signals.h"

#include <stdbool.h>
#include <sys/signalfd.h>

#include "common/cleanup.h"

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static sigset_t stop_signals(void)
{
	static const int numbers[] = {
		SIGINT, SIGTERM, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU
	};
	sigset_t set;

	sigemptyset(&set);
	array_foreach(number, numbers)
		sigaddset(&set, *number);
	/* nohup means it. A shell ignores SIGINT in every background job, meant or not. */
	if (!is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	return set;
}

/* With the last two blocked, a failed write is an error like any other. */
static sigset_t blocked_signals(void)
{
	sigset_t set = stop_signals();

	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	return set;
}

int signals_hold(struct held_signals *held, struct cskit_error *error)
{
	sigset_t stop = stop_signals(), blocked = blocked_signals();

	held->fd = signalfd(-1, &stop, SFD_CLOEXEC);
	if (held->fd < 0)
		return error_system(error, -errno, "cannot catch signals");
	/* If it were ignored, there would be no child's status to collect. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &held->earlier_mask);
	return 0;
}

void signals_release(struct held_signals *held)
{
	sigset_t blocked = blocked_signals();

	while (sigtimedwait(&blocked, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	cleanup_close(&held->fd);
	sigprocmask(SIG_SETMASK, &held->earlier_mask, NULL);
}
