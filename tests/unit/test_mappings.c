#include "image/mappings.h"
#include "support/testing.h"

#define ADDRESS_COUNT 48
#define NOTHING 0
#define CONFLICT UINT64_MAX

/* Which byte of which image is at @address, as one number. */
static uint64_t byte_at(const struct mapping_list *mappings, uint64_t address)
{
	uint64_t found = NOTHING;

	vector_foreach(mapping, mappings) {
		uint64_t byte =
			(mapping->image + 1) * 1000 + mapping->offset + address - mapping->start;

		if (address >= mapping->start && address < mapping->end)
			found = found == NOTHING || found == byte ? byte : CONFLICT;
	}
	return found;
}

/* With two images and two load addresses, mappings agree as often as they clash. */
static struct mapping_list random_mappings(struct arena *arena, uint64_t *seed)
{
	struct mapping_list mappings = { 0 };

	for (uint32_t left = random_below(seed, 7); left; left--) {
		struct mapping mapping = { .start = random_below(seed, ADDRESS_COUNT - 16) };

		mapping.end = mapping.start + 1 + random_below(seed, 16);
		mapping.offset = mapping.start + random_below(seed, 2);
		mapping.image = random_below(seed, 2);
		assert_true(vector_push(arena, &mappings, mapping));
	}
	return mappings;
}

static void check_flattening(struct arena *arena, const struct mapping_list *original)
{
	uint64_t first_conflict = CONFLICT, previous_end = 0;
	struct mapping_list copy = { 0 };
	struct flat_mappings flat;

	assert_true(mappings_append(arena, &copy, original));
	assert_true(mappings_flatten(arena, &copy, &flat));
	for (uint64_t address = 0; address < ADDRESS_COUNT; address++) {
		uint64_t byte = byte_at(original, address);

		assert_int_equal(byte_at(&flat.mappings, address),
				 byte == CONFLICT ? NOTHING : byte);
		if (byte == CONFLICT)
			first_conflict = MIN(first_conflict, address);
	}
	assert_int_equal(flat.has_conflict ? flat.first_conflict : CONFLICT, first_conflict);
	vector_foreach(mapping, &flat.mappings) {
		assert_in_range(mapping->start, previous_end, mapping->end - 1);
		previous_end = mapping->end;
	}
}

static void flattening_keeps_just_the_bytes_that_all_agree_on(void **state)
{
	AUTO_CLEAR(arena) arena = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 3000; round++) {
		struct mapping_list mappings = random_mappings(&arena, &seed);

		check_flattening(&arena, &mappings);
	}
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(flattening_keeps_just_the_bytes_that_all_agree_on),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
