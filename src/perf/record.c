#include "perf/record.h"

#include <linux/perf_event.h>
#include <string.h>

#define RECORD_AUX_OUTPUT_HW_ID 21 /* not in the headers before Linux 5.16 */

struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
};

struct fork_body {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct comm_body {
	uint32_t pid, tid;
};

struct mmap2_body {
	uint32_t pid, tid;
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
};

struct body {
	const uint8_t *data;
	size_t size;
};

static bool take(struct body *body, void *fields, size_t size)
{
	if (body->size < size)
		return false;
	memcpy(fields, body->data, size);
	*body = (struct body){ body->data + size, body->size - size };
	return true;
}

static bool take_name(const struct body *body, struct task_event *event)
{
	event->name = (const char *)body->data;
	return memchr(body->data, '\0', body->size);
}

static bool parse_fork(struct body body, struct task_event *event)
{
	struct fork_body fields;

	if (!take(&body, &fields, sizeof(fields)))
		return false;
	event->type = TASK_FORK;
	event->pid = fields.pid;
	event->tid = fields.tid;
	event->parent_pid = fields.parent_pid;
	return true;
}

static bool parse_exec(struct body body, struct task_event *event)
{
	struct comm_body fields;

	event->type = TASK_EXEC;
	return take(&body, &fields, sizeof(fields)) && take_name(&body, event);
}

static bool parse_map(struct body body, struct task_event *event)
{
	struct mmap2_body fields;

	if (!take(&body, &fields, sizeof(fields)))
		return false;
	event->type = TASK_MAP;
	event->address = fields.address;
	event->length = fields.length;
	event->offset = fields.offset;
	event->inode = fields.inode;
	return take_name(&body, event);
}

static bool parse_aux(struct body body, struct task_event *event)
{
	event->type = TASK_AUX;
	return take(&body, &event->offset, sizeof(event->offset)) &&
	       take(&body, &event->length, sizeof(event->length)) &&
	       take(&body, &event->flags, sizeof(event->flags));
}

static bool parse_trace_id(struct body body, struct task_event *event)
{
	event->type = TASK_TRACE_ID;
	return take(&body, &event->flags, sizeof(event->flags));
}

bool perf_parse_task_event(const uint8_t *record, size_t size, struct task_event *event)
{
	struct body body = { record, size };
	struct perf_event_header header;
	struct sample_id id;

	if (!take(&body, &header, sizeof(header)) || body.size < sizeof(id))
		return false;
	body.size -= sizeof(id);
	memcpy(&id, body.data + body.size, sizeof(id));
	*event = (struct task_event){ .time = id.time, .pid = id.pid, .tid = id.tid };

	if (header.type == PERF_RECORD_FORK)
		return parse_fork(body, event);
	if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC)
		return parse_exec(body, event);
	if (header.type == PERF_RECORD_MMAP2)
		return parse_map(body, event);
	if (header.type == PERF_RECORD_AUX)
		return parse_aux(body, event);
	if (header.type == RECORD_AUX_OUTPUT_HW_ID)
		return parse_trace_id(body, event);
	if (header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		event->type = TASK_SWITCH;
	else if (header.type == PERF_RECORD_LOST)
		event->type = TASK_LOST;
	return true;
}
