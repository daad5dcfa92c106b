#include <linux/perf_event.h>

#include "perf/record.h"
#include "support/testing.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define NAME 0x612f /* "/a", as a little-endian word */

struct record_case {
	uint16_t type, misc;
	size_t word_count;
	uint64_t words[9];
	struct task_event expected;
};

/* Every record says that thread 11 of process 10 wrote it at time 99. */
static size_t build(const struct record_case *row, uint8_t *record)
{
	const struct perf_event_header header = { .type = row->type, .misc = row->misc };
	const uint64_t sample_id[] = { PAIR(10, 11), 99 };
	uint8_t *end = mempcpy(record, &header, sizeof(header));

	end = mempcpy(end, row->words, row->word_count * sizeof(uint64_t));
	end = mempcpy(end, sample_id, sizeof(sample_id));
	return (size_t)(end - record);
}

static void parses(void **state)
{
	const struct record_case *row = *state;
	const struct task_event *expected = &row->expected;
	struct task_event event;
	uint8_t record[128];

	assert_true(perf_parse_task_event(record, build(row, record), &event));
	assert_int_equal(event.type, expected->type);
	assert_int_equal(event.time, 99);
	assert_int_equal(event.pid, expected->pid ? expected->pid : 10);
	assert_int_equal(event.tid, expected->tid ? expected->tid : 11);
	assert_int_equal(event.parent_pid, expected->parent_pid);
	assert_int_equal(event.address, expected->address);
	assert_int_equal(event.length, expected->length);
	assert_int_equal(event.offset, expected->offset);
	assert_int_equal(event.inode, expected->inode);
	if (expected->name)
		assert_string_equal(event.name, expected->name);
}

/* A name may lose the five bytes of padding after its NUL, but no more. */
static void is_malformed_when_cut(void **state)
{
	const struct record_case *row = *state;
	struct task_event event;
	uint8_t record[128];
	size_t whole = build(row, record);

	for (size_t size = 0; size <= whole - 6; size++)
		assert_false(perf_parse_task_event(record, size, &event));
}

static struct record_case fork_record = {
	PERF_RECORD_FORK,
	0,
	3,
	{ PAIR(20, 10), PAIR(21, 11), 99 },
	{ TASK_FORK, .pid = 20, .tid = 21, .parent_pid = 10 },
};
static struct record_case exec_record = {
	PERF_RECORD_COMM,	PERF_RECORD_MISC_COMM_EXEC,  2,
	{ PAIR(10, 11), NAME }, { TASK_EXEC, .name = "/a" },
};
static struct record_case map_record = {
	PERF_RECORD_MMAP2,
	0,
	9,
	{ PAIR(10, 11), 0x4000, 0x2000, 0x1000, PAIR(8, 1), 77, 0, 5, NAME },
	{ TASK_MAP, .name = "/a", .address = 0x4000, .length = 0x2000, .offset = 0x1000,
	  .inode = 77 },
};

#define IS(title, record_type, event_type)                                                         \
	ROW(title, parses, record_case, .type = (record_type), .expected.type = (event_type))

static const struct CMUnitTest tests[] = {
	{ "fork", parses, .initial_state = &fork_record },
	{ "exec", parses, .initial_state = &exec_record },
	{ "map", parses, .initial_state = &map_record },
	{ "cut fork", is_malformed_when_cut, .initial_state = &fork_record },
	{ "cut exec", is_malformed_when_cut, .initial_state = &exec_record },
	{ "cut map", is_malformed_when_cut, .initial_state = &map_record },
	ROW("a rename is no exec", parses, record_case, PERF_RECORD_COMM, 0, 2,
	    { PAIR(10, 11), NAME }, { TASK_RENAME, .name = "/a" }),
	IS("switch", PERF_RECORD_SWITCH_CPU_WIDE, TASK_SWITCH),
	ROW("lost", parses, record_case, PERF_RECORD_LOST, 0, 2, { 1, 7 },
	    { TASK_LOST, .length = 7 }),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
