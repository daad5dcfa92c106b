/* The graph of a running machine, from one line of text. */
#ifndef SUPPORT_SKETCH_H
#define SUPPORT_SKETCH_H

#include "topology/topology.h"

/*
 * @text is chains of sysfs names, such as "etm0>funnel0>tmc_etr0 etm1>funnel0". A tracer's number
 * is its CPU, and "ptmN" is an ETMv3. At its first mention, a name may end in "*" for a device
 * that is enabled, or in "?" for one that has not probed.
 */
struct cskit_topology *topology_from_sketch(const char *text);

#endif
