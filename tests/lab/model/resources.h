/*
 * The ETM's resource selectors and counters, which turn what the comparators match into events.
 * An event is a byte: the number of a selector, or EVENT_IS_PAIR and the number of a pair.
 */
#ifndef MODEL_RESOURCES_H
#define MODEL_RESOURCES_H

#include "comparators.h"

#define SELECTOR_COUNT 16u
#define COUNTER_COUNT 2u

#define EVENT_NEVER 0x00
#define EVENT_ALWAYS 0x01
#define EVENT_IS_PAIR 0x80

enum resource_group {
	GROUP_COUNTERS = 2,
	GROUP_ADDRESSES = 4,
	GROUP_RANGES = 5,
	GROUP_CONTEXT_IDS = 6,
};

struct selector {
	enum resource_group group;
	uint32_t members; /* it fires if any of them does */
	bool inverts;
	bool inverts_pair; /* counts only in the first of a pair */
};

struct counter {
	uint32_t value;
	uint32_t reload_value;
	uint8_t count_event;
	uint8_t reload_event;
	bool reloads_itself;
};

struct resources {
	struct selector selectors[SELECTOR_COUNT]; /* 0 and 1 are fixed, and not used */
	struct counter counters[COUNTER_COUNT];
};

/* The selectors' inputs during one cycle. */
struct signals {
	struct matches matches;
	uint32_t counters_at_zero;
};

struct signals resources_sample(const struct resources *resources, struct matches matches);
bool resources_fire(const struct resources *resources, uint8_t event,
		    const struct signals *signals);

bool resources_are_counting(const struct resources *resources);
/* Moves the counters on by the cycle in which @signals were sampled. */
void resources_end_cycle(struct resources *resources, const struct signals *signals);

#endif
