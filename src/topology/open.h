/* From whatever a user calls a board to its graph. */
#ifndef TOPOLOGY_OPEN_H
#define TOPOLOGY_OPEN_H

#include "topology/topology.h"

/* Takes @blob, even on failure. */
struct cskit_topology *topology_from_dtb(const char *source, struct bytes *blob,
					 struct cskit_error *error);

/* Fails, saying what to try, unless some device of the running machine has probed. */
int topology_require_probed(const struct cskit_topology *topology, struct cskit_error *error);

#endif
