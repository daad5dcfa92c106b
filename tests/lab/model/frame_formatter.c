#include "frame_formatter.h"

#include <stdbool.h>
#include <string.h>

#define PADDING_ID 0x00
#define NO_ID 0xff
#define IS_ID 0x01u /* in an even byte of a frame */

/* A reader that starts after a wrap can use nothing until it has seen an ID. */
#define FRAMES_BETWEEN_REPEATED_IDS 8

void frame_formatter_init(struct frame_formatter *formatter, frame_consumer *consume, void *context)
{
	*formatter = (struct frame_formatter){ .consume = consume, .context = context };
}

static uint8_t change_id(struct frame_formatter *formatter, uint8_t trace_id)
{
	formatter->current_id = trace_id;
	return (uint8_t)(trace_id << 1 | IS_ID);
}

/*
 * Odd bytes are always data. An even byte is an ID or data, and has one bit in the frame's last
 * byte: for data its lowest bit, and for an ID whether the byte after it is still the old ID's.
 */
static void send_frame(struct frame_formatter *formatter)
{
	const struct tagged_byte *next = formatter->queue;
	uint8_t frame[FRAME_SIZE] = { 0 };

	if (formatter->frame_count++ % FRAMES_BETWEEN_REPEATED_IDS == 0)
		formatter->current_id = NO_ID;
	for (size_t even = 0; even < FRAME_PAYLOAD_SIZE; even += 2) {
		bool has_odd_byte = even + 1 < FRAME_PAYLOAD_SIZE;
		unsigned int auxiliary_bit = 0;

		if (next[0].trace_id != formatter->current_id) {
			frame[even] = change_id(formatter, next[0].trace_id);
		} else if (has_odd_byte && next[1].trace_id != formatter->current_id) {
			frame[even] = change_id(formatter, next[1].trace_id);
			auxiliary_bit = 1;
		} else {
			frame[even] = (uint8_t)(next->value & ~IS_ID);
			auxiliary_bit = next->value & IS_ID;
			next++;
		}
		if (has_odd_byte)
			frame[even + 1] = (next++)->value;
		frame[FRAME_PAYLOAD_SIZE] |= (uint8_t)(auxiliary_bit << even / 2);
	}
	formatter->queued -= (size_t)(next - formatter->queue);
	memmove(formatter->queue, next, formatter->queued * sizeof(*next));
	formatter->consume(formatter->context, frame);
}

static void enqueue(struct frame_formatter *formatter, uint8_t trace_id, uint8_t value)
{
	formatter->queue[formatter->queued++] = (struct tagged_byte){ trace_id, value };
	if (formatter->queued == FRAME_PAYLOAD_SIZE)
		send_frame(formatter);
}

void frame_formatter_add(struct frame_formatter *formatter, uint8_t trace_id, const uint8_t *bytes,
			 size_t length)
{
	for (size_t i = 0; i < length; i++)
		enqueue(formatter, trace_id, bytes[i]);
}

static bool holds_trace(const struct frame_formatter *formatter)
{
	for (size_t i = 0; i < formatter->queued; i++) {
		if (formatter->queue[i].trace_id != PADDING_ID)
			return true;
	}
	return false;
}

void frame_formatter_flush(struct frame_formatter *formatter)
{
	while (holds_trace(formatter))
		enqueue(formatter, PADDING_ID, 0);
	formatter->queued = 0;
}
