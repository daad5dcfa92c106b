#include "capture/affinity.h"

#include <sched.h>

#include "common/error.h"

#define SETS (MAX_CPUS / CPU_SETSIZE)

int affinity_get(struct cpu_mask *cpus)
{
	cpu_set_t sets[SETS];

	*cpus = (struct cpu_mask){ 0 };
	if (sched_getaffinity(0, sizeof(sets), sets) < 0)
		return negative_errno();
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (CPU_ISSET_S((size_t)cpu, sizeof(sets), sets))
			cpu_mask_add(cpus, cpu);
	}
	return 0;
}

int affinity_avoid(const struct cpu_mask *allowed, const struct cpu_mask *busy)
{
	cpu_set_t sets[SETS] = { 0 };

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpu_mask_has(allowed, cpu) && !cpu_mask_has(busy, cpu))
			CPU_SET_S((size_t)cpu, sizeof(sets), sets);
	}
	return sched_setaffinity(0, sizeof(sets), sets) < 0 ? negative_errno() : 0;
}

int affinity_set(const struct cpu_mask *cpus)
{
	return affinity_avoid(cpus, &(struct cpu_mask){ 0 });
}
