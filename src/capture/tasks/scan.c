/* Reads /proc, for the processes that perf has told us nothing about. Any can end meanwhile. */
#include "capture/tasks/log.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/text.h"

#define NANOSECONDS_IN_A_MS 1000000

/* A thread that never leaves its CPU gives no switch event. */
static bool is_running(uint32_t pid, uint32_t tid)
{
	AUTO_CLEAR(bytes) stat = { 0 };
	const char *after_name;
	char name[32];

	text_format(name, sizeof(name), "task/%u/stat", tid);
	after_name = read_process_file(pid, name, &stat) ? strrchr(stat.data, ')') : NULL;
	return after_name && text_starts_with(after_name, ") R");
}

static void scan_mappings(struct task_log *log, uint32_t pid, uint64_t time)
{
	AUTO_CLEAR(bytes) maps = { 0 };
	struct process_mapping mapping;

	read_process_file(pid, "maps", &maps);
	for (char *rest = maps.data; next_process_mapping(&rest, &mapping);) {
		struct task_event event = { .type = TASK_MAP,
					    .time = time,
					    .pid = pid,
					    .address = mapping.start,
					    .length = mapping.length,
					    .offset = mapping.offset,
					    .inode = mapping.inode,
					    .name = mapping.name };

		if (mapping.is_code)
			task_log_add(log, &event);
	}
}

static void scan_contents(struct task_log *log, uint32_t pid, uint64_t time)
{
	struct task_event event = {
		.type = TASK_FORK, .time = time, .pid = pid, .parent_pid = pid
	};
	AUTO_CLEAR(arena) arena = { 0 };
	struct id_list threads = { 0 };

	scan_mappings(log, pid, time);
	log->incomplete |= !list_threads(&arena, pid, &threads);
	vector_foreach(thread, &threads) {
		event.tid = *thread;
		if (event.tid != pid)
			task_log_add(log, &event);
		if (is_running(pid, event.tid))
			task_log_add(log, &(struct task_event){ .type = TASK_SWITCH, .pid = pid });
	}
}

void task_log_scan_process(struct task_log *log, uint32_t pid)
{
	struct task_event event = { .type = TASK_EXEC, .pid = pid, .tid = pid };
	AUTO_CLEAR(bytes) name = { 0 };

	if (!read_process_file(pid, "comm", &name))
		return;
	event.name = text_trim(name.data);
	task_log_add(log, &event);
	scan_contents(log, pid, 0);
}

void task_log_rescan_process(struct task_log *log, uint32_t pid)
{
	size_t first = log->events.count;

	scan_contents(log, pid, clock_ms() * NANOSECONDS_IN_A_MS);
	for (size_t i = first; i < log->events.count; i++)
		log->events.items[i].is_from_rescan = true;
}

void task_log_scan_all(struct task_log *log)
{
	AUTO_CLEAR(arena) arena = { 0 };
	struct id_list pids = { 0 };

	log->incomplete |= !list_processes(&arena, &pids);
	vector_foreach(pid, &pids)
		task_log_scan_process(log, *pid);
}
