#include "bus.h"

void bus_connect(struct component *from, unsigned int output, struct component *to,
		 unsigned int input)
{
	from->outputs[output] = (struct connection){ to, input };
	to->inputs[input] = (struct connection){ from, output };
}

void bus_send(const struct component *from, unsigned int output, const struct trace_data *data)
{
	const struct connection *connection = &from->outputs[output];
	struct component *to = connection->peer;

	if (to && to->powered && to->type->receive)
		to->type->receive(to, connection->peer_port, data);
}

void bus_flush_upstream(const struct component *component)
{
	for (unsigned int input = 0; input < COMPONENT_MAX_INPUTS; input++) {
		struct component *upstream = component->inputs[input].peer;

		if (!upstream || !upstream->powered)
			continue;
		bus_flush_upstream(upstream);
		if (upstream->type->flush)
			upstream->type->flush(upstream);
	}
}
