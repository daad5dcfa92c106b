/* However a capture is damaged, it is either refused with a reason or decoded to its end. */
#include <fcntl.h>

#include "common/file.h"
#include "decode/trace.h"
#include "support/scratch.h"
#include "support/testing.h"

#define SAMPLE "examples/capture"

static const char *const files[] = { "snapshot.ini", "trace.ini",    "cpu1.ini",     "etm1.ini",
				     "capture.yaml", "tmc_etr0.bin", "code/00-small" };

struct damage_case {
	const char *file;
	int rounds;
};

static struct bytes read_sample(const char *file)
{
	AUTO_CLOSE int folder_fd = open(SAMPLE, O_RDONLY | O_DIRECTORY);
	struct bytes contents = { 0 };

	assert_int_equal(file_read_regular(folder_fd, file, MIB, &contents), 0);
	return contents;
}

/* Copying a byte of the file to elsewhere in it makes text that still nearly parses. */
static void damage(struct bytes *contents, uint64_t *seed)
{
	size_t size = contents->size;

	if (random_below(seed, 4) == 0) {
		contents->size = random_below(seed, size);
		return;
	}
	for (size_t left = 1 + random_below(seed, 1 + size / 200); left; left--) {
		uint32_t from = random_below(seed, size), to = random_below(seed, size);

		contents->data[to] = contents->data[from];
	}
}

static uint64_t count_instructions(const struct cskit_trace *trace, size_t source)
{
	struct cskit_error error;
	AUTO(cskit_cursor) cursor = cskit_cursor_new(trace, source, &error);
	const struct cskit_event *events;
	uint64_t instructions = 0;
	int count;

	if (!cursor) {
		assert_int_equal(error.code, -ENOTSUP);
		return 0;
	}
	while ((count = cskit_cursor_next(cursor, &events, &error)) > 0) {
		for (int i = 0; i < count; i++) {
			if (events[i].type == CSKIT_EVENT_RANGE)
				instructions += events[i].range.instructions;
		}
	}
	assert_int_equal(count, 0);
	return instructions;
}

static uint64_t decode_or_refuse(const char *path)
{
	struct cskit_error error;
	AUTO(cskit_trace) trace = cskit_trace_open(path, NULL, &error);
	uint64_t instructions = 0;

	if (!trace) {
		assert_true(error.code < 0);
		assert_contains(error.cause, path);
	}
	for (size_t i = 0; trace && cskit_trace_source_name(trace, i); i++)
		instructions += count_instructions(trace, i);
	return instructions;
}

static void survives_damage(void **state)
{
	const struct damage_case *row = *state;
	AUTO_CLEAR(scratch) folder = scratch_new();
	uint64_t seed = 1;

	array_foreach(file, files) {
		AUTO_CLEAR(bytes) contents = read_sample(*file);

		scratch_write(&folder, *file, contents.data, contents.size);
	}
	assert_int_equal(decode_or_refuse(folder.path) > 0, WITH_OPENCSD);
	for (int round = 0; round < row->rounds; round++) {
		AUTO_CLEAR(bytes) contents = read_sample(row->file);

		damage(&contents, &seed);
		scratch_write(&folder, row->file, contents.data, contents.size);
		decode_or_refuse(folder.path);
	}
}

#define DAMAGE(file, rounds) ROW(file, survives_damage, damage_case, file, rounds)

static const struct CMUnitTest tests[] = {
	DAMAGE("snapshot.ini", 50),  DAMAGE("trace.ini", 50),	  DAMAGE("cpu1.ini", 50),
	DAMAGE("etm1.ini", 100),     DAMAGE("capture.yaml", 100), DAMAGE("tmc_etr0.bin", 200),
	DAMAGE("code/00-small", 50),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
