#include "capture/wait.h"

#include <poll.h>

#include "common/clock.h"

/* Waking up is traced too, so it is done only where there is no descriptor to wait on. */
#define COMMAND_POLL_MS 20

enum {
	SLOT_STOP,
	SLOT_COMMAND,
	SLOT_FIRST_RING
};

/* Returns false once the capture is over. */
static bool find_timeout(const struct capture_wait *wait, uint64_t start_ms, int *timeout_ms)
{
	uint64_t elapsed = clock_ms() - start_ms;

	if (wait->command) {
		*timeout_ms = wait->command->exit_fd < 0 ? COMMAND_POLL_MS : -1;
		return !command_has_ended(wait->command);
	}
	*timeout_ms = (int)MIN(wait->duration_ms - elapsed, INT_MAX);
	return elapsed < wait->duration_ms;
}

bool capture_wait(const struct capture_wait *wait)
{
	struct pollfd slots[SLOT_FIRST_RING + MAX_CPUS];
	uint64_t start_ms = clock_ms();
	nfds_t count = SLOT_FIRST_RING;
	int timeout_ms;

	slots[SLOT_STOP] = (struct pollfd){ wait->stop_fd, POLLIN, 0 };
	slots[SLOT_COMMAND] =
		(struct pollfd){ wait->command ? wait->command->exit_fd : -1, POLLIN, 0 };
	vector_foreach(ring, &wait->watch->rings)
		slots[count++] = (struct pollfd){ ring->fd, POLLIN, 0 };

	while (find_timeout(wait, start_ms, &timeout_ms)) {
		if (poll(slots, count, timeout_ms) <= 0)
			continue;
		if (slots[SLOT_STOP].revents)
			return false;
		for (nfds_t i = SLOT_FIRST_RING; i < count; i++) {
			if (slots[i].revents & POLLIN)
				task_watch_collect(wait->watch, wait->log);
			if (slots[i].revents & (POLLHUP | POLLERR))
				slots[i].fd = -1;
		}
	}
	return true;
}
