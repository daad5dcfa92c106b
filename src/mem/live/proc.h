/* Reads /proc, for the tasks that were there before the events. Any can end meanwhile. */
#ifndef MEM_LIVE_PROC_H
#define MEM_LIVE_PROC_H

#include "mem/names/names.h"

struct task_ids {
	pid_t *items;
	size_t count, capacity;
};

/* With a @pid of -1, these are about every process. False when memory runs out. */
bool proc_list(struct arena *arena, pid_t pid, struct task_ids *ids);
bool proc_read_names(struct mem_names *names, pid_t pid);

#endif
