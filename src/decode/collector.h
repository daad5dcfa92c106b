/* Gathers an engine's events into a batch, and follows which thread's code is running. */
#ifndef DECODE_COLLECTOR_H
#define DECODE_COLLECTOR_H

#include "decode/trace.h"

struct collector {
	const struct cskit_trace *trace;
	const struct trace_source *source;
	const struct address_space *code; /* what the engine must read now; NULL if there is none */
	bool in_other_process;
	struct cskit_event *events;
	size_t count, capacity;
	bool out_of_memory;
};

void collector_add(struct collector *collector, struct cskit_event event);
void collector_add_gap(struct collector *collector, enum cskit_gap_reason reason, uint64_t address,
		       uint64_t amount);
void collector_clear(struct collector *collector);

#endif
