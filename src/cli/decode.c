#include "cli/decode.h"

#include <strings.h>

#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/values.h"
#include "common/number.h"
#include "decode/input/open.h"
#include "decode/view/packets.h"
#include "decode/view/ranges.h"
#include "topology/device.h"
#include "topology/registers.h"

typedef int view_printer(struct summary *summary, bool as_json, FILE *out,
			 struct cskit_error *error);

struct decode_arguments {
	struct trace_options trace;
	view_printer *view; /* NULL for the summary */
	const char *board;
	unsigned int threads;
};

static const char *store_view(const char *text, void *field)
{
	static const struct {
		const char *name;
		view_printer *print;
	} views[] = { { "summary", NULL },
		      { "packets", packets_print },
		      { "ranges", ranges_print } };

	array_foreach(view, views) {
		if (strcasecmp(text, view->name) == 0) {
			*(view_printer **)field = view->print;
			return NULL;
		}
	}
	return "summary, packets or ranges";
}

static const char *store_engine(const char *text, void *field)
{
	static const char *const names[] = {
		[ENGINE_AUTO] = "auto", [ENGINE_NATIVE] = "native", [ENGINE_OPENCSD] = "opencsd"
	};

	array_foreach(name, names) {
		if (strcasecmp(text, *name) == 0) {
			*(enum engine_choice *)field = (enum engine_choice)(name - names);
			return NULL;
		}
	}
	return "auto, native or opencsd";
}

static const char *store_threads(const char *text, void *field)
{
	uint64_t count;

	if (!parse_number(text, &count) || !count)
		return "a number from 1 up";
	*(unsigned int *)field = (unsigned int)MIN(count, MAX_THREADS);
	return NULL;
}

static int read_board(struct arena *arena, struct decode_arguments *arguments,
		      struct cskit_error *error)
{
	AUTO(cskit_topology) board = cskit_topology_open(arguments->board, error);

	if (!board)
		return error->code;
	vector_foreach_item(device, &board->devices) {
		struct known_tracer tracer = { .cpu = cskit_device_cpu(device) };

		if (device->probed && device_is_tracer(device))
			tracer.registers = read_tracer_registers(arena, board, device, error);
		if (tracer.registers && !vector_push(arena, &arguments->trace.tracers, tracer))
			return error_no_memory(error);
	}
	if (arguments->trace.tracers.count)
		return 0;
	return error_set(error, -EINVAL, "on the board, run: cskit dump --registers -o FILE",
			 "%s does not have the registers of any ETMv4 or ETE", arguments->board);
}

int count_trace(struct summary *summary, unsigned int threads, struct cskit_error *error)
{
	AUTO_CLEAR(progress) progress;

	progress_watch(&progress, summary);
	return summary_count_all(summary, threads, error);
}

static int print_view(const struct cli_call *call, struct summary *summary,
		      struct cskit_error *error)
{
	const struct decode_arguments *arguments = call->arguments;
	AUTO_CLEAR(json_document) document = { 0 };
	AUTO_CLEAR(progress) progress = { 0 };

	if (arguments->view) {
		if (!isatty(STDOUT_FILENO))
			progress_watch(&progress, summary);
		return arguments->view(summary, cli_wants(call, "json"), stdout, error);
	}
	if (count_trace(summary, arguments->threads, error) < 0)
		return error->code;
	if (!cli_wants(call, "json")) {
		summary_print_text(summary, stdout);
		return 0;
	}
	summary_add_json(summary, json_begin_report(&document));
	return json_write(&document, stdout, error);
}

void print_decode_warnings(const struct summary *summary)
{
	vector_foreach_item(text, &summary->trace->library.warnings)
		warning(text);
	vector_foreach_item(text, &summary->warnings)
		warning(text);
}

static enum exit_status run(const struct cli_call *call)
{
	struct decode_arguments *arguments = call->arguments;
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO(cskit_trace) trace = NULL;
	AUTO_CLEAR(summary) summary = { 0 };
	struct cskit_error error;

	if (!call->operand_count)
		return usage_error(call->command, "say which trace to decode");
	if (arguments->board && read_board(&arena, arguments, &error) < 0)
		return failure(&error);
	trace = trace_open(call->operands[0], &arguments->trace, &error);
	if (!trace || summary_begin(&summary, trace, &error) < 0 ||
	    print_view(call, &summary, &error) < 0)
		return failure(&error);
	if (ferror(stdout))
		return STATUS_FAILED;
	print_decode_warnings(&summary);
	if (summary_require_content(&summary, &error) == 0)
		return STATUS_OK;
	error_prefix(&error, "%s", trace->path);
	failure(&error);
	return STATUS_NEGATIVE;
}

#define FIELD(name) offsetof(struct decode_arguments, name)

static const struct option_row options[] = {
	{ "view", 0, "NAME", store_view, FIELD(view),
	  "summary (the default): counts and losses for each source; packets: the protocol's "
	  "packets, which needs no code; ranges: one line for each run of instructions, 'SOURCE "
	  "START END COUNT'" },
	{ "image", 'i', "FILE[@ADDRESS]", append_string, FIELD(trace.images),
	  "take code from this ELF file or memory dump, loaded at this hex address; may be repeated" },
	{ "symfs", 0, "DIR", append_string, FIELD(trace.symfs),
	  "look for the files that ran, and their debug files, under this folder; may be repeated" },
	{ "vmlinux", 0, "FILE", store_string, FIELD(trace.vmlinux),
	  "take the kernel's code, symbols and lines from this file" },
	{ "board", 0, "DUMP", store_string, FIELD(board),
	  "for a bare buffer, take the tracers' settings from 'cskit dump --registers'" },
	{ "engine", 0, "NAME", store_engine, FIELD(trace.engine),
	  "auto (the default): native, and OpenCSD for what that cannot decode; native; or opencsd" },
	{ "threads", 'j', "N", store_threads, FIELD(threads),
	  "count with this many threads; the default is one for each online CPU" },
};

const struct cli_command decode_command = {
	.name = "decode",
	.summary = "show what a trace says the CPUs ran",
	.usage = "[OPTION...] TRACE",
	.description =
		"Decodes TRACE: a folder that 'cskit capture' wrote, any other Arm snapshot "
		"folder, or a bare buffer as from 'cat /dev/tmc_etr0'. Exits with 1, and says "
		"why, if nothing can be decoded.",
	.formats = { "text", "json" },
	CLI_OPTIONS(options, struct decode_arguments),
	.most_operands = 1,
	.run = run,
};
