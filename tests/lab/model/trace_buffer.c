#include "trace_buffer.h"

#include <stdlib.h>
#include <string.h>

void trace_buffer_store(void *context, const uint8_t frame[FRAME_SIZE])
{
	struct trace_buffer *buffer = context;

	memcpy(buffer->memory + buffer->write_offset, frame, FRAME_SIZE);
	buffer->write_offset = (buffer->write_offset + FRAME_SIZE) % buffer->size;
	if (buffer->write_offset == 0)
		buffer->wrapped = true;
	if (buffer->wrapped) {
		buffer->read_offset = buffer->write_offset;
		buffer->unread = buffer->size;
	} else {
		buffer->unread += FRAME_SIZE;
	}
}

void trace_buffer_append(struct trace_buffer *to, const struct trace_buffer *from)
{
	for (uint32_t done = 0; done < from->unread; done += FRAME_SIZE)
		trace_buffer_store(to, from->memory + (from->read_offset + done) % from->size);
}

void trace_buffer_copy(struct trace_buffer *copy, const struct trace_buffer *original)
{
	free(copy->memory);
	*copy = (struct trace_buffer){ .memory = malloc(original->unread),
				       .size = original->unread };
	if (!copy->memory)
		abort();
	trace_buffer_append(copy, original);
}
