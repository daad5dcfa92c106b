/* On nearly every SoC, a cluster's blocks lie together in memory, in the order of its CPUs. */
#ifndef DTCHECK_RULES_CPU_ORDER_H
#define DTCHECK_RULES_CPU_ORDER_H

#include "dtcheck/checker.h"

/* Reports the tracers, the CTIs and the debug blocks that break that order: one finding each. */
void check_address_order(struct checker *checker);

#endif
