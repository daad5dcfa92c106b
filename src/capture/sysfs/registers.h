#ifndef CAPTURE_SYSFS_REGISTERS_H
#define CAPTURE_SYSFS_REGISTERS_H

#include "common/snapshot/snapshot.h"
#include "topology/topology.h"

/*
 * Reads what a decoder must know of @tracer. It has to be enabled: before that its configuration
 * is stale, and afterwards it may be lost in idle.
 */
struct snapshot_source *read_tracer_registers(struct arena *arena,
					      const struct cskit_device *tracer,
					      struct cskit_error *error);

#endif
