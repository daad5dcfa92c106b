#include "cli/decode.h"

#include <strings.h>

#include "cli/messages.h"
#include "decode/view/ranges.h"

typedef int view_printer(struct summary *summary, bool as_json, FILE *out,
			 struct cskit_error *error);

struct decode_arguments {
	view_printer *view;
};

static int print_summary(struct summary *summary, bool as_json, FILE *out,
			 struct cskit_error *error)
{
	AUTO_CLEAR(json_document) document = { 0 };

	if (summary_count_all(summary, error) < 0)
		return error->code;
	if (!as_json) {
		summary_print_text(summary, out);
		return 0;
	}
	summary_add_json(summary, json_begin_report(&document));
	return json_write(&document, out, error);
}

static const char *store_view(const char *text, void *field)
{
	static const struct {
		const char *name;
		view_printer *print;
	} views[] = { { "summary", print_summary }, { "ranges", ranges_print } };

	array_foreach(view, views) {
		if (strcasecmp(text, view->name) == 0) {
			*(view_printer **)field = view->print;
			return NULL;
		}
	}
	return "summary or ranges";
}

void print_decode_warnings(const struct summary *summary)
{
	vector_foreach_item(text, &summary->trace->warnings)
		warning(text);
	vector_foreach_item(text, &summary->warnings)
		warning(text);
}

static enum exit_status run(const struct cli_call *call)
{
	const struct decode_arguments *arguments = call->arguments;
	view_printer *print = arguments->view ? arguments->view : print_summary;
	AUTO(cskit_trace) trace = NULL;
	AUTO_CLEAR(summary) summary = { 0 };
	struct cskit_error error;

	if (!call->operand_count)
		return usage_error(call->command, "say which trace to decode");
	trace = cskit_trace_open(call->operands[0], &error);
	if (!trace || summary_begin(&summary, trace, &error) < 0 ||
	    print(&summary, cli_wants(call, "json"), stdout, &error) < 0)
		return failure(&error);
	print_decode_warnings(&summary);
	if (summary_require_content(&summary, &error) == 0)
		return STATUS_OK;
	error_prefix(&error, "%s", trace->path);
	failure(&error);
	return STATUS_NEGATIVE;
}

static const struct cli_option options[] = {
	{ "view", 0, "NAME", store_view, offsetof(struct decode_arguments, view),
	  "summary (the default): counts and losses for each source; ranges: one line for each "
	  "run of instructions, 'SOURCE START END COUNT'" },
};

const struct cli_command decode_command = {
	.name = "decode",
	.summary = "show what a trace says the CPUs ran",
	.usage = "[OPTION...] TRACE",
	.description = "Decodes TRACE, a folder that 'cskit capture' wrote or any other Arm "
		       "snapshot folder. Exits with 1, and says why, if nothing can be decoded.",
	.formats = { "text", "json" },
	CLI_OPTIONS(options, struct decode_arguments),
	.most_operands = 1,
	.run = run,
};
