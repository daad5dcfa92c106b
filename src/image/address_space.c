#include "image/address_space.h"

bool address_space_add(struct arena *arena, struct address_space *space, uint64_t address,
		       struct file_map file, uint64_t offset, uint64_t length, unsigned int spaces)
{
	struct code_region region = { .address = address, .spaces = spaces };

	if (offset >= file.size)
		return true;
	length = MIN(length, UINT64_MAX - address);
	region.code =
		(struct file_map){ file.data + offset, (size_t)MIN(length, file.size - offset) };
	return vector_push(arena, &space->regions, region);
}

struct file_map address_space_find(const struct address_space *space, uint64_t address,
				   unsigned int spaces)
{
	for (; space; space = space->fallback) {
		vector_foreach(region, &space->regions) {
			uint64_t offset = address - region->address;

			if (offset < region->code.size && region->spaces & spaces)
				return (struct file_map){ region->code.data + offset,
							  region->code.size - (size_t)offset };
		}
	}
	return (struct file_map){ 0 };
}
