/* Interleaves the bytes of several trace sources in 16-byte CoreSight frames. */
#ifndef MODEL_FRAME_FORMATTER_H
#define MODEL_FRAME_FORMATTER_H

#include <stddef.h>
#include <stdint.h>

#define FRAME_SIZE 16u
#define FRAME_PAYLOAD_SIZE 15u

typedef void frame_consumer(void *context, const uint8_t frame[FRAME_SIZE]);

struct tagged_byte {
	uint8_t trace_id;
	uint8_t value;
};

struct frame_formatter {
	frame_consumer *consume;
	void *context;
	struct tagged_byte queue[FRAME_PAYLOAD_SIZE];
	size_t queued;
	uint8_t current_id;
	unsigned int frame_count;
};

void frame_formatter_init(struct frame_formatter *formatter, frame_consumer *consume,
			  void *context);
void frame_formatter_add(struct frame_formatter *formatter, uint8_t trace_id, const uint8_t *bytes,
			 size_t length);

/* Sends out every queued byte, padding the last frame. */
void frame_formatter_flush(struct frame_formatter *formatter);

#endif
