#include "common/cpu_mask.h"
#include "support/testing.h"

struct mask_case {
	const char *text, *description;
};

static void reads_as(void **state)
{
	const struct mask_case *row = *state;
	struct cpu_mask mask;

	assert_int_equal(cpu_mask_parse(row->text, &mask), row->description != NULL);
	if (row->description)
		assert_string_equal(cpu_mask_describe(&mask).text, row->description);
}

static void numbers_out_of_range_are_never_members(void **state)
{
	struct cpu_mask mask = { 0 };

	(void)state;
	cpu_mask_add(&mask, -1);
	cpu_mask_add(&mask, MAX_CPUS);
	assert_int_equal(cpu_mask_count(&mask), 0);
	assert_false(cpu_mask_has(&mask, MAX_CPUS));
}

#define READS(text, description) ROW(#text, reads_as, mask_case, text, description)
#define REJECTS(text) ROW("rejects " #text, reads_as, mask_case, text, NULL)

static const struct CMUnitTest tests[] = {
	READS("2", "CPU 2"),
	READS("0-3,6", "CPUs 0-3,6"),
	READS("3,1,2,1", "CPUs 1-3"),
	READS("63-64,4095", "CPUs 63-64,4095"),
	REJECTS(""),
	REJECTS("1,"),
	REJECTS("1-"),
	REJECTS("-1"),
	REJECTS("3-1"),
	REJECTS("0x3"),
	REJECTS("4096"),
	REJECTS("0-99999999999999999999"),
	cmocka_unit_test(numbers_out_of_range_are_never_members),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
