#ifndef TOPOLOGY_REGISTERS_H
#define TOPOLOGY_REGISTERS_H

#include "common/snapshot/snapshot.h"
#include "topology/topology.h"

/*
 * Reads what a decoder must know of @tracer, which on the running machine touches the hardware.
 * Its configuration is stale before it is enabled, and afterwards may be lost in idle.
 */
struct snapshot_source *read_tracer_registers(struct arena *arena,
					      const struct cskit_topology *topology,
					      const struct cskit_device *tracer,
					      struct cskit_error *error);

#endif
