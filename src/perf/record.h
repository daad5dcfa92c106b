/* The side-band records of perf: who forked, executed or mapped what. */
#ifndef PERF_RECORD_H
#define PERF_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum task_event_type {
	TASK_OTHER,
	TASK_FORK, /* a process or a thread */
	TASK_EXEC,
	TASK_MAP,
	TASK_SWITCH,
	TASK_LOST,
	TASK_AUX,      /* trace has arrived */
	TASK_TRACE_ID, /* the kernel has given the CPU's tracer one */
};

struct task_event {
	enum task_event_type type;
	uint64_t time;
	uint32_t pid, tid;
	uint32_t parent_pid; /* TASK_FORK */
	const char *name;    /* TASK_EXEC: the program's; TASK_MAP: the file's path */
	uint64_t address, length, offset, inode; /* TASK_MAP; TASK_AUX has the middle two */
	uint64_t flags; /* TASK_AUX; for TASK_TRACE_ID, the ID is the lowest byte */
};

/*
 * Reads one record of an event with sample_id_all, PERF_SAMPLE_TID and PERF_SAMPLE_TIME. @name
 * points into @record. Returns false if the record is malformed.
 */
bool perf_parse_task_event(const uint8_t *record, size_t size, struct task_event *event);

#endif
