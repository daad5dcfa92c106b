#include "capture/perf/aux_ring.h"

#include <sys/mman.h>

#include "perf/record.h"

int aux_ring_map(struct aux_ring *ring, struct perf_ring *records, size_t size)
{
	struct perf_event_mmap_page *control = records->control;
	void *data;

	control->aux_offset = records->page_size + records->data_size;
	/* A TRBE refuses a single page, which can be as large as 64K. */
	control->aux_size = MAX(size, 2 * records->page_size);
	/* A read-only ring is overwritten, where a writable one would stop the event when full. */
	data = mmap(NULL, (size_t)control->aux_size, PROT_READ, MAP_SHARED, records->fd,
		    (off_t)control->aux_offset);
	if (data == MAP_FAILED)
		return negative_errno();
	*ring = (struct aux_ring){ .records = records,
				   .data = data,
				   .size = (size_t)control->aux_size };
	return 0;
}

static void drop_before(struct aux_ring *ring, uint64_t head)
{
	uint64_t oldest = head - MIN(head, ring->size);
	struct fragment *fragments = ring->fragments.items;
	size_t gone = 0;

	while (gone < ring->fragments.count && fragments[gone].end <= oldest)
		gone++;
	ring->fragments.count -= gone;
	if (!ring->fragments.count)
		return;
	memmove(fragments, fragments + gone, ring->fragments.count * sizeof(*fragments));
	fragments[0].follows_loss |= gone || fragments[0].start < oldest;
	fragments[0].start = MAX(fragments[0].start, oldest);
}

static void take_aux(struct aux_ring *ring, const struct task_event *event)
{
	struct fragment fragment = { ring, event->time, event->offset - event->length,
				     event->offset,
				     ring->was_full || event->flags & PERF_AUX_FLAG_TRUNCATED };

	if (!event->length) {
		ring->failed_to_start |= event->flags & PERF_AUX_FLAG_TRUNCATED;
		return;
	}
	ring->was_full = event->flags & PERF_AUX_FLAG_COLLISION;
	ring->heard_up_to = fragment.end;
	ring->lost_records |= !vector_push(&ring->arena, &ring->fragments, fragment);
}

void aux_ring_keep_up(struct aux_ring *ring)
{
	uint8_t record[PERF_MAX_RECORD];
	struct task_event event;

	for (size_t size; (size = perf_ring_take(ring->records, record));) {
		if (!perf_parse_task_event(record, size, &event))
			continue;
		if (event.type == TASK_AUX)
			take_aux(ring, &event);
		else if (event.type == TASK_TRACE_ID)
			ring->trace_id = (uint8_t)event.flags;
		else if (event.type == TASK_LOST)
			ring->lost_records = true;
	}
	drop_before(ring, ring->heard_up_to);
}

void aux_ring_settle(struct aux_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->records->control->aux_head, __ATOMIC_ACQUIRE);

	aux_ring_keep_up(ring);
	ring->lost_records |= head > ring->heard_up_to + ring->records->page_size;
	drop_before(ring, head);
}

bool fragment_copy(const struct fragment *fragment, struct bytes *data)
{
	const struct aux_ring *ring = fragment->ring;
	size_t offset = (size_t)(fragment->start % ring->size);
	size_t size = (size_t)(fragment->end - fragment->start);
	size_t before_wrap = MIN(size, ring->size - offset);

	*data = (struct bytes){ malloc(size + 1), size };
	if (data->data)
		memcpy(mempcpy(data->data, ring->data + offset, before_wrap), ring->data,
		       size - before_wrap);
	return data->data;
}

void aux_ring_clear(struct aux_ring *ring)
{
	if (ring->data)
		munmap((void *)ring->data, ring->size);
	arena_clear(&ring->arena);
	*ring = (struct aux_ring){ 0 };
}
