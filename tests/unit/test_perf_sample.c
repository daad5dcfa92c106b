#include "mem/input/translate.h"
#include "support/testing.h"

#define ROUNDS 2000

struct writer {
	struct perf_event_attr attr;
	uint64_t words[64];
	size_t count;
};

/* Writes the words only if the event has @field, and returns the first, or else 0. */
static uint64_t put(struct writer *writer, uint64_t field, size_t count, uint64_t first)
{
	if (!(writer->attr.sample_type & field))
		return 0;
	for (size_t i = 0; i < count; i++)
		writer->words[writer->count++] = i ? UINT64_MAX : first;
	return first;
}

/* In the order of the comment in <linux/perf_event.h>. */
static struct perf_sample write_sample(struct writer *writer, uint64_t *seed)
{
	uint32_t n = random_below(seed, 4);
	struct perf_sample sample = { 0 };

	writer->attr = (struct perf_event_attr){
		.sample_type = random_below(seed, (size_t)PERF_SAMPLE_PHYS_ADDR << 1),
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
		.sample_regs_user = 0x15,
		.sample_regs_intr = 0x3,
	};
	writer->count = 0;
	put(writer, PERF_SAMPLE_IDENTIFIER, 1, 1);
	sample.ip = put(writer, PERF_SAMPLE_IP, 1, 2);
	put(writer, PERF_SAMPLE_TID, 1, 3);
	sample.time = put(writer, PERF_SAMPLE_TIME, 1, 4);
	sample.address = put(writer, PERF_SAMPLE_ADDR, 1, 5);
	put(writer, PERF_SAMPLE_ID, 1, 6);
	put(writer, PERF_SAMPLE_STREAM_ID, 1, 7);
	put(writer, PERF_SAMPLE_CPU, 1, 8);
	sample.period = put(writer, PERF_SAMPLE_PERIOD, 1, 9);
	put(writer, PERF_SAMPLE_READ, 2 + 2 * n, n);
	put(writer, PERF_SAMPLE_CALLCHAIN, 1 + n, n);
	put(writer, PERF_SAMPLE_RAW, 1 + n, 4 + 8 * n);
	put(writer, PERF_SAMPLE_BRANCH_STACK, 1 + 3 * n, n);
	put(writer, PERF_SAMPLE_REGS_USER, n ? 4 : 1, n);
	put(writer, PERF_SAMPLE_STACK_USER, n ? 2 + n : 1, 8 * n);
	sample.weight = put(writer, PERF_SAMPLE_WEIGHT, 1, 10);
	sample.data_source = put(writer, PERF_SAMPLE_DATA_SRC, 1, 11);
	put(writer, PERF_SAMPLE_TRANSACTION, 1, 12);
	put(writer, PERF_SAMPLE_REGS_INTR, n ? 3 : 1, n);
	sample.physical_address = put(writer, PERF_SAMPLE_PHYS_ADDR, 1, 13);
	return sample;
}

static bool parse(const struct writer *writer, size_t size, struct perf_sample *sample)
{
	struct perf_record record = { .body = { (const uint8_t *)writer->words, size },
				      .attr = &writer->attr };

	return perf_read_sample(&record, sample);
}

static void reads_any_layout_and_refuses_it_cut_short(void **state)
{
	struct writer writer;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		struct perf_sample wanted = write_sample(&writer, &seed), got;
		size_t size = writer.count * sizeof(uint64_t);

		assert_true(parse(&writer, size, &got));
		assert_memory_equal(&got, &wanted, offsetof(struct perf_sample, pid));
		assert_false(size && parse(&writer, random_below(&seed, size), &got));
	}
}

/* Times 8, each of these overflows to a length that would fit. */
static void refuses_a_count_that_overflows(void **state)
{
	static const uint64_t fields[] = { PERF_SAMPLE_READ, PERF_SAMPLE_CALLCHAIN,
					   PERF_SAMPLE_BRANCH_STACK };
	struct writer writer = { .attr.read_format = PERF_FORMAT_GROUP,
				 .words = { (uint64_t)1 << 61 } };
	struct perf_sample sample;

	(void)state;
	array_foreach(field, fields) {
		writer.attr.sample_type = *field;
		assert_false(parse(&writer, sizeof(writer.words), &sample));
	}
}

struct source_case {
	uint64_t source;
	const char *level;
};

static void names_the_level(void **state)
{
	const struct source_case *row = *state;
	struct perf_sample sample = { .data_source = row->source };

	assert_string_equal(level_name(sample_from_perf(&sample).level), row->level);
}

#define LEVEL(name, source) ROW(name, names_the_level, source_case, source, name)
#define HIT(level) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(reads_any_layout_and_refuses_it_cut_short),
	cmocka_unit_test(refuses_a_count_that_overflows),
	LEVEL("fill-buffer", HIT(LFB) | PERF_MEM_S(LVLNUM, LFB)),
	LEVEL("L2", HIT(L2)),
	LEVEL("L1-miss", PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L1)),
	LEVEL("peer-core", HIT(L3) | PERF_MEM_S(SNOOP, HITM)),
	LEVEL("remote-cache", HIT(REM_CCE1)),
	LEVEL("remote-DRAM", PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE)),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
