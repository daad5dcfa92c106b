#include "capture/capture.h"

#include <sched.h>

#include "capture/output.h"

struct cskit_capture *capture_new(struct cskit_error *error)
{
	struct cskit_capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return out_of_memory(error);
	capture->lock_fd = -1;
	return capture;
}

struct cskit_capture *cskit_capture_open(const char *const *options, struct cskit_error *error)
{
	static const struct option_table table = {
		capture_options, TRACING_OPTION_COUNT, "a capture",
		"give one that says what to trace, without its dashes"
	};
	AUTO(cskit_capture) capture = capture_new(error);

	if (!capture ||
	    options_take(&table, options, &capture->arena, &capture->request, error) < 0)
		return NULL;
	capture->request.is_of_caller = !capture->request.pid;
	if (request_check(&capture->request, error) < 0 || capture_prepare(capture, error) < 0)
		return NULL;
	return TAKE(capture);
}

int cskit_capture_start(struct cskit_capture *capture, struct cskit_error *error)
{
	if (capture->state != CAPTURE_IDLE)
		return error_set(error, -EALREADY, "save it first", "the capture has been started");
	recording_clear(&capture->recording);
	if (capture->backend->kind->start(capture->backend, &capture->recording, error) < 0)
		return error->code;
	capture->state = CAPTURE_RUNNING;
	return 0;
}

void cskit_capture_freeze(struct cskit_capture *capture)
{
	int expected = CAPTURE_RUNNING, saved_errno = errno;

	if (!capture ||
	    !atomic_compare_exchange_strong(&capture->state, &expected, CAPTURE_FREEZING))
		return;
	capture->backend->kind->freeze(capture->backend);
	capture->state = CAPTURE_FROZEN;
	errno = saved_errno;
}

/* Another thread may be half way through it. */
void capture_freeze(struct cskit_capture *capture)
{
	if (capture->state == CAPTURE_RUNNING)
		narrate(capture->request.narrator, "freezing the trace");
	cskit_capture_freeze(capture);
	while (capture->state == CAPTURE_FREEZING)
		sched_yield();
}

void capture_keep_up(struct cskit_capture *capture)
{
	task_watch_collect(&capture->watch, &capture->tasks);
	if (capture->backend->kind->keep_up)
		capture->backend->kind->keep_up(capture->backend);
}

int capture_drain(struct cskit_capture *capture, struct cskit_error *error)
{
	capture_freeze(capture);
	if (capture->backend->kind->drain(capture->backend, &capture->recording, error) < 0)
		return error->code;
	capture->state = CAPTURE_RUNNING;
	return 0;
}

static int stop(struct cskit_capture *capture, struct recording *recording,
		struct cskit_error *error)
{
	capture_freeze(capture);
	capture->state = CAPTURE_IDLE;
	return capture->backend->kind->stop(capture->backend, recording, error);
}

int capture_stop(struct cskit_capture *capture, struct cskit_error *error)
{
	if (capture->state == CAPTURE_IDLE)
		return error_set(error, -EINVAL, NULL, "the capture has not been started");
	return stop(capture, &capture->recording, error);
}

int cskit_capture_save(struct cskit_capture *capture, const char *path, struct cskit_error *error)
{
	AUTO_CLEAR(bundle) bundle = { 0 };
	struct cskit_error stop_error;
	int stopped = capture_stop(capture, &stop_error);

	if (capture->recording.buffers.count &&
	    (capture_pack(capture, NULL, &bundle, error) < 0 ||
	     output_save((struct output){ .path = path }, &bundle, error) < 0))
		stopped = error->code;
	else if (stopped < 0)
		*error = stop_error;
	recording_clear(&capture->recording);
	return stopped;
}

int cskit_capture_close(struct cskit_capture *capture)
{
	struct cskit_error error;
	int ret;

	if (!capture)
		return 0;
	ret = capture->state == CAPTURE_IDLE ? 0 : stop(capture, NULL, &error);
	if (capture->backend)
		capture->backend->kind->free(capture->backend);
	recording_clear(&capture->recording);
	task_log_clear(&capture->tasks);
	task_watch_clear(&capture->watch);
	command_clear(&capture->command);
	plan_clear(&capture->plan);
	cskit_topology_free(capture->topology);
	cleanup_close(&capture->lock_fd);
	arena_clear(&capture->arena);
	free(capture);
	return ret;
}
