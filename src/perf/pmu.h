/* A PMU's folder in sysfs says where its terms go in an event's attributes. */
#ifndef PERF_PMU_H
#define PERF_PMU_H

#include <stdbool.h>

#include "perf/ring.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* Reads a file of the PMU that holds one number, such as "type" or "sinks/tmc_etr0". */
bool pmu_read_number(const char *pmu, const char *file, uint64_t *value);
/* False if the PMU has no such term, or @value does not fit it. */
bool pmu_set_term(const char *pmu, const char *term, uint64_t value,
		  union perf_attributes *attributes);

/* Takes perf's common names, such as "branches" and "page-faults", and "rNNN" for a raw event. */
bool perf_event_by_name(const char *name, struct perf_event_attr *attr);

#endif
