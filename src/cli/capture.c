#include "capture/capture.h"

#include <sys/wait.h>

#include "cli/decode.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "common/terminal.h"

static void print_outcome(const struct capture_request *request,
			  const struct capture_outcome *outcome)
{
	int status = outcome->wait_status;

	if (request->command && WIFSIGNALED(status))
		terminal_paragraph(stdout, "", 4, "%s was ended by signal %d (%s).",
				   request->command[0], WTERMSIG(status),
				   strsignal(WTERMSIG(status)));
	else if (request->command)
		terminal_paragraph(stdout, "", 4, "%s exited with status %d.", request->command[0],
				   WEXITSTATUS(status));
	terminal_paragraph(stdout, "", 4, "%s in %s.",
			   outcome->interrupted ? "Interrupted; saved what was traced"
						: "Saved the capture",
			   request->folder);
	putchar('\n');
	fflush(stdout);
}

static int print_json(const struct capture_request *request, const struct capture_outcome *outcome,
		      const struct summary *summary, struct cskit_error *error)
{
	AUTO_CLEAR(json_document) document = { 0 };
	struct json root = json_begin_report(&document);
	int status = outcome->wait_status;

	json_add_string(root, "folder", request->folder);
	json_add_bool(root, "interrupted", outcome->interrupted);
	if (request->command) {
		struct json command = json_add_object(root, "command");

		json_add_index(command, "status", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
		json_add_index(command, "signal", WIFSIGNALED(status) ? WTERMSIG(status) : -1);
	} else {
		json_add_null(root, "command");
	}
	summary_add_json(summary, root);
	return json_write(&document, stdout, error);
}

/* The verdict comes from the saved folder, so it also shows that the folder can be decoded. */
static enum exit_status give_verdict(const struct capture_request *request,
				     const struct capture_outcome *outcome, bool as_json)
{
	AUTO(cskit_trace) trace = NULL;
	AUTO_CLEAR(summary) summary = { 0 };
	struct cskit_error error;

	if (!as_json)
		print_outcome(request, outcome);
	trace = cskit_trace_open(request->folder, &error);
	if (!trace || summary_begin(&summary, trace, &error) < 0 ||
	    count_trace(&summary, 0, &error) < 0 ||
	    (as_json && print_json(request, outcome, &summary, &error) < 0))
		return failure(&error);
	if (!as_json)
		summary_print_text(&summary, stdout);
	print_decode_warnings(&summary);
	/* A trace that this build cannot decode is still a capture. */
	if (summary_require_content(&summary, &error) == 0 || error.code == -ENOTSUP)
		return STATUS_OK;
	failure(&error);
	return STATUS_NEGATIVE;
}

static enum exit_status run(const struct cli_call *call)
{
	struct capture_request *request = call->arguments;
	struct capture_outcome outcome;
	struct held_signals signals;
	struct cskit_error error;
	enum exit_status verdict = STATUS_FAILED;
	int ret;

	if (!request->folder)
		return usage_error(call->command, "say where to save the capture, with -o DIR");
	if (!call->operand_count == !request->duration_ms)
		return usage_error(call->command, "give either a command to trace or --duration");
	request->command = call->operand_count ? call->operands : NULL;
	request->command_prints_to_stderr = cli_wants(call, "json");

	if (signals_hold(&signals, &error) < 0)
		return failure(&error);
	ret = capture_run(request, signals.fd, &outcome, &error);
	signals_release(&signals);
	if (outcome.saved)
		verdict = give_verdict(request, &outcome, cli_wants(call, "json"));
	return ret < 0 ? failure(&error) : verdict;
}

#define FIELD(name) offsetof(struct capture_request, name)

static const struct cli_option options[] = {
	{ "output", 'o', "DIR", store_string, FIELD(folder),
	  "save the capture in this folder, which must be new or empty" },
	{ "cpu", 'c', "LIST", store_cpus, FIELD(cpus),
	  "trace these CPUs, such as 0-3,6; the default is every CPU that can be traced" },
	{ "sink", 's', "NAME", store_string, FIELD(sink),
	  "collect the trace in this sink; the default is the best one that the CPUs reach" },
	{ "buffer-size", 'b', "SIZE", store_size, FIELD(buffer_size),
	  "size of an ETR's buffer, such as 16M" },
	{ "duration", 'd', "TIME", store_milliseconds, FIELD(duration_ms),
	  "trace every process for this long, such as 2s or 500ms, instead of a command" },
};

const struct cli_command capture_command = {
	.name = "capture",
	.summary = "trace a program, or the whole machine, and save the result",
	.usage = "[OPTION...] -o DIR (-- COMMAND... | --duration TIME)",
	.description = "Traces user space, saves all that a decoder needs, and puts the board back "
		       "as it was, also when it is interrupted. COMMAND is pinned to the traced "
		       "CPUs; its status is reported, but does not become cskit's. Exits with 1 if "
		       "the trace holds nothing. Needs root.",
	.formats = { "text", "json" },
	CLI_OPTIONS(options, struct capture_request),
	.most_operands = ANY_OPERANDS,
	.runs_program = true,
	.run = run,
};
