#include "decode/collector.h"

_Static_assert(sizeof(struct cskit_event) <= 32, "the size of an event is part of the ABI");

static void append(struct collector *collector, struct cskit_event event)
{
	if (collector->count == collector->capacity) {
		size_t larger = MAX(collector->capacity * 2, 1024);
		struct cskit_event *events = reallocarray(collector->events, larger, sizeof(event));

		if (!events) {
			collector->out_of_memory = true;
			return;
		}
		collector->events = events;
		collector->capacity = larger;
	}
	collector->events[collector->count++] = event;
}

static struct cskit_event gap_event(enum cskit_gap_reason reason, uint64_t address, uint64_t amount)
{
	return (struct cskit_event){ .type = CSKIT_EVENT_GAP, .gap = { address, amount, reason } };
}

static void enter_context(struct collector *collector, struct cskit_event event)
{
	const struct cskit_trace *trace = collector->trace;
	bool was_in_other_process = collector->in_other_process;
	int64_t id = trace->thread_ids == THREAD_ID_IN_CONTEXT_ID ? event.context.context_id
		     : trace->thread_ids == THREAD_ID_IN_VMID	  ? event.context.vmid
								  : -1;

	event.context.thread = id > INT32_MAX ? -1 : (int32_t)id;
	collector->code = collector->source->code;
	collector->in_other_process = false;
	if (id >= 0) {
		const struct trace_thread *thread = trace_find_thread(trace, (uint32_t)id);

		collector->code = thread ? thread->code : NULL;
		collector->in_other_process = !thread && trace->follows_command;
	}
	if (!collector->in_other_process)
		append(collector, event);
	else if (!was_in_other_process)
		append(collector, gap_event(CSKIT_GAP_OTHER_PROCESS, 0, 0));
}

/* Time, and damage to the trace, concern every process. */
static bool concerns_only_its_process(const struct cskit_event *event)
{
	if (event->type == CSKIT_EVENT_GAP)
		return event->gap.reason == CSKIT_GAP_MISSING_CODE ||
		       event->gap.reason == CSKIT_GAP_FILTER;
	return event->type != CSKIT_EVENT_TIMESTAMP;
}

void collector_add(struct collector *collector, struct cskit_event event)
{
	if (event.type == CSKIT_EVENT_CONTEXT)
		enter_context(collector, event);
	else if (!collector->in_other_process || !concerns_only_its_process(&event))
		append(collector, event);
}

void collector_add_gap(struct collector *collector, enum cskit_gap_reason reason, uint64_t address,
		       uint64_t amount)
{
	collector_add(collector, gap_event(reason, address, amount));
}

void collector_clear(struct collector *collector)
{
	free(TAKE(collector->events));
}
