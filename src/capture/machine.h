/* Small facts about the running machine, from /proc. */
#ifndef CAPTURE_MACHINE_H
#define CAPTURE_MACHINE_H

#include <stdint.h>

#include "common/file.h"
#include "common/vector.h"

struct id_list {
	uint32_t *items;
	size_t count, capacity;
};

/* Each adds to the list, and returns false when memory runs out. */
bool list_processes(struct arena *arena, struct id_list *pids);
bool list_threads(struct arena *arena, uint32_t pid, struct id_list *threads);

/* False if /proc/@pid/@name cannot be read, or is empty. */
bool read_process_file(uint32_t pid, const char *name, struct bytes *contents);

/* The trace carries thread IDs as the initial namespace sees them. */
bool in_pid_namespace(void);
/* If so, /proc/PID is not the process that we know by that ID. */
bool proc_is_of_another_namespace(void);
/* A line of /proc/meminfo, in bytes; 0 if there is none. */
uint64_t memory_figure(const char *name);
/* The generic timer's; 0 on a machine where a program cannot read it. */
uint32_t timer_frequency(void);

#endif
