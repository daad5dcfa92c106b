/* Programming an ETMv3 or a PTM, which choose a privilege and a thread only within a range. */
#include <inttypes.h>

#include "capture/plan/planner.h"
#include "common/snapshot/manifest.h"

#define MODE_EXCLUDE BIT(0) /* with no range, this is how to trace everything */
#define MODE_CYCLES BIT(1)
#define MODE_TIMESTAMPS BIT(3)
#define MODE_CONTEXT_ID BIT(4)
#define MODE_BRANCH_BROADCAST BIT(5)
#define MODE_RETURN_STACK BIT(6)

#define ACCESS_EXECUTE 0x19u
#define ACCESS_FIRST_CONTEXT BIT(8)
#define ACCESS_NEVER_SECURE BIT(10)
#define ACCESS_ONLY_KERNEL BIT(13)
#define ACCESS_ONLY_USER (BIT(13) | BIT(11))

static uint32_t access_for(const struct plan *plan, bool filters_thread)
{
	uint32_t access = ACCESS_EXECUTE | (filters_thread ? ACCESS_FIRST_CONTEXT : 0);

	if (plan->request->kernel && request_traces_user(plan->request))
		return access;
	return access | ACCESS_NEVER_SECURE |
	       (plan->request->kernel ? ACCESS_ONLY_KERNEL : ACCESS_ONLY_USER);
}

static void next_comparator(struct planner *planner, uint32_t access)
{
	plan_number(planner, "addr_idx", planner->comparators++);
	plan_number(planner, "addr_acctype", access);
}

/* Unlike an ETMv4's, the end is exclusive. */
static void plan_range(struct planner *planner, uint64_t start, uint64_t end, uint32_t access)
{
	next_comparator(planner, access);
	plan_write(planner, "addr_range", "0x%" PRIx64 " 0x%" PRIx64, start, end);
	next_comparator(planner, access);
}

static void plan_points(struct planner *planner, const struct place_list *points,
			const char *attribute, uint32_t access)
{
	vector_foreach(point, points) {
		next_comparator(planner, access);
		plan_number(planner, attribute, point->start);
	}
}

static uint32_t mode_for(const struct planner *planner, bool has_ranges)
{
	const struct capture_request *request = planner->plan->request;

	return MODE_CONTEXT_ID | (has_ranges ? 0 : MODE_EXCLUDE) |
	       (planner->abilities->timestamps ? MODE_TIMESTAMPS : 0) |
	       (request->cycles.on ? MODE_CYCLES : 0) |
	       (request->branch_broadcast ? MODE_BRANCH_BROADCAST : 0) |
	       (request->return_stack ? MODE_RETURN_STACK : 0);
}

static void refuse_the_impossible(struct planner *planner)
{
	const struct plan *plan = planner->plan;
	const char *name = planner->device->probed->name;

	if (plan->routing.through_perf)
		plan_refuse(planner, "leave out --backend",
			    "%s is an ETMv3 or PTM, which only the sysfs back end drives", name);
	if (plan->request->strobe.text)
		plan_refuse(planner, "--drain-every also samples",
			    "%s is an ETMv3 or PTM, and --strobe needs an ETMv4 or ETE", name);
	if (plan->places.stops.count && !plan->places.starts.count)
		plan_refuse(planner, "add --start-at",
			    "%s is an ETMv3 or PTM, which with --stop-at alone would never start",
			    name);
}

void plan_etm3(struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct places *places = &plan->places;
	bool filters_thread = plan->only_thread && planner->abilities->context_comparators;
	uint32_t access = access_for(plan, filters_thread);

	refuse_the_impossible(planner);
	plan_save(planner, "mode");
	plan_save(planner, "sync_freq");
	plan_flag(planner, "reset", true);
	plan_number(planner, "mode",
		    mode_for(planner, places->ranges.count || access != ACCESS_EXECUTE));
	if (filters_thread) {
		plan->filters_thread = true;
		plan_number(planner, "ctxid_pid", plan->only_thread << ASID_BITS);
		plan_number(planner, "ctxid_mask", BIT(ASID_BITS) - 1);
	}
	vector_foreach(range, &places->ranges)
		plan_range(planner, range->start, range->end, access);
	if (!places->ranges.count && access != ACCESS_EXECUTE)
		plan_range(planner, 0, UINT32_MAX, access);
	plan_points(planner, &places->starts, "addr_start", access);
	plan_points(planner, &places->stops, "addr_stop", access);
	plan_check_budget(planner);
}
