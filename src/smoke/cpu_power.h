/* A CPU's idle states and hotplug, through sysfs. */
#ifndef SMOKE_CPU_POWER_H
#define SMOKE_CPU_POWER_H

#include <stdbool.h>
#include <stdint.h>

/* Returns 0 or a negative errno. */
int cpu_set_online(int cpu, bool online);
/* How often it has entered a state deeper than the first; -1 if it has none. */
int64_t cpu_deep_idle_count(int cpu);

#endif
