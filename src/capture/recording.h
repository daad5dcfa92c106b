/* What the hardware gave: the trace, and the registers that say how it is encoded. */
#ifndef CAPTURE_RECORDING_H
#define CAPTURE_RECORDING_H

#include "common/file.h"
#include "common/snapshot/snapshot.h"
#include "topology/topology.h"

struct recorded_buffer {
	const struct cskit_device *sink;
	struct bytes data;
};

struct recording {
	struct arena arena;
	VECTOR(struct recorded_buffer) buffers;	  /* one for each sink that could be read */
	VECTOR(struct snapshot_source *) sources; /* one for each route */
};

static inline void recording_clear(struct recording *recording)
{
	vector_foreach(buffer, &recording->buffers)
		bytes_clear(&buffer->data);
	arena_clear(&recording->arena);
}

#endif
