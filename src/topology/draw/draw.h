/* The graph, written out for people and for programs. */
#ifndef TOPOLOGY_DRAW_DRAW_H
#define TOPOLOGY_DRAW_DRAW_H

#include <stdio.h>

#include "topology/topology.h"

/* One tree for each final sink, with whatever feeds a device indented below it. */
int draw_text(const struct cskit_topology *topology, FILE *out, struct cskit_error *error);
int draw_json(const struct cskit_topology *topology, FILE *out, struct cskit_error *error);

#endif
