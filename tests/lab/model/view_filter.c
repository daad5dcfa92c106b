#include "view_filter.h"

#include "bits.h"

static bool is_started(const struct view_filter *filter, const struct matches *matches)
{
	return filter->started || (matches->addresses & filter->start_addresses);
}

static bool is_included(const struct view_filter *filter, const struct matches *matches)
{
	return !(matches->ranges & filter->excluded_ranges) &&
	       (!filter->included_ranges || (matches->ranges & filter->included_ranges));
}

bool view_filter_passes(const struct view_filter *filter, const struct resources *resources,
			const struct signals *signals, unsigned int exception_level)
{
	return !(filter->excluded_levels & BIT(exception_level)) &&
	       is_started(filter, &signals->matches) && is_included(filter, &signals->matches) &&
	       resources_fire(resources, filter->enabling_event, signals);
}

void view_filter_start_or_stop(struct view_filter *filter, const struct matches *matches)
{
	filter->started =
		is_started(filter, matches) && !(matches->addresses & filter->stop_addresses);
}
