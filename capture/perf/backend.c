/* The perf back end, which opens a cs_etm event for each CPU and thread. */
#include "capture/backend.h"

#include "capture/perf/attributes.h"
#include "capture/perf/trbe_poller.h"
#include "capture/sysfs/session.h"
#include "capture/trace_id_reset.h"
#include "common/clock.h"
#include "perf/record.h"
#include "topology/registers.h"

#define SHARED_SINK_LOSS                                                                           \
	"the kernel dropped trace when two threads switched at once on a shared sink"
/*
 * etb_enable_perf() calls etb_set_buffer() only for the first CPU to use the sink. If another is
 * the last to leave, it overwrites older trace in its AUX area (coresight-etb10.c, Linux 6.12 and
 * 7.3).
 */
#define SHARED_ETB_LOSS "the kernel can misplace trace when threads on two CPUs use an ETB at once"
#define NS_TO_WRITE_A_RECORD 100000000

struct perf_backend {
	struct backend backend;
	struct arena arena; /* of one run */
	const struct plan *plan;
	int pid;
	/*
	 * In Linux 6.12, etm4_parse_event_config() overwrites the settings that sysfs shows
	 * (coresight-etm4x-core.c); 7.3 keeps the two apart. Only root can restore them.
	 */
	struct session session;
	bool restores, has_drained;
	VECTOR(struct cpu_event) events; /* one for each route */
	struct trbe_poller poller;
	struct shared_sink *sinks; /* one for each of the plan's */
};

/* --lossless drains every ring in time, and so needs no polling thread. */
static bool needs_poller(const struct plan *plan)
{
	return routing_has_trbe(&plan->routing) && !plan->request->lossless;
}

static int enable_all(struct perf_backend *state, struct cskit_error *error)
{
	struct ring_list *rings = &state->backend.rings;

	rings->count = 0;
	state->poller.is_frozen = false;
	if (needs_poller(state->plan) && trbe_poller_start(&state->poller, error) < 0)
		return error->code;
	vector_foreach(event, &state->events) {
		int ret = cpu_event_enable(event, true);

		if (ret < 0)
			return error_system(error, ret, "cannot enable the perf events");
		if (!needs_poller(state->plan) && event->records.control &&
		    !vector_push(&state->arena, rings, event->records))
			return error_no_memory(error);
	}
	return 0;
}

/*
 * Returns NULL where drops are not tracked: with a polling thread, or with all threads on one CPU.
 */
static struct shared_sink *sink_to_watch(const struct perf_backend *state,
					 const struct route *route)
{
	const struct routing *routing = &state->plan->routing;
	size_t index = 0, users = 0;

	while (routing->sinks.items[index] != route->sink)
		index++;
	vector_foreach(other, &routing->routes)
		users += other->sink == route->sink;
	return state->pid && users > 1 && !needs_poller(state->plan) &&
			       !state->plan->request->lossless
		       ? &state->sinks[index]
		       : NULL;
}

static int open_all(struct perf_backend *state, struct recording *recording,
		    struct cskit_error *error)
{
	const struct plan *plan = state->plan;
	struct id_list threads = { 0 };

	state->sinks = arena_alloc(&state->arena, plan->routing.sinks.count, sizeof(*state->sinks));
	if (!state->sinks ||
	    (state->pid && !list_threads(&state->arena, (uint32_t)state->pid, &threads)))
		return error_no_memory(error);
	vector_foreach(route, &plan->routing.routes) {
		struct snapshot_source *source = read_tracer_registers(
			&recording->arena, plan->topology, route->tracer, false, error);

		if (!source)
			return error->code;
		if (!vector_push(&recording->arena, &recording->sources, source) ||
		    !vector_push(&state->arena, &state->events,
				 (struct cpu_event){ .plan = plan,
						     .route = route,
						     .shared = sink_to_watch(state, route) }))
			return error_no_memory(error);
	}
	state->backend.capacity = UINT64_MAX;
	vector_foreach(event, &state->events) {
		if (cpu_event_open(event, state->pid, &threads, error) < 0)
			return error->code;
		state->backend.capacity = MIN(state->backend.capacity, event->aux.capacity);
		if (!event->aux.is_trbe && event->route->sink->variant != VARIANT_ETR)
			state->backend.capacity =
				MIN(state->backend.capacity, sink_capacity(event->route->sink));
	}
	state->poller.events = state->events.items;
	state->poller.count = state->events.count;
	log_step(state->session.logger, "enabling the perf events");
	return enable_all(state, error);
}

static int close_all(struct perf_backend *state, struct cskit_error *error)
{
	trbe_poller_stop(&state->poller);
	vector_foreach(event, &state->events)
		cpu_event_close(event);
	for (size_t i = 0; state->sinks && i < state->plan->routing.sinks.count; i++)
		shared_sink_clear(&state->sinks[i]);
	state->sinks = NULL;
	arena_clear(&state->arena);
	memset(&state->events, 0, sizeof(state->events));
	state->backend.rings = (struct ring_list){ 0 };
	return state->restores ? session_end(&state->session, NULL, error) : 0;
}

static int start(struct backend *backend, struct recording *recording, struct cskit_error *error)
{
	struct perf_backend *state = (struct perf_backend *)backend;
	struct cskit_error ignored;

	state->has_drained = false;
	if (state->restores && session_begin(&state->session, error) < 0)
		return error->code;
	if (open_all(state, recording, error) == 0)
		return 0;
	close_all(state, &ignored);
	return error->code;
}

static void freeze(struct backend *backend)
{
	struct perf_backend *state = (struct perf_backend *)backend;

	state->poller.is_frozen = true;
	vector_foreach(event, &state->events)
		cpu_event_enable(event, false);
}

static void keep_up(struct backend *backend)
{
	struct perf_backend *state = (struct perf_backend *)backend;
	uint64_t now = clock_ns();

	vector_foreach(event, &state->events) {
		if (!needs_poller(state->plan))
			aux_fragments_keep_up(&event->aux);
	}
	for (size_t i = 0; state->sinks && i < state->plan->routing.sinks.count; i++)
		shared_sink_find_drops(&state->sinks[i], now - NS_TO_WRITE_A_RECORD);
}

/*
 * A shared sink reports no data until its last CPU has left it, so it always counts as half full.
 */
static bool is_half_full(struct backend *backend)
{
	vector_foreach(event, &((struct perf_backend *)backend)->events) {
		if (!event->aux.is_trbe || event->aux.needs_restart ||
		    aux_fragments_head(&event->aux) >= event->aux.capacity / 2)
			return true;
	}
	return false;
}

/*
 * When a CPU goes offline, perf_event_exit_cpu_context() removes its per-CPU events, but not those
 * that follow a thread (kernel/events/core.c, Linux 6.12).
 */
static bool has_dropped(struct backend *backend, const struct route *route, bool has_returned)
{
	(void)route;
	return has_returned && !((struct perf_backend *)backend)->pid;
}

static int compare_times(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->start, b->start);
}

static enum segment_start cause_of(const struct perf_backend *state, enum segment_start loss)
{
	return loss != SEGMENT_FRESH && state->plan->request->lossless ? SEGMENT_FELL_BEHIND : loss;
}

static bool record_fragment(const struct perf_backend *state, const struct fragment *fragment,
			    struct recording *recording)
{
	struct manifest_segment segment = {
		.start = cause_of(state, fragment->follows),
		.cpu = fragment->ring->cpu,
		.until = perf_takes_timestamps(state->plan) && !plan_has_lone_etm3(state->plan)
				 ? 0
				 : fragment->time,
		.thread = plan_names_threads(state->plan) && fragment->thread != NO_TASK
				  ? fragment->thread
				  : 0,
	};
	struct bytes data;

	return fragment_copy(fragment, &data) &&
	       recording_add(recording, fragment->ring->sink, &data, segment);
}

/*
 * A thread can join a sink between another's tmc_update_etr_buffer(), which stops the ETR, and its
 * tmc_disable_etr_sink() (coresight-tmc-etr.c, Linux 6.12). Its own trace is then lost, and it
 * copies the other's again. With timestamps, no two real fragments are equal.
 */
static bool is_duplicate(const struct perf_backend *state, const struct fragment *fragment,
			 const struct fragment *oldest)
{
	const struct fragment *before = fragment;
	AUTO_CLEAR(bytes) one = { 0 };
	AUTO_CLEAR(bytes) other = { 0 };

	if (!fragment->ring->shared || !perf_takes_timestamps(state->plan))
		return false;
	while (before > oldest && before[-1].ring->sink != fragment->ring->sink)
		before--;
	return before-- > oldest &&
	       before->end - before->start == fragment->end - fragment->start &&
	       fragment_copy(before, &one) && fragment_copy(fragment, &other) &&
	       memcmp(one.data, other.data, one.size) == 0;
}

/* A shared sink's trace all goes to the AUX area of the last CPU to leave it, so sort by time. */
static bool record_fragments(struct perf_backend *state, struct recording *recording)
{
	bool follows_gap = state->has_drained && !recording->was_held;
	AUTO_CLEAR(arena) arena = { 0 };
	VECTOR(struct fragment) fragments = { 0 };

	vector_foreach_item(sink, &state->plan->routing.sinks) {
		struct manifest_segment gap = { .start = follows_gap ? SEGMENT_DRAINED
								     : SEGMENT_FRESH };

		if (!recording_add(recording, sink, &(struct bytes){ 0 }, gap))
			return false;
	}
	vector_foreach(event, &state->events) {
		vector_foreach(fragment, &event->aux.fragments) {
			if (!vector_push(&arena, &fragments, *fragment))
				return false;
		}
		event->aux.fragments.count = 0;
	}
	vector_sort(&fragments, compare_times);
	vector_foreach(fragment, &fragments) {
		if (follows_gap && fragment->follows == SEGMENT_FRESH &&
		    !recording_has_trace(recording, fragment->ring->sink))
			fragment->follows = SEGMENT_DRAINED;
		if (is_duplicate(state, fragment, fragments.items))
			recording->loss = SHARED_SINK_LOSS;
		else if (!record_fragment(state, fragment, recording))
			return false;
	}
	vector_foreach(event, &state->events) {
		enum segment_start loss = cause_of(state, event->aux.loss);

		event->aux.loss = SEGMENT_FRESH;
		if (loss != SEGMENT_FRESH &&
		    !recording_add_gap(recording, event->route->sink, loss, 0))
			return false;
	}
	return true;
}

/* Only a kernel with fixed IDs, before Linux 6.3, delivers trace without reporting any ID. */
static bool has_fixed_trace_ids(const struct perf_backend *state)
{
	bool has_traced = false;

	vector_foreach(event, &state->events) {
		if (event->aux.trace_id)
			return false;
		has_traced |= event->aux.reported_head > 0;
	}
	return has_traced;
}

static void correct_registers(const struct perf_backend *state, struct recording *recording)
{
	const struct routing *routing = &state->plan->routing;
	uint8_t trace_ids[MAX_CPUS] = { 0 };

	for (size_t i = 0; i < routing->routes.count; i++)
		trace_ids[i] = state->events.items[i].aux.trace_id;
	if (has_fixed_trace_ids(state))
		etm_event_find_reset_ids(routing, trace_ids);
	etm_event_complete_trace_ids(routing, trace_ids);
	for (size_t i = 0; i < routing->routes.count; i++)
		etm_event_correct_registers(state->plan, trace_ids[i], recording->sources.items[i]);
}

/* A drop from before the oldest surviving trace does not matter. */
static void find_dropped_trace(struct perf_backend *state, struct recording *recording)
{
	for (size_t i = 0; i < state->plan->routing.sinks.count; i++) {
		struct shared_sink *sink = &state->sinks[i];
		uint64_t oldest = UINT64_MAX;
		bool has_wrapped = false;

		shared_sink_find_drops(sink, UINT64_MAX);
		vector_foreach(event, &state->events) {
			const struct fragment *first = event->aux.fragments.items;

			if (event->shared == sink && event->aux.fragments.count) {
				oldest = MIN(oldest, first->time);
				has_wrapped |= first->follows == SEGMENT_WRAPPED;
			}
		}
		if (sink->dropped_at > (has_wrapped ? oldest : 0))
			recording->loss = SHARED_SINK_LOSS;
		if (sink->was_used_together &&
		    state->plan->routing.sinks.items[i]->kind == KIND_ETB)
			recording->loss = SHARED_ETB_LOSS;
		sink->dropped_at = 0;
		sink->was_used_together = false;
	}
}

static int record(struct perf_backend *state, struct recording *recording,
		  struct cskit_error *error)
{
	trbe_poller_stop(&state->poller);
	vector_foreach(event, &state->events) {
		const char *name = event->route->tracer->probed->name;

		aux_fragments_settle(&event->aux);
		if (event->aux.failed_to_start || event->aux.lost_records)
			recording->loss = "perf did not hand all of the trace over";
		if (event->aux.failed_to_start)
			recording_warn(recording,
				       "perf could not start %s: another trace has a device on its "
				       "path, or that device does not answer",
				       name);
		if (event->aux.lost_records)
			recording_warn(
				recording,
				"some of the trace of %s is missing: perf's list of its pieces overflowed",
				name);
	}
	find_dropped_trace(state, recording);
	correct_registers(state, recording);
	session_warn_of_timeouts(&state->session, recording);
	return record_fragments(state, recording) ? 0 : error_no_memory(error);
}

/* ENODEV means that the CPU is offline again. This is retried when it next returns. */
static int reopen(struct cpu_event *event, struct cskit_error *error)
{
	uint8_t trace_id = event->aux.trace_id;
	int ret;

	cpu_event_close(event);
	ret = cpu_event_open(event, 0, &(struct id_list){ 0 }, error);
	if (ret < 0)
		cpu_event_close(event);
	event->aux.trace_id = trace_id;
	return ret == -ENODEV ? 0 : ret;
}

/* A TRBE loses trace at the end of its ring, so --lossless renews the ring before it gets there. */
static int prepare_to_resume(struct perf_backend *state, struct cpu_event *event,
			     struct cskit_error *error)
{
	event->aux.needs_restart = false;
	if (cpu_mask_has(&state->backend.dropped, event->route->tracer->cpu->number))
		return reopen(event, error);
	if (state->plan->request->lossless && event->aux.is_trbe &&
	    aux_fragments_head(&event->aux) >= event->aux.capacity / 4)
		return cpu_event_renew_ring(event, error);
	return 0;
}

static int drain(struct backend *backend, struct recording *recording, struct cskit_error *error)
{
	struct perf_backend *state = (struct perf_backend *)backend;

	if (record(state, recording, error) < 0)
		return error->code;
	state->has_drained = true;
	vector_foreach(event, &state->events) {
		if (prepare_to_resume(state, event, error) < 0)
			return error->code;
	}
	return enable_all(state, error);
}

static int stop(struct backend *backend, struct recording *recording, struct cskit_error *error)
{
	struct perf_backend *state = (struct perf_backend *)backend;
	struct cskit_error ignored;

	if (!recording || record(state, recording, error) == 0)
		return close_all(state, error);
	close_all(state, &ignored);
	return error->code;
}

static void free_backend(struct backend *backend)
{
	session_clear(&((struct perf_backend *)backend)->session);
	free(backend);
}

struct backend *perf_backend_new(const struct plan *plan, int pid, struct cskit_error *error)
{
	static const struct backend_kind kind = { .name = "perf",
						  .start = start,
						  .freeze = freeze,
						  .drain = drain,
						  .stop = stop,
						  .keep_up = keep_up,
						  .is_half_full = is_half_full,
						  .has_dropped = has_dropped,
						  .free = free_backend };
	const struct cskit_device *tracer = plan->routing.routes.items[0].tracer;
	struct perf_backend *state = calloc(1, sizeof(*state));

	if (!state)
		return out_of_memory(error);
	*state = (struct perf_backend){
		.backend.kind = &kind,
		.plan = plan,
		.pid = pid,
		.session = session_new(plan->request->logger),
		.restores = session_require_permission(tracer, error) == 0,
	};
	state->session.allows_idle = plan->request->allows_idle;
	state->session.skips_reset = reset_changes_trace_id(plan->topology, tracer);
	if (session_prepare(&state->session, plan, error) == 0)
		return &state->backend;
	free_backend(&state->backend);
	return NULL;
}
