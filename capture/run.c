#include "capture/run.h"

#include "capture/affinity.h"
#include "capture/output.h"
#include "capture/spool.h"
#include "common/number.h"
#include "common/text.h"

struct runner {
	struct cskit_capture *capture;
	struct capture_listener *listener;
	struct waiter waiter;
	unsigned int saved_count;
	struct output_name name; /* in a series */
	struct spool spool;
	bool interrupted;
};

static void runner_clear(struct runner *runner)
{
	waiter_clear(&runner->waiter);
	spool_clear(&runner->spool);
}

static void begin_output(struct runner *runner)
{
	const struct capture_request *request = &runner->capture->request;

	spool_clear(&runner->spool);
	runner->spool.output =
		(struct output){ request->output, request->force, request->stop_on.panic };
	runner->spool.run_log = &runner->capture->run_log;
	if (!request->keep_running)
		return;
	runner->name = output_next_in_series(request->output, &runner->saved_count);
	runner->spool.output.path = runner->name.text;
}

static int explain_early_end(const struct spool *spool, struct cskit_error *error)
{
	*error = spool->failure;
	text_append(error->cause, sizeof(error->cause),
		    "; the capture ended there, and has the trace that fitted");
	return error_suggest(error,
			     "make room, trace less, or send it to another machine with -o -");
}

static int save(struct runner *runner, bool is_last, struct cskit_error *error)
{
	struct spool *spool = &runner->spool;
	AUTO_CLEAR(bundle) bundle = { 0 };
	struct saved_capture saved = { .capture = runner->capture,
				       .files = spool->stream ? NULL : &bundle,
				       .path = spool->output.path,
				       .ended_by = runner->waiter.reason,
				       .is_last = is_last,
				       .interrupted = runner->interrupted };
	int ret = spool_pack(spool, runner->capture, saved.ended_by, &bundle, error);

	ret = ret < 0 ? ret : spool_save(spool, &bundle, error);
	if (spool->has_only_trace) {
		struct cskit_error again;

		bundle_clear(&bundle);
		if (spool_pack(spool, runner->capture, saved.ended_by, &bundle, &again) == 0)
			ret = spool_save(spool, &bundle, error);
	}
	if (ret == 0)
		runner->listener->saved(runner->listener, &saved);
	if (ret == 0 && spool->failure.code)
		ret = explain_early_end(spool, error);
	if (ret == 0 && runner->saved_count == 1 && spool->output.may_replace)
		ret = output_remove_old_series(runner->capture->request.output, error);
	if (is_last)
		return ret;
	bundle_clear(&bundle);
	capture_forget_saved(runner->capture);
	begin_output(runner);
	return ret;
}

/* Returns false if the capture cannot go on. */
static bool store(struct runner *runner)
{
	struct recording *recording = &runner->capture->recording;
	const char *reason = NULL;

	if (!spool_keep_up(&runner->spool, recording)) {
		reason = "a failure to write";
	} else if (recording_is_full(recording)) {
		reason = "too many gaps";
		recording->loss = "the capture ended early";
		recording_warn(recording, "the capture ended early, at the limit of %s segments",
			       format_count(MAX_SEGMENTS).text);
	}
	if (reason)
		text_format(runner->waiter.reason, sizeof(runner->waiter.reason), "%s", reason);
	return !reason;
}

static bool needs_drain(struct cskit_capture *capture, enum wake wake)
{
	return wake != WAKE_CHECK || capture->backend->kind->is_half_full(capture->backend);
}

/*
 * Under --lossless, earlier trace is written while the threads and the sinks are stopped. A slow
 * disk then loses nothing, and cskit's own filtering and compressing do not fill a sink.
 */
static int wait_for_end(struct runner *runner, struct cskit_error *error)
{
	struct cskit_capture *capture = runner->capture;
	struct ptracer *ptracer = &runner->waiter.ptracer;

	if (waiter_start(&runner->waiter, error) < 0)
		return error->code;
	if (!capture->plan.trigger.is_only_thread)
		runner->listener->started(runner->listener, capture);
	if (capture->request.command && !capture->request.lossless && !capture->command.released)
		command_release(&capture->command);
	for (;;) {
		enum wake wake;

		ptracer_resume_all(ptracer);
		wake = waiter_wait(&runner->waiter);
		runner->interrupted = wake == WAKE_INTERRUPT;
		if (wake == WAKE_INTERRUPT || wake == WAKE_END ||
		    (wake == WAKE_EVENT && !capture->request.keep_running))
			return 0;
		if (!needs_drain(capture, wake))
			continue;
		ptracer_stop_all(ptracer);
		capture_freeze(capture);
		if (capture->request.lossless && capture_filter_by_pid(capture, error) < 0)
			return error->code;
		if (capture->request.lossless && !store(runner))
			return 0;
		/* Records pile up during a slow write, and reading them later could fill a sink. */
		if (capture->request.lossless)
			capture_keep_up(capture);
		if ((wake == WAKE_EVENT && capture_catch_up(capture, error) < 0) ||
		    capture_drain(capture, error) < 0)
			return error->code;
		waiter_resume(&runner->waiter);
		if (((wake == WAKE_EVENT || !capture->request.lossless) &&
		     capture_filter_by_pid(capture, error) < 0) ||
		    (wake == WAKE_EVENT && save(runner, false, error) < 0))
			return error->code;
		/* Events can come faster than they are saved, and must not put off the end. */
		if ((wake == WAKE_EVENT && waiter_is_at_end(&runner->waiter)) ||
		    (!capture->request.lossless && !store(runner)))
			return 0;
	}
}

/*
 * Reports both of two failures: the first has the cause, but the second may have lost something
 * too.
 */
static int combine(int first, int second, struct cskit_error *error,
		   const struct cskit_error *later)
{
	if (second < 0 && first < 0)
		text_append(error->cause, sizeof(error->cause), "; then %s", later->cause);
	else if (second < 0)
		*error = *later;
	return first < 0 ? first : second;
}

static int record(struct runner *runner, struct cskit_error *error)
{
	struct ptracer *ptracer = &runner->waiter.ptracer;
	struct cskit_error later;
	int ret;

	if (arming_prepare(runner->capture, error) < 0 ||
	    cskit_capture_start(runner->capture, error) < 0)
		return error->code;
	if (runner->capture->plan.trigger.is_only_thread)
		recording_warn(
			&runner->capture->recording,
			"another process ran the trigger's address, so the trigger was set again for "
			"thread %d alone; a call in between, or in another thread, was not seen",
			runner->capture->subject);
	begin_output(runner);
	ret = arming_finish(runner->capture, error);
	ret = ret < 0 ? ret : wait_for_end(runner, error);
	ret = combine(ret, capture_stop(runner->capture, &later), error, &later);
	if (ptracer->failure.code)
		recording_warn(&runner->capture->recording, "a thread was not held: %s",
			       ptracer->failure.cause);
	ptracer_clear(ptracer);
	return ret;
}

/* With an address filter, the trace does not show which process an event packet belongs to. */
static bool other_process_fired_trigger(const struct runner *runner)
{
	const struct cskit_capture *capture = runner->capture;

	return capture_trigger_is_for_one_process(capture) && !runner->interrupted &&
	       capture->recording.foreign_events && !capture->recording.own_events &&
	       !request_has_places(&capture->request) && !capture->request.keep_running;
}

/* Moves off the traced CPUs if there are others, since cskit's own code would fill the buffer. */
static int record_from_untraced_cpu(struct runner *runner, struct cskit_error *error)
{
	struct cpu_mask allowed;
	bool moved = affinity_get(0, &allowed) == 0 &&
		     affinity_avoid(&allowed, &runner->capture->plan.routing.cpus) == 0;
	int ret = record(runner, error);

	if (ret == 0 && other_process_fired_trigger(runner))
		ret = capture_narrow_trigger(runner->capture, error) < 0 ? error->code
									 : record(runner, error);
	arming_end(runner->capture);
	if (moved)
		affinity_set(0, &allowed);
	return ret;
}

static int finish(struct runner *runner, struct cskit_error *error)
{
	struct command *command = &runner->capture->command;

	if (command->child.pid) {
		/* Do not kill a command that is dumping core. */
		command_end(command, runner->waiter.crashed == (uint32_t)command->child.pid);
		if (command_check_ran(command, error) < 0)
			return error->code;
	}
	return save(runner, true, error);
}

int capture_run(struct cskit_capture *capture, struct signal_sources signals,
		struct capture_listener *listener, struct cskit_error *error)
{
	const struct capture_request *request = &capture->request;
	const struct output output = { request->output, request->force, request->stop_on.panic };
	AUTO_CLEAR(runner) runner = { .capture = capture, .listener = listener };
	struct cskit_error later;
	int ret;

	if ((request->keep_running ? output_check_series : output_check)(output, error) < 0 ||
	    waiter_open(&runner.waiter, capture, signals, error) < 0)
		return error->code;
	ret = record_from_untraced_cpu(&runner, error);
	if (!capture->recording.buffers.count)
		return ret;
	return combine(ret, finish(&runner, &later), error, &later);
}
