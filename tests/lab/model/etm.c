#include "etm.h"

#include "bits.h"
#include "bus.h"

enum etm_register {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCTRACEIDR = 0x040,
	TRCVICTLR = 0x080,
	TRCVIIECTLR = 0x084,
	TRCIDR0 = 0x1e0,
	TRCOSLAR = 0x300,
	TRCOSLSR = 0x304,
	TRCPDSR = 0x314,
	TRCDEVARCH = 0xfbc,
};

#define TRCACVR(comparator) (0x400 + 8 * (comparator))
#define TRCACATR(comparator) (0x480 + 8 * (comparator))

#define PRGCTLR_ENABLE BIT(0)
#define STATR_IDLE_AND_STABLE (BIT(0) | BIT(1))
#define CONFIGR_BRANCH_BROADCAST BIT(3)
#define CONFIGR_CYCLE_COUNTS BIT(4)
#define CONFIGR_CONTEXT_IDS BIT(6)
#define CONFIGR_TIMESTAMPS BIT(11)
#define SYNCPR_PERIOD_MASK LOW_BITS(5)
#define SYNCPR_SHORTEST_PERIOD 8
#define CCCTLR_THRESHOLD_MASK LOW_BITS(12)
#define TRACEIDR_ID_MASK LOW_BITS(7)
#define VICTLR_EVENT_MASK LOW_BITS(8)
#define VICTLR_STARTED BIT(9)
#define VICTLR_NON_SECURE_LEVELS_SHIFT 20
#define VIIECTLR_INCLUDE(range) BIT(range)
#define VIIECTLR_EXCLUDE(range) BIT(16 + (range))
#define ACATR_NON_SECURE_LEVELS_SHIFT 12
#define LEVELS_MASK LOW_BITS(4)
#define EVENT_ALWAYS 1 /* resource 1 is always true */
#define OSLAR_LOCK BIT(0)
#define OSLSR_LOCKED BIT(1)
#define OSLSR_IMPLEMENTED BIT(3)
#define PDSR_POWERED BIT(0)
#define DEVARCH_ETMV4 0x47704a13

/* TRCIDR0 to TRCIDR5 */
static const uint32_t id_registers[] = {
	0x28000ea1, 0x4100f403, 0x00000488, 0x0d7b0004, 0x11170004, 0x28c7081e,
};

struct etm {
	struct component component;
	struct tracer tracer;
};

struct tracer *etm_tracer(struct component *component)
{
	return &((struct etm *)component)->tracer;
}

/* A range is a pair of comparators, and takes its attributes from the first. */
static struct address_range read_address_range(const struct window *window, uint32_t index)
{
	uint32_t selection = window_get(window, TRCVIIECTLR);
	uint32_t attributes = window_get(window, TRCACATR(2 * index));

	return (struct address_range){
		.first = window_get64(window, TRCACVR(2 * index)),
		.last = window_get64(window, TRCACVR(2 * index + 1)),
		.ignored_levels = (attributes >> ACATR_NON_SECURE_LEVELS_SHIFT) & LEVELS_MASK,
		.includes = selection & VIIECTLR_INCLUDE(index),
		.excludes = selection & VIIECTLR_EXCLUDE(index),
	};
}

static struct view_filter read_view_filter(const struct window *window)
{
	uint32_t control = window_get(window, TRCVICTLR);
	struct view_filter filter = {
		.enabled =
			(control & VICTLR_EVENT_MASK) == EVENT_ALWAYS && (control & VICTLR_STARTED),
		.excluded_levels = (control >> VICTLR_NON_SECURE_LEVELS_SHIFT) & LEVELS_MASK,
	};

	for (uint32_t index = 0; index < ADDRESS_RANGE_COUNT; index++)
		filter.ranges[index] = read_address_range(window, index);
	return filter;
}

static struct tracer_config read_config(const struct window *window)
{
	uint32_t options = window_get(window, TRCCONFIGR);
	uint32_t period_log2 = window_get(window, TRCSYNCPR) & SYNCPR_PERIOD_MASK;

	return (struct tracer_config){
		.broadcasts_branches = options & CONFIGR_BRANCH_BROADCAST,
		.counts_cycles = options & CONFIGR_CYCLE_COUNTS,
		.traces_context_ids = options & CONFIGR_CONTEXT_IDS,
		.traces_timestamps = options & CONFIGR_TIMESTAMPS,
		.cycle_threshold = window_get(window, TRCCCCTLR) & CCCTLR_THRESHOLD_MASK,
		.sync_period = period_log2 >= SYNCPR_SHORTEST_PERIOD ? BIT(period_log2) : 0,
		.filter = read_view_filter(window),
	};
}

static void send_to_bus(void *context, const uint8_t *bytes, size_t length)
{
	const struct component *component = context;
	uint32_t trace_id = window_get(&component->window, TRCTRACEIDR) & TRACEIDR_ID_MASK;

	bus_send(component, 0, &(struct trace_data){ (uint8_t)trace_id, bytes, length });
}

static void set_enabled(struct component *component, bool enable)
{
	struct tracer *tracer = etm_tracer(component);

	if (enable && !tracer->enabled) {
		/* Software may only program an idle ETM, so the registers are read once, here. */
		struct tracer_config config = read_config(&component->window);

		tracer_enable(tracer, &config, send_to_bus, component);
	} else if (!enable && tracer->enabled) {
		tracer_disable(tracer);
	}
	window_set(&component->window, TRCSTATR, enable ? 0 : STATR_IDLE_AND_STABLE);
}

static void set_os_lock(struct window *window, bool locked)
{
	window_set(window, TRCOSLSR, OSLSR_IMPLEMENTED | (locked ? OSLSR_LOCKED : 0));
}

static void etm_write(struct component *component, uint32_t offset, uint32_t value)
{
	if (offset == TRCOSLAR)
		set_os_lock(&component->window, value & OSLAR_LOCK);
	else
		window_set(&component->window, offset, value);
	if (offset == TRCPRGCTLR)
		set_enabled(component, value & PRGCTLR_ENABLE);
}

static void etm_flush(struct component *component)
{
	struct tracer *tracer = etm_tracer(component);

	if (tracer->enabled)
		packet_encoder_flush(&tracer->encoder);
}

static void etm_power_on(struct component *component)
{
	struct window *window = &component->window;

	for (uint32_t i = 0; i < ARRAY_LENGTH(id_registers); i++)
		window_set(window, TRCIDR0 + 4 * i, id_registers[i]);
	window_set(window, TRCDEVARCH, DEVARCH_ETMV4);
	window_set(window, TRCPDSR, PDSR_POWERED);
	set_os_lock(window, true);
	set_enabled(component, false);
}

const struct component_type etm_type = {
	.size = sizeof(struct etm),
	.peripheral_id = 0x004bb95d,
	.device_type = 0x13,
	.authentication_status = 0xcc,
	.power_on = etm_power_on,
	.write = etm_write,
	.flush = etm_flush,
};
