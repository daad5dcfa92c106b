/* What the hardware gave: the trace, and the registers that say how it is encoded. */
#ifndef CAPTURE_RECORDING_H
#define CAPTURE_RECORDING_H

#include "capture/file_name.h"
#include "capture/stm/stm.h"
#include "common/snapshot/manifest.h"
#include "common/snapshot/snapshot.h"
#include "topology/topology.h"

/* Each segment is a line of the manifest. Past half of this limit, only a gap begins a new one. */
#define MAX_SEGMENTS 200000

struct recorded_buffer {
	const struct cskit_device *sink;
	VECTOR(struct manifest_segment) segments;
	bool ends_in_gap; /* its last segment has no trace yet */

	/* How much older trace has been written to the output, in one file or in several parts. */
	uint64_t stored;
	unsigned int parts;
	struct file_map view; /* a mapping of that one file, once it is complete */
	/* The trace that is still in memory. */
	struct bytes data;
	size_t capacity;
	uint64_t filtered_size; /* up to here, other processes have been cut out */
};

/* All zeros is empty. */
struct recording {
	struct arena arena;
	VECTOR(struct recorded_buffer) buffers;	  /* one for each sink that could be read */
	VECTOR(struct snapshot_source *) sources; /* one for each route */
	struct stm_routes stms;
	bool is_lossless;   /* so a wrap means that a sink was not drained in time */
	bool was_held;	    /* the threads were stopped for the latest drain, so it lost nothing */
	bool has_timed_out; /* a flush did, so what a sink hands over can end in mid-packet */
	uint64_t own_slices, foreign_slices; /* time slices that were kept, and cut out */
	uint64_t own_events, foreign_events; /* those of them that have an event packet */
	const char *loss; /* describes a loss of trace that no gap shows; or NULL */
	size_t segment_count;
	int latest_cpu; /* of the last segment to be added */
	struct string_list warnings;
};

static inline bool sink_writes_frames(const struct cskit_device *sink)
{
	return sink->kind != KIND_TRBE;
}

static inline uint64_t recorded_size(const struct recorded_buffer *buffer)
{
	return buffer->stored + buffer->data.size;
}

/* Returns the buffer's file if that is mapped, and else what is in memory. */
static inline struct file_map recorded_bytes(const struct recorded_buffer *buffer)
{
	return buffer->view.size
		       ? buffer->view
		       : (struct file_map){ (const uint8_t *)buffer->data.data, buffer->data.size };
}

/* False when memory runs out. */
bool recorded_append(struct recorded_buffer *buffer, const char *data, size_t size);

/* "tmc_etr0.bin", and for later parts "tmc_etr0.1.bin" and so on. */
struct file_name recorded_file_name(const struct recorded_buffer *buffer, unsigned int part);

/*
 * Appends @data and empties it. @segment says what came before it; and for a perf fragment, on
 * which CPU and until when it ran. These two return false when memory runs out.
 */
bool recording_add(struct recording *recording, const struct cskit_device *sink, struct bytes *data,
		   struct manifest_segment segment);
bool recording_add_gap(struct recording *recording, const struct cskit_device *sink,
		       enum segment_start cause, int cpu);
bool recording_has_trace(const struct recording *recording, const struct cskit_device *sink);
/* Forgets all but the first @size bytes, which must have been stored, and marks the gap. */
bool recording_cut(struct recording *recording, struct recorded_buffer *buffer, uint64_t size);

static inline bool recording_is_full(const struct recording *recording)
{
	return recording->segment_count >= MAX_SEGMENTS;
}

/* Adds a warning, unless the recording has the same one. */
#define recording_warn(recording, ...)                                                             \
	string_list_add_once(&(recording)->arena, &(recording)->warnings, __VA_ARGS__)
/* Frees the trace, and keeps the tracers' registers. */
void recording_drop_trace(struct recording *recording);
void recording_clear(struct recording *recording);

#endif
