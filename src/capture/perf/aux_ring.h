/* One CPU's trace under perf: a ring that overwrites itself, and where each fragment of it is. */
#ifndef CAPTURE_PERF_AUX_RING_H
#define CAPTURE_PERF_AUX_RING_H

#include "capture/recording.h"
#include "perf/ring.h"

/* What a sink handed over when it last stopped. It is decoded apart from the others. */
struct fragment {
	const struct aux_ring *ring;
	uint64_t time, start, end; /* the last two count every byte that the ring has had */
	bool follows_loss;
};

struct aux_ring {
	struct arena arena;
	struct perf_ring *records;
	const uint8_t *data;
	size_t size;
	VECTOR(struct fragment) fragments; /* that have been heard of, and not yet taken */
	uint64_t heard_up_to;
	uint8_t trace_id; /* 0 unless the kernel has said */
	bool was_full;	  /* a TRBE stopped at the end of the newest fragment, so it lost what came
			     next */
	bool failed_to_start, lost_records;
};

/* Returns 0 or a negative errno. */
int aux_ring_map(struct aux_ring *ring, struct perf_ring *records, size_t size);
void aux_ring_keep_up(struct aux_ring *ring);
/* Trace must not be arriving. The first of them is cut to what has not been overwritten. */
void aux_ring_settle(struct aux_ring *ring);
/* False when memory runs out. */
bool fragment_copy(const struct fragment *fragment, struct bytes *data);
void aux_ring_clear(struct aux_ring *ring);

#endif
