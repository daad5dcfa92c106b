#include "resources.h"

#include "bits.h"

/* External inputs, the sequencer, single-shot controls and VMIDs are not modelled. */
static uint32_t active_members(enum resource_group group, const struct signals *signals)
{
	switch (group) {
	case GROUP_COUNTERS:
		return signals->counters_at_zero;
	case GROUP_ADDRESSES:
		return signals->matches.addresses;
	case GROUP_RANGES:
		return signals->matches.ranges;
	case GROUP_CONTEXT_IDS:
		return signals->matches.context_ids;
	default:
		return 0;
	}
}

static bool selector_fires(const struct resources *resources, unsigned int index,
			   const struct signals *signals)
{
	const struct selector *selector = &resources->selectors[index];

	if (index <= EVENT_ALWAYS)
		return index == EVENT_ALWAYS;
	return !!(active_members(selector->group, signals) & selector->members) !=
	       selector->inverts;
}

bool resources_fire(const struct resources *resources, uint8_t event, const struct signals *signals)
{
	unsigned int first = 2u * event % SELECTOR_COUNT;
	bool both;

	if (!(event & EVENT_IS_PAIR))
		return selector_fires(resources, event % SELECTOR_COUNT, signals);
	both = selector_fires(resources, first, signals) &&
	       selector_fires(resources, first + 1, signals);
	return both != resources->selectors[first].inverts_pair;
}

static bool is_about_to_count(const struct resources *resources, const struct counter *counter,
			      const struct signals *signals)
{
	return resources_fire(resources, counter->count_event, signals) &&
	       !resources_fire(resources, counter->reload_event, signals);
}

struct signals resources_sample(const struct resources *resources, struct matches matches)
{
	struct signals signals = { .matches = matches };

	for (unsigned int i = 0; i < COUNTER_COUNT; i++) {
		if (resources->counters[i].value == 0)
			signals.counters_at_zero |= BIT(i);
	}
	/* A counter that reloads itself fires only in the cycle in which it does so. */
	for (unsigned int i = 0; i < COUNTER_COUNT; i++) {
		const struct counter *counter = &resources->counters[i];

		if (counter->reloads_itself && counter->value == 0 &&
		    !is_about_to_count(resources, counter, &signals))
			signals.counters_at_zero &= ~BIT(i);
	}
	return signals;
}

bool resources_are_counting(const struct resources *resources)
{
	for (unsigned int i = 0; i < COUNTER_COUNT; i++) {
		const struct counter *counter = &resources->counters[i];

		if (counter->count_event != EVENT_NEVER || counter->reload_event != EVENT_NEVER)
			return true;
	}
	return false;
}

void resources_end_cycle(struct resources *resources, const struct signals *signals)
{
	for (unsigned int i = 0; i < COUNTER_COUNT; i++) {
		struct counter *counter = &resources->counters[i];
		bool counts = resources_fire(resources, counter->count_event, signals);

		if (resources_fire(resources, counter->reload_event, signals) ||
		    (counts && counter->value == 0 && counter->reloads_itself))
			counter->value = counter->reload_value;
		else if (counts && counter->value > 0)
			counter->value--;
	}
}
