#include "mem/names/tasks.h"
#include "support/testing.h"

#define ADDRESSES 64

static void regions_agree_with_an_array(void **state)
{
	AUTO_CLEAR(regions) regions = { 0 };
	struct mem_object objects[3], *owners[ADDRESSES] = { 0 };
	uint64_t offsets[ADDRESSES] = { 0 }, seed = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		uint64_t start = random_below(&seed, ADDRESSES), choice = random_below(&seed, 4);
		struct region region = { start,
					 start + random_below(&seed, ADDRESSES - (size_t)start + 1),
					 random_below(&seed, 1000),
					 choice < ARRAY_SIZE(objects) ? &objects[choice] : NULL };

		assert_true(regions_put(&regions, region));
		for (uint64_t at = 0; at < ADDRESSES; at++) {
			const struct region *found = regions_at(&regions, at);

			if (at >= start && at < region.end) {
				owners[at] = region.object;
				offsets[at] = region.offset + at - start;
			}
			assert_ptr_equal(found ? found->object : NULL, owners[at]);
			assert_true(!found || found->offset + at - found->start == offsets[at]);
		}
	}
}

static void ended_tasks_go_but_not_a_process_with_a_thread(void **state)
{
	AUTO_CLEAR(tasks) tasks = { 0 };
	struct mem_object object;

	(void)state;
	tasks_map(&tasks, 1, (struct region){ 0, 4096, 0, &object }, true);
	tasks_fork(&tasks, 1, 2, 1);
	tasks_end(&tasks, 1);
	for (uint32_t pid = 10; pid < 2 * MAX_TASKS; pid += 2) {
		tasks_fork(&tasks, pid, pid, 1);
		tasks_fork(&tasks, pid, pid + 1, pid);
		tasks_end(&tasks, pid);
		tasks_end(&tasks, pid + 1);
	}
	assert_in_range(tasks.count, ENDED_TASKS_KEPT, ENDED_TASKS_KEPT + 3);
	assert_in_range(tasks.regions, 1, ENDED_TASKS_KEPT);
	assert_non_null(regions_at(&tasks_find(&tasks, 1)->code, 0));
	assert_false(tasks.is_incomplete);
}

static void index_finds_what_a_plain_search_does(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 200; round++) {
		AUTO_CLEAR(arena) arena = { 0 };
		struct symbol_table table = { 0 };
		struct symbol_index index = { 0 };
		uint64_t start = 5;

		for (uint32_t left = random_below(&seed, 30); left; left--) {
			start += random_below(&seed, random_below(&seed, 8) ? 4 : 300);
			assert_true(vector_push(
				&arena, &table.symbols,
				(struct symbol){ .start = start,
						 .end = start + 1 + random_below(&seed, 20) }));
		}
		symbol_index_build(&index, &arena, &table);
		for (uint64_t at = 0; at < start + 50; at++)
			assert_ptr_equal(symbol_index_find(&index, at), symbols_at(&table, at));
	}
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(index_finds_what_a_plain_search_does),
	cmocka_unit_test(regions_agree_with_an_array),
	cmocka_unit_test(ended_tasks_go_but_not_a_process_with_a_thread),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
