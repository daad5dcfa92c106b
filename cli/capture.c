#include "capture/trace_id_reset.h"
#include "cli/capture_report.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "common/text.h"

struct listener {
	struct capture_listener base;
	struct held_signals *signals;
	bool as_json, has_trace;
	enum exit_status fault; /* the worst of a series */
};

static void report_arming(const struct cskit_capture *capture)
{
	const char *output = capture->request.output, *earlier = capture->arming.earlier;
	char text[2 * PATH_MAX];

	if (earlier &&
	    text_format(
		    text, sizeof(text),
		    "the trace of an earlier panic has been copied to %s; 'cskit recover --saved' takes that",
		    earlier))
		remark(text);
	if (capture->arming.is_in_memory &&
	    text_format(
		    text, sizeof(text),
		    "%s is in memory, and a reboot empties it; copy it elsewhere now, or the trace "
		    "of a panic cannot be decoded",
		    output))
		warning(text);
	if (file_tree_text_is(capture->topology->files, "/proc/sys/kernel", "panic", "0"))
		remark("kernel.panic is 0, so a panic will not reboot; reset the board then without cutting its power");
	text_format(text, sizeof(text), "armed; after a panic, run: cskit recover -o %s", output);
	remark(text);
}

static void on_started(struct capture_listener *base, const struct cskit_capture *capture)
{
	const struct stop_events *events = &capture->request.stop_on;
	char text[512] = "tracing; waiting for";

	(void)base;
	if (events->panic)
		report_arming(capture);
	for (size_t i = 0; i < events->given.count; i++)
		text_append(text, sizeof(text), "%s %s", i ? " or" : "", events->given.items[i]);
	if (events->signal)
		text_append(text, sizeof(text), " (kill -USR1 %d)", getpid());
	if (events->given.count)
		remark(text);
}

/* Once one capture of a series has held trace, an empty one is no sign of a fault. */
static void on_saved(struct capture_listener *base, const struct saved_capture *saved)
{
	struct listener *listener = (struct listener *)base;
	enum exit_status status;

	if (saved->is_last)
		held_signals_clear(listener->signals);
	status = report_capture(saved, listener->as_json, &listener->has_trace);
	listener->fault = MAX(listener->fault, status);
}

static enum exit_status read_request(const struct cli_call *call, struct cskit_capture *capture)
{
	struct capture_request *request = &capture->request;
	struct cskit_error error;

	*request = *(struct capture_request *)call->arguments;
	request->command = call->operand_count ? call->operands : NULL;
	if (request->config &&
	    request_read_config(request, call->given, &capture->arena, &error) < 0)
		return failure(&error);
	if (!request->output && !request->dry_run)
		return usage_error(call->command, "say where to save the capture, with -o DIR%s",
				   call->operand_count ? " before the command" : "");
	if (request_check(request, &error) < 0)
		return usage_error(call->command, "%s", error.cause);
	request->command_prints_to_stderr =
		cli_wants(call, "json") || request->dry_run || text_equal(request->output, "-");
	request->logger.print = request->verbose ? remark : NULL;
	return STATUS_OK;
}

static void report_backend(const struct cskit_capture *capture)
{
	const struct routing *routing = &capture->plan.routing;
	char text[256];

	if (!routing->through_perf &&
	    reset_changes_trace_id(capture->topology, routing->routes.items[0].tracer))
		warning(TRACE_ID_RESET_WARNING);
	if (!capture->why_perf)
		return;
	text_format(text, sizeof(text), "using perf events: %s", capture->why_perf);
	remark(text);
}

static void report_trigger(const struct cskit_capture *capture)
{
	const struct trigger *trigger = &capture->plan.trigger;
	char text[512];

	if (!trigger->limitation[0])
		return;
	text_format(text, sizeof(text), "the trigger stops %s, and not the sink: %s",
		    trigger_uses_ctis(trigger) ? "every tracer" : "only the tracer that sees it",
		    trigger->limitation);
	if (!trigger_uses_ctis(trigger))
		text_append(text, sizeof(text), "; tracing %s",
			    cpu_mask_describe(&capture->plan.routing.cpus).text);
	remark(text);
}

static enum exit_status run(const struct cli_call *call)
{
	struct cskit_error error;
	AUTO_CLEAR(held_signals) signals = { 0 };
	AUTO(cskit_capture) capture = capture_new(&error);
	struct listener listener = { { on_started, on_saved },
				     &signals,
				     .as_json = cli_wants(call, "json") };
	enum exit_status status;

	if (!capture)
		return failure(&error);
	status = read_request(call, capture);
	if (status != STATUS_OK)
		return status;
	if (signals_hold(&signals, capture->request.stop_on.signal, &error) < 0 ||
	    capture_prepare(capture, &error) < 0)
		return failure(&error);
	report_backend(capture);
	report_trigger(capture);
	if (capture->request.dry_run)
		return report_plan(capture, listener.as_json);
	if (capture_run(capture, signals.sources, &listener.base, &error) < 0)
		return failure(&error);
	return listener.fault == STATUS_OK && !listener.has_trace ? STATUS_NEGATIVE
								  : listener.fault;
}

const struct cli_command capture_command = {
	.name = "capture",
	.summary = "trace a program, or the whole machine, and save the result",
	.usage = "[OPTION...] -o PATH [-- COMMAND...]",
	.description =
		"Traces COMMAND and its children, or a running --pid. With neither, it traces "
		"every process, for a --duration or until a --stop-on event. Saves all that a decoder needs, and "
		"puts the board back as it was, also when it is interrupted. COMMAND is pinned "
		"to the traced CPUs; its status is reported, but does not become cskit's. "
		"Exits with 1 if the trace holds nothing. Needs root, unless perf is open to you.",
	.examples = {
		{ "Trace a program", "cskit capture -o trace -- ./program" },
		{ "Trace the kernel on one CPU", "cskit capture --kernel --cpu 1 --duration 100ms -o trace" },
		{ "Keep the moments before a program crashes", "cskit capture --stop-on crash -o crash.tar.gz -- ./program" },
	},
	.guide = "capture.md",
	.formats = { "text", "json" },
	CLI_OPTIONS(capture_options, struct capture_request),
	.max_operands = ANY_OPERANDS,
	.runs_program = true,
	.run = run,
};
