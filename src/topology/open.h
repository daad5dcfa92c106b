/* From whatever a user calls a board to its graph. */
#ifndef TOPOLOGY_OPEN_H
#define TOPOLOGY_OPEN_H

#include "topology/topology.h"
#include "topology/tree/load.h"

/* All zeros is the default. */
struct board_options {
	struct tree_options tree;
	uint32_t linux_version; /* overrides the board's own */

	bool registers; /* mgmt/ and trcidr/ may be read, even where that could touch hardware */

	/* For the running machine. */
	bool may_be_empty; /* having no CoreSight at all is not a failure */
	bool through_dump; /* read a dump of it, which also holds the kernel's log */
};

/* cskit_topology_open(), with options. */
struct cskit_topology *topology_open(const char *path, const struct board_options *options,
				     struct cskit_error *error);

/* Fails, saying what to try, unless some device of the running machine has probed. */
int topology_require_probed(const struct cskit_topology *topology, struct cskit_error *error);

#endif
