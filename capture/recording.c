#include "capture/recording.h"

#include "common/text.h"

struct file_name recorded_file_name(const struct recorded_buffer *buffer, unsigned int part)
{
	return buffer_file_name(buffer->sink->probed->name, part);
}

static struct recorded_buffer *buffer_of(struct recording *recording,
					 const struct cskit_device *sink)
{
	vector_foreach(buffer, &recording->buffers) {
		if (buffer->sink == sink)
			return buffer;
	}
	if (!vector_push(&recording->arena, &recording->buffers,
			 (struct recorded_buffer){ .sink = sink }))
		return NULL;
	return vector_last(&recording->buffers);
}

bool recorded_append(struct recorded_buffer *buffer, const char *data, size_t size)
{
	if (buffer->capacity - buffer->data.size < size) {
		size_t capacity = buffer->data.size + MAX(size, buffer->data.size / 4);
		char *larger = realloc(buffer->data.data, capacity);

		if (!larger)
			return false;
		buffer->data.data = larger;
		buffer->capacity = capacity;
	}
	memcpy(buffer->data.data + buffer->data.size, data, size);
	buffer->data.size += size;
	return true;
}

static bool begin_segment(struct recording *recording, struct recorded_buffer *buffer,
			  struct manifest_segment segment)
{
	segment.offset = recorded_size(buffer);
	recording->segment_count++;
	buffer->ends_in_gap = false;
	return vector_push(&recording->arena, &buffer->segments, segment);
}

/*
 * A segment cannot be empty, so a gap starts with a marker. In frames that is the kernel's own
 * coresight_barrier_pkt, which tools that do not read the manifest also understand.
 */
static bool begin_gap(struct recording *recording, struct recorded_buffer *buffer,
		      struct manifest_segment segment)
{
	static const char ignore = ETE_IGNORE_PACKET;
	struct manifest_segment *last = buffer->ends_in_gap ? vector_last(&buffer->segments) : NULL;

	/* Merge two adjacent gaps if either is only a drain. */
	if (buffer->ends_in_gap && last->start == SEGMENT_DRAINED) {
		segment.offset = last->offset;
		*last = segment;
		return true;
	}
	if (buffer->ends_in_gap && (segment.start == SEGMENT_DRAINED ||
				    (segment.start == last->start && segment.cpu == last->cpu)))
		return true;
	buffer->ends_in_gap = begin_segment(recording, buffer, segment) &&
			      (sink_writes_frames(buffer->sink)
				       ? recorded_append(buffer, WRAP_BARRIER, FRAME_SIZE)
				       : recorded_append(buffer, &ignore, 1));
	return buffer->ends_in_gap;
}

bool recording_add_gap(struct recording *recording, const struct cskit_device *sink,
		       enum segment_start cause, int cpu)
{
	struct recorded_buffer *buffer = buffer_of(recording, sink);
	struct manifest_segment gap = { .start = cause, .cpu = cpu };

	if (buffer && buffer->segments.count)
		gap.until = vector_last(&buffer->segments)->until;
	return buffer && begin_gap(recording, buffer, gap);
}

/* Without timestamps, the order of perf's fragments is all that relates one CPU to another. */
static bool needs_own_segment(struct recording *recording, const struct recorded_buffer *buffer,
			      const struct manifest_segment *segment)
{
	if (!buffer->segments.count)
		return true;
	if (buffer->ends_in_gap || (segment->thread == vector_last(&buffer->segments)->thread &&
				    (!segment->until || segment->cpu == recording->latest_cpu)))
		return false;
	if (recording->segment_count < MAX_SEGMENTS / 2)
		return true;
	recording_warn(
		recording,
		"the order in which the CPUs ran is recorded only for the first part of this "
		"trace; --timestamps records all of it");
	return false;
}

static bool take_data(struct recorded_buffer *buffer, struct bytes *data, size_t skipped)
{
	/*
	 * Take over the data without a copy, if the buffer is empty or holds only the same barrier.
	 */
	if (buffer->data.size != skipped)
		return recorded_append(buffer, data->data + skipped, data->size - skipped);
	bytes_clear(&buffer->data);
	buffer->capacity = data->size;
	buffer->data = (struct bytes){ TAKE(data->data), data->size };
	return true;
}

bool recording_add(struct recording *recording, const struct cskit_device *sink, struct bytes *data,
		   struct manifest_segment segment)
{
	struct recorded_buffer *buffer = buffer_of(recording, sink);
	AUTO_CLEAR(bytes) taken = { TAKE(data->data), data->size };
	bool has_barrier = sink_writes_frames(sink) && taken.size >= FRAME_SIZE &&
			   memcmp(taken.data, WRAP_BARRIER, FRAME_SIZE) == 0;
	struct manifest_segment *last;

	data->size = 0;
	if (!buffer)
		return false;
	/* The program may have ended during a drain, so mark the gap even if no trace follows. */
	if (!taken.size)
		return segment.start == SEGMENT_FRESH ||
		       (segment.start == SEGMENT_DRAINED && !recorded_size(buffer)) ||
		       recording_add_gap(recording, sink, segment.start, segment.cpu);
	if (recording->has_timed_out && segment.start == SEGMENT_FRESH && recorded_size(buffer) &&
	    !recording_is_full(recording))
		segment.start = SEGMENT_DRAINED;
	if (has_barrier)
		segment.start = recording->is_lossless ? SEGMENT_FELL_BEHIND : SEGMENT_WRAPPED;
	if (segment.start != SEGMENT_FRESH ? !begin_gap(recording, buffer, segment)
					   : needs_own_segment(recording, buffer, &segment) &&
						     !begin_segment(recording, buffer, segment))
		return false;
	last = vector_last(&buffer->segments);
	last->until = segment.until;
	last->thread = buffer->ends_in_gap || last->thread == segment.thread ? segment.thread : 0;
	recording->latest_cpu = segment.cpu;
	buffer->ends_in_gap = false;
	return take_data(buffer, &taken, has_barrier ? FRAME_SIZE : 0);
}

bool recording_has_trace(const struct recording *recording, const struct cskit_device *sink)
{
	vector_foreach(buffer, &recording->buffers) {
		if (buffer->sink == sink)
			return recorded_size(buffer) > 0;
	}
	return false;
}

bool recording_cut(struct recording *recording, struct recorded_buffer *buffer, uint64_t size)
{
	while (buffer->segments.count && vector_last(&buffer->segments)->offset >= size)
		buffer->segments.count--;
	buffer->stored = size;
	buffer->data.size = 0;
	buffer->ends_in_gap = false;
	return recording_add_gap(recording, buffer->sink, SEGMENT_DISK_FULL, 0);
}

void recording_drop_trace(struct recording *recording)
{
	vector_foreach(buffer, &recording->buffers) {
		bytes_clear(&buffer->data);
		file_map_clear(&buffer->view);
	}
	recording->buffers.count = recording->warnings.count = recording->segment_count = 0;
	recording->own_slices = recording->foreign_slices = 0;
	recording->own_events = recording->foreign_events = 0;
	recording->loss = NULL;
	recording->has_timed_out = false;
}

void recording_clear(struct recording *recording)
{
	recording_drop_trace(recording);
	arena_clear(&recording->arena);
	*recording = (struct recording){ 0 };
}
