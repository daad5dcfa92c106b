/* What one tracer can do. The driver drops what it cannot without a word, so this is asked first.
 */
#ifndef CAPTURE_PLAN_ABILITIES_H
#define CAPTURE_PLAN_ABILITIES_H

#include "capture/request.h"
#include "topology/topology.h"

struct abilities {
	uint32_t address_comparators, context_comparators, counters, resources;
	uint32_t least_cycle_threshold; /* 0 if it has no threshold */
	bool timestamps, cycles, branch_broadcast, return_stack;
};

/* Reads the tracer's ID registers. */
int abilities_read(const struct cskit_topology *topology, const struct cskit_device *tracer,
		   struct abilities *abilities, struct cskit_error *error);
/* Checks the options that need none of its comparators, counters or resources. */
int abilities_check(const struct abilities *abilities, const struct cskit_device *tracer,
		    const struct capture_request *request, struct cskit_error *error);

#endif
