#include "capture/run.h"

#include "capture/affinity.h"
#include "capture/machine.h"
#include "capture/output.h"
#include "common/number.h"
#include "common/text.h"

struct runner {
	struct cskit_capture *capture;
	struct capture_listener *listener;
	struct waiter waiter;
	unsigned int saved_count;
	uint64_t memory_limit;
	bool interrupted;
};

static void runner_clear(struct runner *runner)
{
	waiter_clear(&runner->waiter);
}

static int save(struct runner *runner, bool is_last, struct cskit_error *error)
{
	const struct capture_request *request = &runner->capture->request;
	AUTO_CLEAR(bundle) bundle = { 0 };
	struct output_name name;
	struct saved_capture saved = { runner->capture,	      &bundle, request->output,
				       runner->waiter.reason, is_last, runner->interrupted };
	int ret;

	if (request->keep_running) {
		name = output_in_series(request->output, ++runner->saved_count);
		saved.path = name.text;
	}
	ret = capture_pack(runner->capture, saved.ended_by, &bundle, error);
	ret = ret < 0 ? ret
		      : output_save((struct output){ saved.path, request->force }, &bundle, error);
	if (ret == 0)
		runner->listener->saved(runner->listener, &saved);
	recording_drop_trace(&runner->capture->recording);
	return ret;
}

static bool has_filled_memory(struct runner *runner)
{
	struct recording *recording = &runner->capture->recording;

	if (!runner->memory_limit || recording_size(recording) < runner->memory_limit)
		return false;
	text_format(runner->waiter.reason, sizeof(runner->waiter.reason), "a lack of memory");
	recording_warn(recording,
		       "the capture ended early: its %s bytes fill half of the free memory",
		       format_count(recording_size(recording)).text);
	return true;
}

static int wait_for_end(struct runner *runner, struct cskit_error *error)
{
	struct cskit_capture *capture = runner->capture;

	if (waiter_start(&runner->waiter, error) < 0)
		return error->code;
	runner->listener->started(runner->listener, capture);
	if (capture->request.command)
		command_release(&capture->command);
	while (!has_filled_memory(runner)) {
		enum wake wake = waiter_wait(&runner->waiter);

		runner->interrupted = wake == WAKE_INTERRUPT;
		if (wake != WAKE_DRAIN && (wake != WAKE_EVENT || !capture->request.keep_running))
			break;
		if (capture_drain(capture, error) < 0 ||
		    (wake == WAKE_EVENT && save(runner, false, error) < 0))
			return error->code;
		/* Events can come faster than they are saved, and must not put off the end. */
		if (wake == WAKE_EVENT && waiter_is_at_end(&runner->waiter))
			break;
	}
	return 0;
}

/* Of two failures the first has the cause, and the second may have cost something too. */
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
	struct cskit_error later;
	int ret;

	if (cskit_capture_start(runner->capture, error) < 0)
		return error->code;
	ret = wait_for_end(runner, error);
	return combine(ret, capture_stop(runner->capture, &later), error, &later);
}

/* Our own code takes room in the buffer, if there is no CPU to hide on. */
static int record_from_afar(struct runner *runner, struct cskit_error *error)
{
	struct cpu_mask allowed;
	bool moved = affinity_get(&allowed) == 0 &&
		     affinity_avoid(&allowed, &runner->capture->plan.routing.cpus) == 0;
	int ret = record(runner, error);

	if (moved)
		affinity_set(&allowed);
	return ret;
}

static int finish(struct runner *runner, struct cskit_error *error)
{
	struct command *command = &runner->capture->command;

	if (command->pid) {
		/* Its last moments are not to be cut short while it dumps core. */
		command_end(command, runner->waiter.crashed == (uint32_t)command->pid);
		if (command_check_ran(command, error) < 0)
			return error->code;
	}
	return save(runner, true, error);
}

int capture_run(struct cskit_capture *capture, struct signal_sources signals,
		struct capture_listener *listener, struct cskit_error *error)
{
	const struct capture_request *request = &capture->request;
	const struct output output = { request->output, request->force };
	AUTO_CLEAR(runner) runner = { .capture = capture,
				      .listener = listener,
				      .memory_limit = memory_figure("MemAvailable") / 2 };
	struct cskit_error later;
	int ret;

	if ((request->keep_running ? output_check_series : output_check)(output, error) < 0 ||
	    waiter_open(&runner.waiter, capture, signals, error) < 0)
		return error->code;
	ret = record_from_afar(&runner, error);
	if (!capture->recording.buffers.count)
		return ret;
	return combine(ret, finish(&runner, &later), error, &later);
}
