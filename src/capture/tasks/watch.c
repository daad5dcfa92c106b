#include "capture/tasks/watch.h"

#include <time.h>

#define RING_SIZE (256 * KIB)

static struct perf_event_attr watching_attributes(pid_t pid, bool cpu_is_traced)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.inherit = pid != EVERY_PROCESS,
		.context_switch = pid == EVERY_PROCESS && cpu_is_traced,
		.task = true,
		.comm = true,
		.comm_exec = true,
		.mmap = true,
		.mmap2 = true,
		/* The default clock is not the same on every CPU. */
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

int task_watch_open(struct task_watch *watch, const struct cskit_topology *topology, pid_t pid,
		    const struct cpu_mask *traced, struct cskit_error *error)
{
	watch->record = arena_alloc(&watch->arena, PERF_MAX_RECORD, 1);
	if (!watch->record)
		return error_no_memory(error);
	vector_foreach_item(cpu, &topology->cpus) {
		struct perf_ring ring;
		int ret;

		if (cpu->number == NO_CPU || cpu->offline)
			continue;
		ret = perf_ring_open(&ring,
				     watching_attributes(pid, cpu_mask_has(traced, cpu->number)),
				     pid, cpu->number, RING_SIZE);
		if (ret < 0)
			return error_system(error, ret, "perf_event_open on CPU %d", cpu->number);
		if (!vector_push(&watch->arena, &watch->rings, ring)) {
			perf_ring_clear(&ring);
			return error_no_memory(error);
		}
	}
	return 0;
}

void task_watch_collect(struct task_watch *watch, struct task_log *log)
{
	vector_foreach(ring, &watch->rings) {
		struct task_event event;

		for (size_t size; (size = perf_ring_take(ring, watch->record));) {
			if (perf_parse_task_event(watch->record, size, &event))
				task_log_add(log, &event);
		}
	}
}

void task_watch_clear(struct task_watch *watch)
{
	vector_foreach(ring, &watch->rings)
		perf_ring_clear(ring);
	arena_clear(&watch->arena);
	*watch = (struct task_watch){ 0 };
}
