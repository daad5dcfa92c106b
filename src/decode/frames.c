#include "decode/frames.h"

#include "common/snapshot/snapshot.h"

#define FRAME_SYNC "\xff\xff\xff\x7f"
#define FRAME_SYNC_SIZE 4
#define HALF_SYNC "\xff\x7f"

/* A DSTREAM ends each block with eight bytes of its own. */
#define DSTREAM_BLOCK 512
#define DSTREAM_PAYLOAD 504

struct frame_bytes {
	size_t count;
	uint8_t value[FRAME_SIZE], owner[FRAME_SIZE];
};

static void add_byte(struct frame_bytes *bytes, uint8_t owner, unsigned int value)
{
	bytes->owner[bytes->count] = owner;
	bytes->value[bytes->count++] = (uint8_t)value;
}

/*
 * An even byte is a new ID if its bit 0 is set, and data otherwise. The last byte has a flag for
 * each: the data's real bit 0, or that the ID takes over only after the next byte.
 */
static void split_frame(const uint8_t *frame, uint8_t *current_id, struct frame_bytes *bytes)
{
	unsigned int flags = frame[FRAME_SIZE - 1];

	bytes->count = 0;
	for (size_t i = 0; i < FRAME_SIZE; i += 2, flags >>= 1) {
		uint8_t previous_id = *current_id;

		if (frame[i] & 1)
			*current_id = frame[i] >> 1;
		else
			add_byte(bytes, *current_id, frame[i] | (flags & 1));
		if (i + 2 < FRAME_SIZE)
			add_byte(bytes, flags & 1 ? previous_id : *current_id, frame[i + 1]);
	}
}

bool frames_start_with_barrier(struct file_map data)
{
	return data.size >= FRAME_SIZE && memcmp(data.data, WRAP_BARRIER, FRAME_SIZE) == 0;
}

enum step {
	STEP_FRAME,
	STEP_BARRIER,
	STEP_END
};

/* Moves on to the next frame or barrier, but not past it. */
static enum step look_ahead(struct source_stream *stream)
{
	struct file_map data = stream->buffer->data;

	for (; data.size - stream->position >= FRAME_SIZE; stream->position += FRAME_SYNC_SIZE) {
		const uint8_t *at = data.data + stream->position;

		if (memcmp(at, FRAME_SYNC, FRAME_SYNC_SIZE) != 0)
			return STEP_FRAME;
		if (memcmp(at, WRAP_BARRIER, FRAME_SIZE) == 0)
			return STEP_BARRIER;
	}
	return STEP_END;
}

static void take_step(struct source_stream *stream, enum step step, struct frame_bytes *bytes)
{
	bytes->count = 0;
	if (step == STEP_BARRIER)
		stream->current_id = 0;
	else
		split_frame(stream->buffer->data.data + stream->position, &stream->current_id,
			    bytes);
	stream->position += FRAME_SIZE;
}

static bool next_bare_piece(struct source_stream *stream, struct stream_piece *piece)
{
	struct file_map data = stream->buffer->data;

	piece->size = MIN(data.size - stream->position, sizeof(piece->data));
	if (piece->size)
		memcpy(piece->data, data.data + stream->position, piece->size);
	stream->position += piece->size;
	return piece->size;
}

bool stream_next(struct source_stream *stream, struct stream_piece *piece)
{
	piece->follows_barrier = false;
	piece->size = 0;
	if (!stream->buffer->framed)
		return next_bare_piece(stream, piece);

	while (piece->size + FRAME_SIZE <= sizeof(piece->data)) {
		enum step step = look_ahead(stream);
		struct frame_bytes bytes;

		if (step == STEP_END || (step == STEP_BARRIER && piece->size))
			break;
		piece->follows_barrier |= step == STEP_BARRIER;
		take_step(stream, step, &bytes);
		for (size_t i = 0; i < bytes.count; i++) {
			if (bytes.owner[i] == stream->trace_id)
				piece->data[piece->size++] = bytes.value[i];
		}
	}
	return piece->size || piece->follows_barrier;
}

void frames_count_bytes(const struct trace_buffer *buffer, uint64_t bytes[TRACE_ID_COUNT])
{
	struct source_stream stream = { .buffer = buffer };

	for (enum step step; (step = look_ahead(&stream)) != STEP_END;) {
		struct frame_bytes frame;

		take_step(&stream, step, &frame);
		for (size_t i = 0; i < frame.count; i++)
			bytes[frame.owner[i]]++;
	}
}

size_t frames_from_dstream(struct file_map recording, uint8_t *frames)
{
	size_t size = 0, kept = 0;
	const uint8_t *first_sync;

	for (size_t at = 0; at < recording.size; at += DSTREAM_BLOCK) {
		size_t length = MIN(recording.size - at, DSTREAM_PAYLOAD);

		memcpy(frames + size, recording.data + at, length);
		size += length;
	}

	/* Only a sync word shows where frames begin. Half of one can pad a frame anywhere. */
	first_sync = memmem(frames, size, FRAME_SYNC, FRAME_SYNC_SIZE);
	for (size_t at = first_sync ? (size_t)(first_sync - frames) : size; at + 2 <= size;
	     at += 2) {
		if (size - at >= FRAME_SYNC_SIZE &&
		    !memcmp(frames + at, FRAME_SYNC, FRAME_SYNC_SIZE)) {
			kept -= kept % FRAME_SIZE;
			at += 2;
		} else if (memcmp(frames + at, HALF_SYNC, 2) != 0) {
			memmove(frames + kept, frames + at, 2);
			kept += 2;
		}
	}
	return kept - kept % FRAME_SIZE;
}
