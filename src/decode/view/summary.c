#include "decode/view/summary.h"

#include "decode/cursor.h"

int summary_begin(struct summary *summary, const struct cskit_trace *trace,
		  struct cskit_error *error)
{
	summary->trace = trace;
	summary->sources =
		arena_alloc(&summary->arena, trace->sources.count, sizeof(*summary->sources));
	if (!summary->sources)
		return error_no_memory(error);
	for (size_t i = 0; i < trace->sources.count; i++)
		summary->sources[i].source = trace->sources.items[i];
	return 0;
}

int summary_open_cursor(struct summary *summary, size_t source, struct cskit_cursor **cursor,
			struct cskit_error *error)
{
	*cursor = cskit_cursor_new(summary->trace, source, error);
	if (*cursor)
		summary->sources[source].engine = cursor_engine_name(*cursor);
	else if (error->code != -ENOTSUP)
		return error->code;
	else if (!string_list_add(&summary->arena, &summary->warnings, error->cause))
		return error_no_memory(error);
	return 0;
}

static void count_gap(struct tally *tally, const struct cskit_gap *gap)
{
	if (gap->reason == CSKIT_GAP_MISSING_CODE && !tally->missing_code++)
		tally->first_missing_address = gap->address;
	tally->unsynced_bytes += gap->reason == CSKIT_GAP_NO_SYNC ? gap->amount : 0;
	tally->overflows += gap->reason == CSKIT_GAP_OVERFLOW;
	tally->errors += gap->reason == CSKIT_GAP_BAD_PACKET;
	tally->other_processes += gap->reason == CSKIT_GAP_OTHER_PROCESS;
}

static void add_tally(struct tally *sum, const struct tally *part)
{
	if (!sum->missing_code)
		sum->first_missing_address = part->first_missing_address;
	sum->bytes += part->bytes;
	sum->instructions += part->instructions;
	sum->ranges += part->ranges;
	sum->messages += part->messages;
	sum->unsynced_bytes += part->unsynced_bytes;
	sum->overflows += part->overflows;
	sum->missing_code += part->missing_code;
	sum->errors += part->errors;
	sum->other_processes += part->other_processes;
}

int summary_next(struct summary *summary, size_t source, struct cskit_cursor *cursor,
		 const struct cskit_event **events, struct cskit_error *error)
{
	struct tally *so_far = &summary->sources[source].tally;
	int count = cskit_cursor_next(cursor, events, error);
	struct tally batch = { .bytes = cursor_bytes(cursor) - so_far->bytes };

	for (int i = 0; i < count; i++) {
		const struct cskit_event *event = &(*events)[i];

		if (event->type == CSKIT_EVENT_RANGE) {
			batch.ranges++;
			batch.instructions += event->range.instructions;
		} else if (event->type == CSKIT_EVENT_GAP) {
			count_gap(&batch, &event->gap);
		} else {
			batch.messages += event->type == CSKIT_EVENT_MESSAGE;
		}
	}
	add_tally(so_far, &batch);
	add_tally(&summary->total, &batch);
	return count;
}

int summary_count_all(struct summary *summary, struct cskit_error *error)
{
	for (size_t source = 0; source < summary->trace->sources.count; source++) {
		AUTO(cskit_cursor) cursor = NULL;
		const struct cskit_event *events;
		int ret = summary_open_cursor(summary, source, &cursor, error);

		while (cursor && (ret = summary_next(summary, source, cursor, &events, error)) > 0)
			continue;
		if (ret < 0)
			return ret;
	}
	return 0;
}

void summary_clear(struct summary *summary)
{
	arena_clear(&summary->arena);
}
