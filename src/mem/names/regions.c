#include "mem/names/regions.h"

size_t regions_search(const struct regions *regions, uint64_t address)
{
	size_t low = 0, high = regions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (regions->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct region *regions_at(const struct regions *regions, uint64_t address)
{
	size_t at = regions_search(regions, address);

	return at < regions->count && regions->items[at].start <= address ? &regions->items[at]
									  : NULL;
}

static bool make_room(struct regions *regions, size_t count)
{
	struct region *items;

	if (regions->items && count <= regions->capacity)
		return true;
	items = reallocarray(regions->items, count + count / 2 + 1, sizeof(*items));
	if (!items)
		return false;
	regions->items = items;
	regions->capacity = count + count / 2 + 1;
	return true;
}

bool regions_put(struct regions *regions, struct region region)
{
	size_t first = regions_search(regions, region.start), last = first, count = 0;
	struct region pieces[3];

	if (region.start >= region.end)
		return true;
	while (last < regions->count && regions->items[last].start < region.end)
		last++;
	if (first < last && regions->items[first].start < region.start) {
		pieces[count] = regions->items[first];
		pieces[count++].end = region.start;
	}
	if (region.object)
		pieces[count++] = region;
	if (first < last && regions->items[last - 1].end > region.end) {
		pieces[count] = regions->items[last - 1];
		pieces[count].offset += region.end - pieces[count].start;
		pieces[count++].start = region.end;
	}
	if (!make_room(regions, regions->count + count))
		return false;
	memmove(regions->items + first + count, regions->items + last,
		(regions->count - last) * sizeof(region));
	memcpy(regions->items + first, pieces, count * sizeof(region));
	regions->count = regions->count - (last - first) + count;
	return true;
}

bool regions_copy(struct regions *empty, const struct regions *original)
{
	if (!original->count)
		return true;
	if (!make_room(empty, original->count))
		return false;
	memcpy(empty->items, original->items, original->count * sizeof(*empty->items));
	empty->count = original->count;
	return true;
}

void regions_clear(struct regions *regions)
{
	free(regions->items);
	*regions = (struct regions){ 0 };
}
