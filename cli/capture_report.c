#include "cli/capture_report.h"

#include <sys/wait.h>

#include "capture/advice.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "common/terminal.h"
#include "common/text.h"
#include "decode/input/open.h"
#include "decode/view/crash_report.h"
#include "decode/view/views.h"

static void print_outcome(const struct saved_capture *saved, FILE *out)
{
	const struct command *command = &saved->capture->command;
	int status = command->child.wait_status;

	if (command->child.has_ended && WIFSIGNALED(status))
		terminal_paragraph(out, "", 4, "%s was ended by signal %d (%s).",
				   command->child.name, WTERMSIG(status),
				   strsignal(WTERMSIG(status)));
	else if (command->child.has_ended)
		terminal_paragraph(out, "", 4, "%s exited with status %d.", command->child.name,
				   WEXITSTATUS(status));
	if (saved->capture->request.stop_on.given.count)
		terminal_paragraph(out, "", 4, "The trace was frozen by %s.", saved->ended_by);
	terminal_paragraph(out, "", 4, "%s in %s.",
			   saved->interrupted ? "Interrupted; saved what was traced"
					      : "Saved the capture",
			   text_equal(saved->path, "-") ? "standard output" : saved->path);
	fputc('\n', out);
	results_flush();
}

static int print_json(const struct saved_capture *saved, struct summary *summary,
		      const struct crash_report *report, const char *advice, FILE *out,
		      struct cskit_error *error)
{
	const struct cskit_capture *capture = saved->capture;
	AUTO_CLEAR(json_writer) writer = { .output.stream = out,
					   .is_one_line = capture->request.keep_running };
	struct json root = json_begin_report(&writer);
	int status = capture->command.child.wait_status;

	json_add_string(root, "output", saved->path);
	json_add_string(root, "backend", capture->backend->kind->name);
	json_add_string(root, "backend_reason", capture->why_perf);
	json_add_string(root, "ended_by", saved->ended_by);
	json_add_bool(root, "interrupted", saved->interrupted);
	if (capture->command.child.has_ended) {
		struct json command = json_add_object(root, "command");

		json_add_index(command, "status", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
		json_add_index(command, "signal", WIFSIGNALED(status) ? WTERMSIG(status) : -1);
	} else {
		json_add_null(root, "command");
	}
	json_add_string(root, "advice", advice[0] ? advice : NULL);
	if (summary) {
		summary_add_json(summary, root);
		crash_report_add_json(report, summary, root);
	}
	return json_finish(&writer, error);
}

static enum exit_status explain_lost_trigger(const struct cskit_capture *capture)
{
	struct cskit_error error;

	error_set(
		&error, -ENODATA,
		"give a larger --buffer-size, fewer CPUs, or less --after-trigger",
		"the trigger ended the capture, but the call is not in the trace: %s",
		capture->request.stm
			? "the STM may have sent a trigger of its own, or its messages may have overwritten the call"
			: "later trace overwrote it or its CPU's last sync point, or another process made it");
	failure(&error);
	return STATUS_NEGATIVE;
}

/* A trace that this build cannot decode, or that awaits a vmlinux, is still a capture. */
static bool require_trace(const struct cskit_capture *capture, struct summary *summary)
{
	const struct capture_request *request = &capture->request;
	struct cskit_error error;

	if (summary_require_content(summary, &error) == 0 || error.code == -ENOTSUP ||
	    (request->kernel && summary->trace->absent.count && summary->total.missing_code))
		return true;
	if (request_has_places(request) && !summary->total.bytes)
		error_suggest(
			&error,
			"check that the code in --filter or --start-at runs on the traced CPUs, or leave those out");
	else if (request->strobe.window && !summary->total.bytes)
		error_suggest(&error, "run for longer, or give --strobe a shorter PERIOD");
	failure(&error);
	return false;
}

enum exit_status report_capture(const struct saved_capture *saved, bool as_json, bool *has_trace)
{
	FILE *out = text_equal(saved->path, "-") ? stderr : stdout;
	AUTO(cskit_trace) trace = NULL;
	AUTO_CLEAR(summary) summary = { 0 };
	AUTO_CLEAR(crash_report) report = { 0 };
	struct advice advice = { "" };
	struct cskit_error error;

	if (!as_json)
		print_outcome(saved, out);
	if (!saved->files) {
		*has_trace = true;
		vector_foreach_item(text, &saved->capture->recording.warnings)
			warning(text);
		remark("the trace was sent as it came, so there is no summary; 'cskit decode' gives one");
		return as_json && print_json(saved, NULL, NULL, "", out, &error) < 0
			       ? failure(&error)
			       : STATUS_OK;
	}
	trace = trace_open(saved->path, &(struct trace_options){ .bundle = saved->files }, &error);
	if (!trace || summary_begin(&summary, trace, &error) < 0 ||
	    count_trace(&summary, 0, &error) < 0 || crash_report_make(&report, trace, &error) < 0)
		return failure(&error);
	/* What led up to a crash is the end of the trace, which a wrap keeps. */
	if (!saved->capture->request.stop_on.panic && !report.crash.place.source)
		advice = advise_on_wrap(saved->capture);
	if (as_json && print_json(saved, &summary, &report, advice.text, out, &error) < 0)
		return failure(&error);
	if (!as_json) {
		summary_print_text(&summary, out);
		crash_report_print(&report, &summary, out);
	}
	if (!as_json && advice.text[0]) {
		fputc('\n', out);
		terminal_paragraph(out, "", 0, "%s", advice.text);
	}
	results_flush();
	print_decode_warnings(&summary);
	if (text_equal(saved->ended_by, ENDED_BY_TRIGGER) && !report.trigger.place.source)
		return explain_lost_trigger(saved->capture);
	*has_trace = *has_trace || require_trace(saved->capture, &summary);
	return STATUS_OK;
}

static int print_plan_as_json(const struct cskit_capture *capture, struct cskit_error *error)
{
	const struct plan *plan = &capture->plan;
	AUTO_CLEAR(json_writer) writer = { .output.stream = stdout };
	struct json root = json_begin_report(&writer), list;

	json_add_string(root, "backend", plan->routing.through_perf ? "perf" : "sysfs");
	json_add_string(root, "backend_reason", capture->why_perf);
	json_add_string(root, "trigger", trigger_method_name(plan->trigger.method));
	list = json_add_array(root, "routes");
	vector_foreach(route, &plan->routing.routes) {
		struct json object = json_add_object(list, NULL);

		json_add_index(object, "cpu", route->tracer->cpu->number);
		json_add_string(object, "tracer", route->tracer->id);
		json_add_string(object, "sink", route->sink->id);
	}
	list = json_add_array(root, "steps");
	vector_foreach(step, &plan->steps) {
		struct json object = json_add_object(list, NULL);

		json_add_string(object, "device", step->device->id);
		json_add_string(object, "name", step->device->probed->name);
		json_add_string(object, "attribute", step->attribute);
		json_add_string(object, "value", step->value);
	}
	if (plan->routing.stms.count)
		list = json_add_array(root, "stms");
	vector_foreach(stm, &plan->routing.stms) {
		struct json object = json_add_object(list, NULL);

		json_add_string(object, "device", stm->device->id);
		json_add_string(object, "sink", stm->sink->id);
		json_add_string(object, "policy", stm->policy);
		json_add_bool(object, "makes_policy", stm->makes_policy);
		json_add_bool(object, "makes_default", stm->makes_default);
	}
	return json_finish(&writer, error);
}

enum exit_status report_plan(const struct cskit_capture *capture, bool as_json)
{
	struct cskit_error error;

	vector_foreach_item(text, &capture->plan.routing.warnings)
		warning(text);
	if ((as_json ? print_plan_as_json(capture, &error)
		     : plan_print_script(&capture->plan, stdout, &error)) < 0)
		return failure(&error);
	return STATUS_OK;
}
