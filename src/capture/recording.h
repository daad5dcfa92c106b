/* What the hardware gave: the trace, and the registers that say how it is encoded. */
#ifndef CAPTURE_RECORDING_H
#define CAPTURE_RECORDING_H

#include "common/snapshot/manifest.h"
#include "common/snapshot/snapshot.h"
#include "topology/topology.h"

struct recorded_buffer {
	const struct cskit_device *sink;
	struct bytes data;
	size_t capacity;
	VECTOR(struct manifest_segment) segments;
	bool ends_in_gap; /* its last segment is empty, and gives way to the next */
};

/* All zeros is empty. */
struct recording {
	struct arena arena;
	VECTOR(struct recorded_buffer) buffers;	  /* one for each sink that could be read */
	VECTOR(struct snapshot_source *) sources; /* one for each route */
	struct string_list warnings;
};

static inline bool sink_writes_frames(const struct cskit_device *sink)
{
	return sink->kind != KIND_TRBE;
}

/* Appends a segment, which may be empty, and empties @data. False when memory runs out. */
bool recording_add(struct recording *recording, const struct cskit_device *sink, struct bytes *data,
		   enum segment_start start);
/* Repeats are dropped. */
#define recording_warn(recording, ...)                                                             \
	string_list_add_once(&(recording)->arena, &(recording)->warnings, __VA_ARGS__)
uint64_t recording_size(const struct recording *recording);
/* Keeps only the registers. */
void recording_drop_trace(struct recording *recording);
void recording_clear(struct recording *recording);

#endif
