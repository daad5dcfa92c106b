/*
 * A thread that calls exec can run two programs at one address. Nothing in a trace says when, but
 * the new program starts at its entry point. A first pass, with the disputed code left out, finds
 * those moments, and from the timestamps tells each source from which context on they hold.
 */
#include "common/number_map.h"
#include "decode/input/snapshot_input.h"

#define MAX_SPELLS (4 * MIB)

/* From one context event to the next, for a thread that has epochs. */
struct spell {
	uint32_t source;
	uint64_t context; /* how many came before it in its source */
	uint64_t time;	  /* the first timestamp after its start */
	uint64_t first_address;
};

struct spell_list {
	struct spell *items;
	size_t count, capacity;
};

struct surveyor {
	struct arena arena;
	struct cskit_trace *trace;
	struct spell_list *spells; /* for each thread */
	size_t spell_count;

	/* Of the source in hand. */
	uint64_t contexts;
	struct spell *current;
	VECTOR(struct spell_list *) untimed; /* each ends with spells that await a timestamp */
};

static void surveyor_clear(struct surveyor *surveyor)
{
	arena_clear(&surveyor->arena);
}

static bool begin_spell(struct surveyor *surveyor, uint32_t source, int32_t id)
{
	const struct trace_thread *thread = trace_find_thread(surveyor->trace, (uint32_t)id);
	struct spell spell = { source, surveyor->contexts, UINT64_MAX, 0 };
	struct spell_list *list;

	surveyor->current = NULL;
	if (!thread)
		return true;
	surveyor->contexts++;
	if (!thread->epochs.count)
		return true;
	list = &surveyor->spells[thread - surveyor->trace->threads.items];
	if (++surveyor->spell_count > MAX_SPELLS || !vector_push(&surveyor->arena, list, spell))
		return false;
	surveyor->current = vector_last(list);
	return vector_push(&surveyor->arena, &surveyor->untimed, list);
}

static void take_time(struct surveyor *surveyor, uint32_t source, uint64_t time)
{
	vector_foreach_item(list, &surveyor->untimed) {
		for (size_t i = list->count;
		     i-- && list->items[i].source == source && list->items[i].time == UINT64_MAX;)
			list->items[i].time = time;
	}
	surveyor->untimed.count = 0;
}

static bool take_event(struct surveyor *surveyor, uint32_t source, const struct cskit_event *event)
{
	bool lacks_code =
		event->type == CSKIT_EVENT_GAP && event->gap.reason == CSKIT_GAP_MISSING_CODE;

	if (event->type == CSKIT_EVENT_CONTEXT)
		return begin_spell(surveyor, source, event->context.thread);
	if (event->type == CSKIT_EVENT_TIMESTAMP)
		take_time(surveyor, source, event->timestamp);
	if (surveyor->current && (event->type == CSKIT_EVENT_RANGE || lacks_code)) {
		surveyor->current->first_address =
			lacks_code ? event->gap.address : event->range.start;
		surveyor->current = NULL;
	}
	return true;
}

static bool survey_source(struct surveyor *surveyor, uint32_t source)
{
	struct cskit_error error;
	AUTO(cskit_cursor) cursor = cskit_cursor_new(surveyor->trace, source, &error);
	const struct cskit_event *events;
	int count = 0;

	surveyor->contexts = surveyor->untimed.count = 0;
	surveyor->current = NULL;
	while (cursor && (count = cskit_cursor_next(cursor, &events, &error)) > 0) {
		for (int i = 0; i < count; i++) {
			if (!take_event(surveyor, source, &events[i]))
				return false;
		}
	}
	return count == 0;
}

static int compare_spells(const void *left, const void *right)
{
	const struct spell *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return a->source != b->source ? COMPARE(a->source, b->source)
				      : COMPARE(a->context, b->context);
}

static bool is_ordered(const struct spell_list *spells)
{
	bool has_time = false, has_two_sources = false;

	vector_foreach(spell, spells) {
		has_time |= spell->time != UINT64_MAX;
		has_two_sources |= spell->source != spells->items[0].source;
	}
	return has_time || !has_two_sources;
}

static bool enters(const struct spell *spell, const struct code_epoch *epoch)
{
	return spell->first_address && (spell->first_address == epoch->entries[0] ||
					spell->first_address == epoch->entries[1]);
}

/* Goes back from the last epoch. Returns whether that accounted for every spell. */
static bool place_epochs(struct trace_thread *thread, const struct spell_list *spells,
			 bool has_whole_end)
{
	size_t end = spells->count;

	for (size_t i = thread->epochs.count; i-- && end;) {
		struct code_epoch *epoch = &thread->epochs.items[i];
		size_t start = i ? end : 0;

		while (start && !enters(&spells->items[start - 1], epoch))
			start--;
		/* If its start is not to be seen, only a wrap over it leaves no doubt. */
		if (i && !start && !has_whole_end)
			return false;
		start -= start > 0;
		for (; end > start; end--)
			epoch->from_context[spells->items[end - 1].source] =
				spells->items[end - 1].context;
	}
	return true;
}

static bool has_whole_end(const struct snapshot_input *input)
{
	const struct manifest_request *request = &input->manifest.request;
	const struct cskit_trace *trace = input->trace;

	return trace->buffers.count == 1 && trace->buffers.items[0]->wrapped &&
	       request->command.count && !request->all && !request->filters.count &&
	       !request->start_at.count && !request->stop_at.count && !request->strobe &&
	       !request->drain_every;
}

static bool prepare_epochs(struct cskit_trace *trace)
{
	vector_foreach(thread, &trace->threads) {
		vector_foreach(epoch, &thread->epochs) {
			size_t size = trace->sources.count * sizeof(*epoch->from_context);

			epoch->from_context = arena_alloc(&trace->arena, size, 1);
			if (!epoch->from_context)
				return false;
			memset(epoch->from_context, 0xff, size);
		}
	}
	return true;
}

int order_execs(struct snapshot_input *input)
{
	struct cskit_trace *trace = input->trace;
	AUTO_CLEAR(surveyor) surveyor = { .trace = trace };
	bool surveyed = true;

	if (!trace->has_epochs)
		return 0;
	surveyor.spells =
		arena_alloc(&surveyor.arena, trace->threads.count, sizeof(struct spell_list));
	if (!surveyor.spells || !prepare_epochs(trace))
		return error_no_memory(input->error);
	for (uint32_t source = 0; surveyed && source < trace->sources.count; source++)
		surveyed = survey_source(&surveyor, source);
	vector_foreach(thread, &trace->threads) {
		struct spell_list *spells = &surveyor.spells[thread - trace->threads.items];

		vector_sort(spells, compare_spells);
		if (thread->epochs.count && !(surveyed && is_ordered(spells) &&
					      place_epochs(thread, spells, has_whole_end(input))))
			trace_warn(
				trace,
				"%s ran two programs at one address, and the trace does not show "
				"when it changed, so that code is not decoded",
				thread->name);
	}
	return 0;
}
