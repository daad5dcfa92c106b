#include "dtcheck/rules/cpu_claims.h"

#include "dtcheck/traits.h"

enum family {
	FAMILY_NONE,
	FAMILY_TRACER,
	FAMILY_CTI,
	FAMILY_DEBUG,
	FAMILY_COUNT
};

struct neighbours {
	const struct cskit_device *before, *after; /* of the same family, in tree order */
};

struct cpu_claims {
	const struct cskit_topology *topology;
	const struct cskit_device *(*holders)[FAMILY_COUNT]; /* by CPU */
	struct neighbours *neighbours;			     /* by device */
};

static enum family family_of(const struct cskit_device *device)
{
	if (device_is_tracer(device))
		return FAMILY_TRACER;
	if (device->kind == KIND_CTI &&
	    (device->described->cpu ||
	     dt_is_compatible(device->described->node, "arm,coresight-cti-v8-arch")))
		return FAMILY_CTI;
	return device->kind == KIND_CPU_DEBUG ? FAMILY_DEBUG : FAMILY_NONE;
}

const struct cpu_claims *cpu_claims_new(struct checker *checker)
{
	const struct cskit_topology *topology = checker->topology;
	struct cpu_claims *claims = checker_alloc(checker, 1, sizeof(*claims));
	const struct cskit_device *latest[FAMILY_COUNT] = { 0 };

	if (!claims)
		return NULL;
	claims->topology = topology;
	claims->holders = checker_alloc(checker, topology->cpus.count, sizeof(*claims->holders));
	claims->neighbours =
		checker_alloc(checker, topology->devices.count, sizeof(*claims->neighbours));
	if (!claims->holders || !claims->neighbours)
		return NULL;
	vector_foreach_item(device, &topology->devices) {
		enum family family =
			is_subject_to_rules(topology, device) ? family_of(device) : FAMILY_NONE;
		const struct cpu *cpu = family ? device->described->cpu : NULL;

		if (!family)
			continue;
		if (cpu && device_is_enabled(device) && !claims->holders[cpu->index][family])
			claims->holders[cpu->index][family] = device;
		claims->neighbours[device->index].before = latest[family];
		if (latest[family])
			claims->neighbours[latest[family]->index].after = device;
		latest[family] = device;
	}
	return claims;
}

const struct cskit_device *cpu_claims_holder(const struct cpu_claims *claims,
					     const struct cskit_device *device,
					     const struct cpu *cpu)
{
	return claims->holders[cpu->index][family_of(device)];
}

bool cpu_claims_is_first(const struct cpu_claims *claims, const struct cskit_device *device)
{
	return !claims->neighbours[device->index].before;
}

static const struct cpu *free_cpu_at(const struct cpu_claims *claims,
				     const struct cskit_device *device, size_t index)
{
	const struct cpu *cpu =
		index < claims->topology->cpus.count ? claims->topology->cpus.items[index] : NULL;

	return cpu && cpu->path && !cpu_claims_holder(claims, device, cpu) ? cpu : NULL;
}

const struct cpu *cpu_claims_guess(const struct cpu_claims *claims,
				   const struct cskit_device *device)
{
	const struct neighbours *neighbours = &claims->neighbours[device->index];
	const struct cpu *before = neighbours->before ? neighbours->before->described->cpu : NULL;
	const struct cpu *after = neighbours->after ? neighbours->after->described->cpu : NULL;

	if (!family_of(device) || !device_is_enabled(device))
		return NULL;
	if (before)
		return free_cpu_at(claims, device, before->index + 1);
	if (after)
		return free_cpu_at(claims, device, after->index - 1);
	return neighbours->before ? NULL : free_cpu_at(claims, device, 0);
}
