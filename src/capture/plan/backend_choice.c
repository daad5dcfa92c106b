#include "capture/plan/backend_choice.h"

static bool has_tracer_of(const struct routing *routing, enum device_kind kind)
{
	vector_foreach(route, &routing->routes) {
		if (route->tracer->kind == kind)
			return true;
	}
	return false;
}

const char *why_only_perf(const struct cskit_topology *topology,
			  const struct capture_request *request, bool in_pid_namespace)
{
	struct routing by_sysfs = { 0 }, by_perf = { .through_perf = true };
	AUTO_CLEAR(arena) arena = { 0 };
	struct cskit_error ignored;

	if (routing_choose(&arena, topology, request, &by_perf, &ignored) < 0 ||
	    by_perf.routes.items[0].tracer->variant == VARIANT_ETM3)
		return NULL;
	if (routing_choose(&arena, topology, request, &by_sysfs, &ignored) < 0 ||
	    by_sysfs.routes.count < by_perf.routes.count)
		return "a TRBE cannot be used through sysfs";
	if (!request_follows_process(request) || request->strobe.text)
		return NULL;
	if (in_pid_namespace)
		return "in a PID namespace, only the kernel can follow a process";
	/* An ETE always takes its VMID from the register in which a VHE kernel keeps the thread. */
	return topology->kernel_at_el2 && has_tracer_of(&by_sysfs, KIND_ETM)
		       ? "on a VHE kernel, sysfs cannot have an ETMv4 tell processes apart"
		       : NULL;
}
