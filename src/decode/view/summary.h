/* Counting what a trace holds and what it has lost. */
#ifndef DECODE_VIEW_SUMMARY_H
#define DECODE_VIEW_SUMMARY_H

#include "common/format/json.h"
#include "decode/trace.h"

struct tally {
	uint64_t bytes, instructions, ranges, messages;
	uint64_t unsynced_bytes, overflows, missing_code, errors, other_processes;
	uint64_t first_missing_address;
};

struct source_summary {
	const struct trace_source *source;
	const char *engine; /* NULL if none can decode it */
	struct tally tally;
};

struct summary {
	struct arena arena;
	const struct cskit_trace *trace;
	struct source_summary *sources; /* one for each of the trace's */
	struct tally total;
	struct string_list warnings; /* about sources that cannot be decoded */
};

int summary_begin(struct summary *summary, const struct cskit_trace *trace,
		  struct cskit_error *error);
/*
 * Opens a cursor on @source. It is NULL, and the summary has a warning, if no engine can decode
 * that source.
 */
int summary_open_cursor(struct summary *summary, size_t source, struct cskit_cursor **cursor,
			struct cskit_error *error);
/* cskit_cursor_next(), counting the batch. */
int summary_next(struct summary *summary, size_t source, struct cskit_cursor *cursor,
		 const struct cskit_event **events, struct cskit_error *error);

/* Decodes every source to its end. */
int summary_count_all(struct summary *summary, struct cskit_error *error);
void summary_clear(struct summary *summary);

/* Fails if nothing was decoded, saying at which stage the trace ran dry. */
int summary_require_content(const struct summary *summary, struct cskit_error *error);

void summary_print_text(const struct summary *summary, FILE *out);
void summary_add_json(const struct summary *summary, struct json root);

#endif
