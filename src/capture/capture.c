#include "capture/capture.h"

#include "capture/affinity.h"
#include "capture/output.h"
#include "capture/save.h"
#include "capture/sysfs/session.h"
#include "capture/wait.h"
#include "common/text.h"
#include "topology/open.h"

struct capture {
	const struct capture_request *request;
	int lock_fd;
	struct cskit_topology *topology;
	struct plan plan;
	struct session session;
	struct output output;
	struct command command;
	struct task_watch watch;
	struct cskit_error watch_error; /* its code is 0 if the watch works */
	struct task_log tasks;
	struct recording recording;
};

static void capture_clear(struct capture *capture)
{
	recording_clear(&capture->recording);
	task_log_clear(&capture->tasks);
	task_watch_clear(&capture->watch);
	command_clear(&capture->command);
	output_clear(&capture->output);
	session_clear(&capture->session);
	plan_clear(&capture->plan);
	cskit_topology_free(capture->topology);
	cleanup_close(&capture->lock_fd);
}

/* The graph is read under the lock, but a machine without CoreSight has the better error. */
static int read_board(struct capture *capture, struct cskit_error *error)
{
	struct cskit_error lock_error;

	capture->lock_fd = session_lock(&lock_error);
	capture->topology = cskit_topology_open(NULL, error);
	if (!capture->topology || topology_require_probed(capture->topology, error) < 0)
		return error->code;
	if (capture->lock_fd >= 0)
		return 0;
	*error = lock_error;
	return error->code;
}

/* The watch opens before /proc is read, so that nothing falls between the two. */
static int follow_processes(struct capture *capture, struct cskit_error *error)
{
	const struct cpu_mask *cpus = &capture->plan.routing.cpus;
	bool has_command = capture->request->command;

	if (has_command && command_start(&capture->command, capture->request, cpus, error) < 0)
		return error->code;
	if (task_watch_open(&capture->watch, capture->topology,
			    has_command ? capture->command.pid : EVERY_PROCESS, cpus,
			    &capture->watch_error) < 0)
		task_watch_clear(&capture->watch);
	if (has_command)
		task_log_scan_process(&capture->tasks, (uint32_t)capture->command.pid);
	else
		task_log_scan_all(&capture->tasks);
	if (!capture->tasks.events.count)
		return error_set(error, -ENOENT, "mount -t proc proc /proc",
				 "cannot learn what code is mapped: /proc shows no process");
	return 0;
}

static int record(struct capture *capture, int stop_fd, struct capture_outcome *outcome,
		  struct cskit_error *error)
{
	const struct capture_wait wait = {
		.command = capture->request->command ? &capture->command : NULL,
		.duration_ms = capture->request->duration_ms,
		.stop_fd = stop_fd,
		.watch = &capture->watch,
		.log = &capture->tasks,
	};

	if (session_start(&capture->session, &capture->recording, error) < 0)
		return error->code;
	if (wait.command)
		command_release(wait.command);
	outcome->interrupted = !capture_wait(&wait);
	return session_stop(&capture->session, &capture->recording, error);
}

/* Our own code takes room in the buffer, if there is no CPU to hide on. */
static int record_from_afar(struct capture *capture, int stop_fd, struct capture_outcome *outcome,
			    struct cskit_error *error)
{
	struct cpu_mask allowed;
	bool moved = affinity_get(&allowed) == 0 &&
		     affinity_avoid(&allowed, &capture->plan.routing.cpus) == 0;
	int ret = record(capture, stop_fd, outcome, error);

	if (moved)
		affinity_set(&allowed);
	return ret;
}

static int save(struct capture *capture, struct capture_outcome *outcome, struct cskit_error *error)
{
	const struct finished_capture finished = {
		.request = capture->request,
		.topology = capture->topology,
		.routing = &capture->plan.routing,
		.recording = &capture->recording,
		.tasks = &capture->tasks,
		.task_watch_failure = capture->watch_error.code ? capture->watch_error.cause : NULL,
	};

	task_watch_collect(&capture->watch, &capture->tasks);
	if (capture->request->command) {
		command_end(&capture->command);
		outcome->wait_status = capture->command.wait_status;
		if (command_check_ran(&capture->command, error) < 0)
			return error->code;
	}
	if (capture_save(&finished, capture->output.fd, error) < 0)
		return error_prefix(error, "%s is incomplete", capture->output.path);
	outcome->saved = true;
	return 0;
}

int capture_run(const struct capture_request *request, int stop_fd, struct capture_outcome *outcome,
		struct cskit_error *error)
{
	AUTO_CLEAR(capture) capture = { .request = request, .lock_fd = -1 };
	struct cskit_error second;

	*outcome = (struct capture_outcome){ 0 };
	if (read_board(&capture, error) < 0 ||
	    plan_make(&capture.plan, capture.topology, request, error) < 0 ||
	    session_prepare(&capture.session, capture.topology, &capture.plan, error) < 0 ||
	    output_open(&capture.output, request->folder, error) < 0 ||
	    follow_processes(&capture, error) < 0)
		return error->code;
	if (record_from_afar(&capture, stop_fd, outcome, error) == 0)
		return save(&capture, outcome, error);
	if (capture.recording.buffers.count && save(&capture, outcome, &second) < 0)
		text_append(error->cause, sizeof(error->cause), "; then %s", second.cause);
	return error->code;
}
