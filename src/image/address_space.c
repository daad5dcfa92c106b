#include "image/address_space.h"

bool address_space_add(struct arena *arena, struct address_space *space, uint64_t address,
		       struct image *image, uint64_t offset, uint64_t length, unsigned int spaces)
{
	struct code_region region = { .address = address, .spaces = spaces, .image = image };
	struct file_map file = image->contents;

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

static struct location locate_in(const struct code_region *region, uint64_t address,
				 bool wants_line)
{
	struct image *image = region->image;
	uint64_t offset =
		(uint64_t)(region->code.data - image->contents.data) + address - region->address;
	struct location location = { .image = image, .address = address };

	if (image->is_elf && !elf_address_of(&image->facts, offset, &location.address))
		return (struct location){ .image = image, .address = offset };
	location.symbol = symbols_at(image_symbols(image), location.address);
	location.line = wants_line ? lines_at(image_lines(image), location.address) : NULL;
	return location;
}

struct location address_space_locate(const struct address_space *space, uint64_t address,
				     bool wants_line)
{
	struct location best = { .address = address };

	for (; space; space = space->fallback) {
		vector_foreach(region, &space->regions) {
			struct location here;

			/* Another ELF file at this address is other code, and has other names. */
			if (address - region->address >= region->code.size ||
			    (best.image && best.image->is_elf))
				continue;
			here = locate_in(region, address, wants_line);
			if (!best.image || here.line || (here.symbol && !best.symbol))
				best = here;
			if (wants_line ? best.line != NULL : best.symbol != NULL)
				return best;
		}
	}
	return best;
}
