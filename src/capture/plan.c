#include "capture/plan.h"

#include <inttypes.h>

#include "common/number.h"
#include "common/text.h"
#include "topology/device.h"

/* Bits of an ETMv4's or ETE's "mode". */
#define MODE_CONTEXT_ID BIT(6)
#define MODE_VMID BIT(7)
#define MODE_TIMESTAMPS BIT(11)
#define MODE_STARTED BIT(27) /* without it, the tracer waits for a start address */
#define MODE_EXCLUDE_KERNEL BIT(30)

#define ALL_LEVELS 0xf
#define EL1_AND_EL2 0x6

/* As powers of two. After a wrap, all is lost up to the next sync point. */
#define SYNC_PERIOD_IN_RAM 12
#define SYNC_PERIOD_ON_CHIP 10

/* The driver takes whole pages, and keeps only 32 bits of the size. */
#define BUFFER_SIZE_UNIT (4 * KIB)
#define MAX_BUFFER_SIZE ((uint64_t)2048 * MIB)

struct planner {
	struct plan *plan;
	bool out_of_memory;
};

static void save(struct planner *planner, const struct cskit_device *device, const char *attribute)
{
	struct setting setting = { .device = device, .attribute = attribute };

	if (!vector_push(&planner->plan->arena, &planner->plan->saved, setting))
		planner->out_of_memory = true;
}

static void add_step(struct planner *planner, struct setting step)
{
	if (!vector_push(&planner->plan->arena, &planner->plan->steps, step))
		planner->out_of_memory = true;
}

/* The drivers read a number as hex and a flag as decimal, whatever they look like. */
static struct setting number(const struct cskit_device *device, const char *attribute,
			     uint64_t value)
{
	struct setting setting = { .device = device, .attribute = attribute };

	text_format(setting.value, sizeof(setting.value), "0x%" PRIx64, value);
	return setting;
}

static struct setting flag(const struct cskit_device *device, const char *attribute, bool value)
{
	return (struct setting){ device, attribute, .value = { value ? '1' : '0' } };
}

static struct setting optional(struct setting setting)
{
	setting.optional = true;
	return setting;
}

static void plan_tracer(struct planner *planner, const struct route *route, bool kernel_at_el2)
{
	static const char *const lost_by_reset[] = { "mode", "syncfreq", "ns_exlevel_vinst",
						     "s_exlevel_vinst" };
	const struct cskit_device *tracer = route->tracer;
	uint32_t mode = MODE_STARTED | MODE_EXCLUDE_KERNEL | MODE_TIMESTAMPS | MODE_CONTEXT_ID |
			(kernel_at_el2 ? MODE_VMID : 0);
	bool in_ram = route->sink->variant == VARIANT_ETR;

	array_foreach(attribute, lost_by_reset)
		save(planner, tracer, *attribute);
	add_step(planner, flag(tracer, "reset", true));
	add_step(planner, number(tracer, "mode", mode));
	add_step(planner, optional(number(tracer, "syncfreq",
					  in_ram ? SYNC_PERIOD_IN_RAM : SYNC_PERIOD_ON_CHIP)));
	add_step(planner, number(tracer, "ns_exlevel_vinst", EL1_AND_EL2));
	add_step(planner, number(tracer, "s_exlevel_vinst", ALL_LEVELS));
}

static void plan_sinks(struct planner *planner, const struct cskit_topology *topology,
		       uint64_t buffer_size)
{
	const struct routing *routing = &planner->plan->routing;

	/* A flag that was left set would take the trace without a word. */
	vector_foreach_item(device, &topology->devices) {
		if (!device->probed || !device->probed->active ||
		    routing_uses_sink(routing, device))
			continue;
		save(planner, device, "enable_sink");
		add_step(planner, flag(device, "enable_sink", false));
	}
	vector_foreach_item(sink, &routing->sinks) {
		if (buffer_size) {
			save(planner, sink, "buffer_size");
			add_step(planner, number(sink, "buffer_size", buffer_size));
		}
		save(planner, sink, "enable_sink");
		add_step(planner, flag(sink, "enable_sink", true));
	}
}

static int require_idle(const struct cskit_topology *topology, struct cskit_error *error)
{
	vector_foreach_item(device, &topology->devices) {
		if (!device->probed || !device->probed->active ||
		    device->probed->role != ROLE_SOURCE)
			continue;
		error_set(error, -EBUSY, NULL, "%s is already tracing", device->probed->name);
		return error_suggest(error, "if nobody needs that trace: echo 0 >%s/enable_source",
				     device->probed->path);
	}
	return 0;
}

static int check_buffer_size(const struct routing *routing, uint64_t size,
			     struct cskit_error *error)
{
	if (size % BUFFER_SIZE_UNIT || size > MAX_BUFFER_SIZE)
		return error_set(error, -EINVAL, "give a multiple of 4K, up to 2G",
				 "a buffer cannot be %s", format_size(size).text);
	vector_foreach_item(sink, &routing->sinks) {
		if (size && sink->variant != VARIANT_ETR)
			return error_set(error, -EINVAL, "leave out --buffer-size, or use an ETR",
					 "the buffer of %s is on the chip, and has a fixed size",
					 sink->probed->name);
	}
	return 0;
}

int plan_make(struct plan *plan, const struct cskit_topology *topology,
	      const struct capture_request *request, struct cskit_error *error)
{
	struct planner planner = { .plan = plan };

	if (require_idle(topology, error) < 0 ||
	    routing_choose(&plan->arena, topology, request, &plan->routing, error) < 0 ||
	    routing_check_hazards(topology, &plan->routing, error) < 0 ||
	    check_buffer_size(&plan->routing, request->buffer_size, error) < 0)
		return error->code;

	plan_sinks(&planner, topology, request->buffer_size);
	vector_foreach(route, &plan->routing.routes)
		plan_tracer(&planner, route, topology->kernel_at_el2);
	vector_foreach(route, &plan->routing.routes)
		add_step(&planner, flag(route->tracer, "enable_source", true));
	return planner.out_of_memory ? error_no_memory(error) : 0;
}

void plan_clear(struct plan *plan)
{
	arena_clear(&plan->arena);
}
