#include "capture/recording.h"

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

static bool append(struct recorded_buffer *buffer, const char *data, size_t size)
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
			  enum segment_start start, bool needs_barrier)
{
	if (buffer->ends_in_gap)
		buffer->data.size = (size_t)buffer->segments.items[--buffer->segments.count].offset;
	buffer->ends_in_gap = false;
	return vector_push(&recording->arena, &buffer->segments,
			   (struct manifest_segment){ buffer->data.size, start }) &&
	       (!needs_barrier || append(buffer, WRAP_BARRIER, FRAME_SIZE));
}

/* The program may have ended during the drain, so its gap is marked even if nothing follows. */
static bool add_nothing(struct recording *recording, struct recorded_buffer *buffer,
			enum segment_start start)
{
	if (start != SEGMENT_DRAINED || !buffer->data.size || !sink_writes_frames(buffer->sink))
		return true;
	buffer->ends_in_gap = begin_segment(recording, buffer, start, true);
	return buffer->ends_in_gap;
}

bool recording_add(struct recording *recording, const struct cskit_device *sink, struct bytes *data,
		   enum segment_start start)
{
	struct recorded_buffer *buffer = buffer_of(recording, sink);
	AUTO_CLEAR(bytes) taken = { TAKE(data->data), data->size };
	bool has_barrier = sink_writes_frames(sink) && taken.size >= FRAME_SIZE &&
			   memcmp(taken.data, WRAP_BARRIER, FRAME_SIZE) == 0;

	data->size = 0;
	if (!buffer || !taken.size)
		return buffer && add_nothing(recording, buffer, start);
	/* The kernel's own barrier serves whatever reads the bytes without the manifest. */
	if (!begin_segment(recording, buffer, has_barrier ? SEGMENT_WRAPPED : start,
			   start != SEGMENT_FRESH && !has_barrier && sink_writes_frames(sink)))
		return false;
	if (buffer->data.size)
		return append(buffer, taken.data, taken.size);
	buffer->capacity = taken.size;
	buffer->data = (struct bytes){ TAKE(taken.data), taken.size };
	return true;
}

uint64_t recording_size(const struct recording *recording)
{
	uint64_t size = 0;

	vector_foreach(buffer, &recording->buffers)
		size += buffer->data.size;
	return size;
}

void recording_drop_trace(struct recording *recording)
{
	vector_foreach(buffer, &recording->buffers)
		bytes_clear(&buffer->data);
	recording->buffers.count = recording->warnings.count = 0;
}

void recording_clear(struct recording *recording)
{
	recording_drop_trace(recording);
	arena_clear(&recording->arena);
	*recording = (struct recording){ 0 };
}
