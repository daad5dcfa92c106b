/* Decides which instructions are to be traced: the ETM's ViewInst function. */
#ifndef MODEL_VIEW_FILTER_H
#define MODEL_VIEW_FILTER_H

#include "resources.h"

/* The masks have a bit for each exception level, range or address comparator. */
struct view_filter {
	uint8_t enabling_event;
	uint32_t excluded_levels;
	uint32_t included_ranges; /* with none, everything is included */
	uint32_t excluded_ranges;
	uint32_t start_addresses;
	uint32_t stop_addresses;
	bool started;
};

/* The instructions at a start address and at a stop address both pass. */
bool view_filter_passes(const struct view_filter *filter, const struct resources *resources,
			const struct signals *signals, unsigned int exception_level);

/* An instruction with these @matches has run. */
void view_filter_start_or_stop(struct view_filter *filter, const struct matches *matches);

#endif
