#include "capture/tasks/watch.h"

#include <time.h>

#define RING_SIZE (256 * KIB)

static union perf_attributes watching_attributes(pid_t pid, bool cpu_is_traced)
{
	const struct perf_event_attr attr = {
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

	return (union perf_attributes){ .attr = attr };
}

int task_watch_open(struct task_watch *watch, const struct cskit_topology *topology, pid_t pid,
		    const struct cpu_mask *traced, struct cskit_error *error)
{
	watch->record = arena_alloc(&watch->arena, PERF_MAX_RECORD, 1);
	if (!watch->record)
		return error_no_memory(error);
	vector_foreach_item(cpu, &topology->cpus) {
		int ret;

		if (cpu->number == NO_CPU || cpu->offline)
			continue;
		ret = ring_list_open(&watch->arena, &watch->rings,
				     watching_attributes(pid, cpu_mask_has(traced, cpu->number)),
				     pid, cpu->number, RING_SIZE);
		if (ret < 0)
			return error_system(error, ret, "perf_event_open on CPU %d", cpu->number);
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
	ring_list_clear(&watch->rings);
	arena_clear(&watch->arena);
	*watch = (struct task_watch){ 0 };
}
