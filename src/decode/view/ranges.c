#include "decode/view/ranges.h"

#include <inttypes.h>

#include "common/number.h"
#include "common/terminal.h"
#include "common/text.h"
#include "decode/message.h"
#include "decode/view/column.h"
#include "decode/view/timeline.h"

static const struct {
	const char *name, *text;
} gap_reasons[] = {
	[CSKIT_GAP_WRAP] = { "wrap", "the buffer wrapped" },
	[CSKIT_GAP_OVERFLOW] = { "overflow", "the tracer overflowed" },
	[CSKIT_GAP_FILTER] = { "filter", "tracing was off" },
	[CSKIT_GAP_NO_SYNC] = { "no-sync", "no sync point yet" },
	[CSKIT_GAP_MISSING_CODE] = { "missing-code", "no code at" },
	[CSKIT_GAP_BAD_PACKET] = { "bad-packet", "bad packet" },
	[CSKIT_GAP_OTHER_PROCESS] = { "other-process", "another process ran" },
	[CSKIT_GAP_UNKNOWN_PATH] = { "unknown-path", "the path was not traced" },
	[CSKIT_GAP_UNSUPPORTED] = { "unsupported", "AArch32 code, which needs OpenCSD" },
	[CSKIT_GAP_DRAIN] = { "drain", "the buffer was being drained" },
};

struct source_state {
	const char *name, *column; /* the latter is one printable word */
	int32_t thread;
};

static bool has_address(const struct cskit_gap *gap)
{
	return gap->reason == CSKIT_GAP_MISSING_CODE || gap->reason == CSKIT_GAP_UNKNOWN_PATH;
}

static const char *thread_name(const struct cskit_trace *trace, int32_t id)
{
	const struct trace_thread *thread = trace_find_thread(trace, (uint32_t)id);

	return thread ? thread->name : NULL;
}

/* printf() would take most of the time. */
static char *put_number(char *end, uint64_t value, unsigned int base, const char *prefix)
{
	do {
		*--end = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	for (size_t i = strlen(prefix); i--;)
		*--end = prefix[i];
	return end;
}

static void print_range(const char *source, const struct cskit_range *range, FILE *out)
{
	char line[64], *end = line + sizeof(line), *start = end - 1;

	*start = '\n';
	start = put_number(start, range->instructions, 10, " ");
	start = put_number(start, range->end, 16, " 0x");
	start = put_number(start, range->start, 16, " 0x");
	fputs_unlocked(source, out);
	fwrite_unlocked(start, 1, (size_t)(end - start), out);
}

static void print_text(const struct cskit_trace *trace, const char *source,
		       const struct cskit_event *event, FILE *out)
{
	const char *name;

	if (event->type == CSKIT_EVENT_RANGE) {
		print_range(source, &event->range, out);
		return;
	}
	fprintf(out, "# %s ", source);
	if (event->type == CSKIT_EVENT_GAP) {
		fprintf(out, "gap: %s", gap_reasons[event->gap.reason].text);
		if (event->gap.amount)
			fprintf(out, ", for %" PRIu64 " %s%s", event->gap.amount,
				event->gap.reason == CSKIT_GAP_NO_SYNC ? "byte" : "instruction",
				plural(event->gap.amount));
		if (event->gap.reason == CSKIT_GAP_MISSING_CODE)
			fprintf(out, " 0x%" PRIx64, event->gap.address);
	} else if (event->type == CSKIT_EVENT_EXCEPTION) {
		fprintf(out, "exception %" PRIu32, event->exception.number);
	} else if (event->type == CSKIT_EVENT_MESSAGE) {
		fprintf(out, "message: %s", describe_message(&event->message).text);
	} else if (event->type == CSKIT_EVENT_TRANSACTION) {
		fprintf(out, "transaction %s", transaction_name(event->transaction));
	} else {
		name = thread_name(trace, event->context.thread);
		fprintf(out, "thread %" PRId32 "%s", event->context.thread, name ? ": " : "");
		terminal_put(out, name ? name : "");
	}
	fputc('\n', out);
}

static int print_json(const struct cskit_trace *trace, const char *source,
		      const struct cskit_event *event, FILE *out, struct cskit_error *error)
{
	AUTO_CLEAR(json_document) document = { 0 };
	struct json line = json_begin(&document);

	json_add_string(line, "source", source);
	if (event->type == CSKIT_EVENT_RANGE) {
		json_add_string(line, "type", "range");
		json_add_address(line, "start", event->range.start);
		json_add_address(line, "end", event->range.end);
		json_add_count(line, "instructions", event->range.instructions);
	} else if (event->type == CSKIT_EVENT_GAP) {
		json_add_string(line, "type", "gap");
		json_add_string(line, "reason", gap_reasons[event->gap.reason].name);
		if (has_address(&event->gap))
			json_add_address(line, "address", event->gap.address);
		if (event->gap.amount)
			json_add_count(line, "amount", event->gap.amount);
	} else if (event->type == CSKIT_EVENT_EXCEPTION) {
		json_add_string(line, "type", "exception");
		json_add_count(line, "number", event->exception.number);
	} else if (event->type == CSKIT_EVENT_MESSAGE) {
		json_add_string(line, "type", "message");
		json_add_count(line, "master", event->message.master);
		json_add_count(line, "channel", event->message.channel);
		json_add_count(line, "bits", event->message.bits);
		json_add_address(line, "payload", event->message.payload);
	} else if (event->type == CSKIT_EVENT_TRANSACTION) {
		json_add_string(line, "type", "transaction");
		json_add_string(line, "state", transaction_name(event->transaction));
	} else {
		json_add_string(line, "type", "thread");
		json_add_index(line, "thread", event->context.thread);
		json_add_string(line, "name", thread_name(trace, event->context.thread));
	}
	return json_write_line(&document, out, error);
}

static bool is_shown(struct source_state *state, const struct cskit_event *event)
{
	int32_t previous_thread = state->thread;

	if (event->type == CSKIT_EVENT_CONTEXT) {
		state->thread = event->context.thread;
		return state->thread >= 0 && state->thread != previous_thread;
	}
	if (event->type == CSKIT_EVENT_GAP && event->gap.reason == CSKIT_GAP_OTHER_PROCESS)
		state->thread = -1;
	return event->type == CSKIT_EVENT_RANGE || event->type == CSKIT_EVENT_GAP ||
	       event->type == CSKIT_EVENT_EXCEPTION || event->type == CSKIT_EVENT_MESSAGE ||
	       event->type == CSKIT_EVENT_TRANSACTION;
}

static struct source_state *list_sources(struct arena *arena, const struct cskit_trace *trace)
{
	struct source_state *states = arena_alloc(arena, trace->sources.count, sizeof(*states));

	for (size_t i = 0; states && i < trace->sources.count; i++) {
		const char *name = trace->sources.items[i]->name;
		const char *column = column_name(arena, name);

		if (!column)
			return NULL;
		states[i] = (struct source_state){ name, column, -1 };
	}
	return states;
}

int ranges_print(struct summary *summary, bool as_json, FILE *out, struct cskit_error *error)
{
	const struct cskit_trace *trace = summary->trace;
	struct source_state *states = list_sources(&summary->arena, trace);
	AUTO(timeline) timeline = states ? timeline_new(summary, error) : out_of_memory(error);
	struct stretch stretch;
	int ret = 0;

	if (!timeline)
		return error->code;
	while (!ferror(out) && (ret = timeline_next(timeline, &stretch, error)) > 0) {
		struct source_state *state = &states[stretch.source];

		for (size_t i = 0; i < stretch.count; i++) {
			if (!is_shown(state, &stretch.events[i]))
				continue;
			if (!as_json)
				print_text(trace, state->column, &stretch.events[i], out);
			else if (print_json(trace, state->name, &stretch.events[i], out, error) < 0)
				return error->code;
		}
	}
	return MIN(ret, 0);
}
