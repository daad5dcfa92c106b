/* The trace bus (ATB): data flows down from the sources, and flush requests flow up. */
#ifndef MODEL_BUS_H
#define MODEL_BUS_H

#include "component.h"

struct trace_data {
	uint8_t trace_id;
	const uint8_t *bytes;
	size_t length;
};

void bus_connect(struct component *from, unsigned int output, struct component *to,
		 unsigned int input);
void bus_send(const struct component *from, unsigned int output, const struct trace_data *data);

/* Has everything upstream of @component send the trace that it holds. */
void bus_flush_upstream(const struct component *component);

#endif
