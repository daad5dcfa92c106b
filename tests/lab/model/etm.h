/* The registers of a Cortex-A53's ETMv4, which configure a tracer and put its output on the bus. */
#ifndef MODEL_ETM_H
#define MODEL_ETM_H

#include "component.h"
#include "tracer.h"

/* @component must be of etm_type. */
struct tracer *etm_tracer(struct component *component);

/* A healthy ETM is not affected by either. */
void etm_cpu_idled(struct component *component, uint64_t milliseconds);
void etm_cpu_restarted(struct component *component);

#endif
