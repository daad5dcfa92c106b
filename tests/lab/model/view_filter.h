/* Decides which instructions are traced: the ETM's ViewInst function. */
#ifndef MODEL_VIEW_FILTER_H
#define MODEL_VIEW_FILTER_H

#include "packet_encoder.h"

#define ADDRESS_RANGE_COUNT 4u

struct address_range {
	uint64_t first;
	uint64_t last;
	uint32_t ignored_levels; /* a bit for each exception level at which it never matches */
	bool includes;
	bool excludes;
};

struct view_filter {
	bool enabled;
	uint32_t excluded_levels; /* a bit for each exception level */
	struct address_range ranges[ADDRESS_RANGE_COUNT];
};

bool view_filter_passes(const struct view_filter *filter, uint64_t address,
			const struct execution_context *context);

#endif
