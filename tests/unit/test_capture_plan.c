/* Planning, on boards that the virtual one cannot be. support/sketch.h has the notation. */
#include "capture/plan/plan.h"
#include "common/text.h"
#include "support/sketch.h"
#include "support/testing.h"

#define JUNO "etm0>funnel0>tmc_etf0>replicator0>tpiu0 replicator0>tmc_etr0 etm1>funnel0"
#define TWO_CLUSTERS "etm0>tmc_etf0>funnel0 etm1>tmc_etf1>funnel0"

struct plan_case {
	const char *board, *expected;
	const char *cpus, *sink;
	uint64_t buffer_size;
	bool kernel_at_el2, cpu0_offline;
};

struct attempt {
	struct cskit_topology *topology;
	struct capture_request request;
	struct abilities abilities[4];
	struct plan plan;
	struct cskit_error error;
	char text[2048];
};

static void attempt_clear(struct attempt *attempt)
{
	plan_clear(&attempt->plan);
	cskit_topology_free(attempt->topology);
}

static int make_plan(struct attempt *attempt, const struct plan_case *row)
{
	struct plan *plan = &attempt->plan;

	attempt->request =
		(struct capture_request){ .sink = row->sink, .buffer_size = row->buffer_size };
	assert_true(!row->cpus || cpu_mask_parse(row->cpus, &attempt->request.cpus));
	attempt->topology = topology_from_sketch(row->board);
	attempt->topology->kernel_at_el2 = row->kernel_at_el2;
	attempt->topology->cpus.items[0]->offline = row->cpu0_offline;
	*plan = (struct plan){ .topology = attempt->topology,
			       .request = &attempt->request,
			       .abilities = attempt->abilities };
	if (routing_choose(&plan->arena, plan->topology, plan->request, &plan->routing,
			   &attempt->error) < 0)
		return attempt->error.code;
	return plan_make(plan, &attempt->error);
}

#define APPEND(attempt, ...) text_append((attempt).text, sizeof((attempt).text), __VA_ARGS__)

static void routes(void **state)
{
	const struct plan_case *row = *state;
	AUTO_CLEAR(attempt) attempt = { 0 };

	assert_int_equal(make_plan(&attempt, row), 0);
	vector_foreach(route, &attempt.plan.routing.routes)
		APPEND(attempt, " %s>%s", route->tracer->id, route->sink->id);
	vector_foreach_item(warning, &attempt.plan.routing.warnings)
		APPEND(attempt, "; %s", warning);
	assert_string_equal(attempt.text + 1, row->expected);
}

static void refuses(void **state)
{
	const struct plan_case *row = *state;
	AUTO_CLEAR(attempt) attempt = { 0 };

	assert_true(make_plan(&attempt, row) < 0);
	APPEND(attempt, "%s; %s", attempt.error.cause, attempt.error.fix);
	assert_contains(attempt.text, row->expected);
}

static bool is_saved(const struct plan *plan, const struct setting *step)
{
	vector_foreach(saved, &plan->saved) {
		if (saved->device == step->device && text_equal(saved->attribute, step->attribute))
			return true;
	}
	return false;
}

static void writes(void **state)
{
	const struct plan_case *row = *state;
	AUTO_CLEAR(attempt) attempt = { 0 };

	assert_int_equal(make_plan(&attempt, row), 0);
	vector_foreach(step, &attempt.plan.steps) {
		APPEND(attempt, "%s/%s=%s ", step->device->id, step->attribute, step->value);
		assert_true(is_saved(&attempt.plan, step) || text_equal(step->attribute, "reset") ||
			    text_equal(step->attribute, "enable_source"));
	}
	assert_contains(attempt.text, row->expected);
}

#define CASE(title, test, sketch, ...)                                                             \
	ROW(title, test, plan_case, .board = (sketch), .expected = __VA_ARGS__)
#define ROUTES(title, ...) CASE(title, routes, __VA_ARGS__)
#define REFUSES(title, ...) CASE(title, refuses, __VA_ARGS__)
#define WRITES(title, ...) CASE(title, writes, __VA_ARGS__)

static const struct CMUnitTest tests[] = {
	ROUTES("an ETR before an ETF", JUNO, "etm0>tmc_etr0 etm1>tmc_etr0"),
	ROUTES("an ETF before an ETB", "etm0>replicator0>etb0 replicator0>tmc_etf0",
	       "etm0>tmc_etf0"),
	ROUTES("the chosen CPU and sink", JUNO, "etm1>tmc_etf0", .cpus = "1", .sink = "tmc_etf0"),
	ROUTES("one ETR behind two ETFs", TWO_CLUSTERS ">tmc_etr0", "etm0>tmc_etr0 etm1>tmc_etr0"),
	ROUTES("a sink for each cluster", TWO_CLUSTERS ">tpiu0", "etm0>tmc_etf0 etm1>tmc_etf1"),
	ROUTES("one sink for all before a larger one for some",
	       "etm0>replicator0>tmc_etr0 replicator0>funnel0>tmc_etf0 etm1>funnel0",
	       "etm0>tmc_etf0 etm1>tmc_etf0"),
	ROUTES("a CPU that cannot reach the chosen sink", TWO_CLUSTERS,
	       "etm1>tmc_etf1; not traced: etm0 (CPU 0) cannot reach tmc_etf1", .sink = "tmc_etf1"),
	ROUTES("an offline CPU", JUNO, "etm1>tmc_etr0", .cpu0_offline = true),
	ROUTES("an ETE with an ATB path", "ete0>trbe0 ete0>tmc_etr0", "ete0>tmc_etr0"),
	ROUTES("a ring that no tracer reaches", "etm0>tmc_etr0 funnel0>funnel1>funnel0",
	       "etm0>tmc_etr0"),
	ROUTES("a ring behind the sink", "etm0>tmc_etf0>funnel0>funnel1>funnel0", "etm0>tmc_etf0"),

	REFUSES("a ring before the sink", "etm0>funnel0>replicator0>funnel0 replicator0>tmc_etr0",
		"could panic the kernel"),
	REFUSES("a ring that a nearer sink avoids",
		"etm0>funnel0>tmc_etf0>replicator0>tmc_etr0 replicator0>funnel0",
		"--sink tmc_etf0"),
	REFUSES("a sink that would steal",
		"etm0>replicator0>funnel0>tmc_etf0 replicator0>tmc_etr0 etm1>funnel0 etm2>tmc_etf1",
		"tmc_etf0, which other CPUs need, could take the trace that etm0 sends to tmc_etr0"),
	REFUSES("only a TPIU", "etm0>tpiu0", "cannot reach a sink that can be read"),
	REFUSES("only a TRBE", "ete0>trbe0", "perf"),
	REFUSES("a TRBE by name", "ete0>trbe0", "works only through perf", .sink = "trbe0"),
	REFUSES("a funnel as the sink", JUNO, "is not a sink; choose from tmc_etf0, tmc_etr0",
		.sink = "funnel0"),
	REFUSES("a tracer that has not probed", "etm0?>tmc_etr0", "etm0, has not probed"),
	REFUSES("a broken path", "etm0>funnel0?>tmc_etr0", "the path stops at funnel0"),
	REFUSES("an offline CPU by name", JUNO, "CPU 0 is offline", .cpus = "0-1",
		.cpu0_offline = true),
	REFUSES("an STM that is on", JUNO " stm0*>funnel0", "stm0 is already tracing"),
	REFUSES("a size that the driver would cut", JUNO, "up to 2G",
		.buffer_size = UINT64_C(4) << 30),

	WRITES("all of it, in order", "etm0>tmc_etf0*>tmc_etr0",
	       "tmc_etf0/enable_sink=0 tmc_etr0/buffer_size=0x2000 tmc_etr0/enable_sink=1 "
	       "etm0/reset=1 etm0/mode=0x48000840 etm0/syncfreq=0xc etm0/ns_exlevel_vinst=0x6 "
	       "etm0/s_exlevel_vinst=0xf etm0/enable_source=1",
	       .buffer_size = 8192),
	WRITES("tracers start together", JUNO, "etm0/enable_source=1 etm1/enable_source=1"),
	WRITES("a small buffer syncs more often", "etm0>tmc_etf0", "etm0/syncfreq=0xa"),
	WRITES("VHE asks for VMIDs", JUNO, "etm0/mode=0x480008c0", .kernel_at_el2 = true),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
