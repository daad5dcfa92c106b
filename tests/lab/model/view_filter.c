#include "view_filter.h"

#include "bits.h"

static bool range_matches(const struct address_range *range, uint64_t address,
			  const struct execution_context *context)
{
	return !(range->ignored_levels & BIT(context->exception_level)) &&
	       address >= range->first && address <= range->last;
}

bool view_filter_passes(const struct view_filter *filter, uint64_t address,
			const struct execution_context *context)
{
	bool has_include_range = false;
	bool included = false;

	if (!filter->enabled || (filter->excluded_levels & BIT(context->exception_level)))
		return false;
	for (size_t i = 0; i < ADDRESS_RANGE_COUNT; i++) {
		const struct address_range *range = &filter->ranges[i];
		bool matches = range_matches(range, address, context);

		if (range->excludes && matches)
			return false;
		has_include_range |= range->includes;
		included |= range->includes && matches;
	}
	return included || !has_include_range;
}
