/* Stands in for libFuzzer: gives a target each file, and then COPIES cut or corrupted copies. */
#include <fcntl.h>

#include "fuzz.h"

#define SECONDS_FOR_AN_INPUT 60
#define MOST_CHANGES 8

static size_t random_below(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (size_t)(*state >> 33) % limit;
}

/* A copy of its own size, so that ASan sees a read past its end. */
static void try_copy(const struct bytes *whole, uint64_t *state)
{
	bool is_cut = state && random_below(state, 4) == 0;
	size_t size = is_cut ? random_below(state, whole->size) : whole->size;
	size_t changes = state && !is_cut ? 1 + random_below(state, MOST_CHANGES) : 0;
	AUTO_FREE uint8_t *copy = malloc(MAX(size, 1));

	require(copy);
	memcpy(copy, whole->data, size);
	while (size && changes--) {
		uint8_t *byte = &copy[random_below(state, size)];
		const size_t values[] = { 0, 0xff, *byte ^ BIT(random_below(state, 8)),
					  random_below(state, 256) };

		*byte = (uint8_t)values[random_below(state, ARRAY_SIZE(values))];
	}
	alarm(SECONDS_FOR_AN_INPUT);
	LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
	unsigned long copies = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
	uint64_t state = 1;

	if (argc < 3) {
		fputs("usage: TARGET COPIES FILE...\n", stderr);
		return 2;
	}
	for (char **path = argv + 2; *path; path++) {
		AUTO_CLEAR(bytes) contents = { 0 };

		require(file_read_regular(AT_FDCWD, *path, 64 * MIB, &contents) == 0);
		for (unsigned long i = 0; i <= (contents.size ? copies : 0); i++) {
			fprintf(stderr, "replay: %s, copy %lu\n", *path, i);
			try_copy(&contents, i ? &state : NULL);
		}
	}
	return 0;
}
