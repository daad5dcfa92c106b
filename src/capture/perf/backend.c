/* Has the kernel carry a request out, with a cs_etm event for each CPU and thread. */
#include "capture/backend.h"

#include <sys/ioctl.h>

#include "capture/perf/attributes.h"
#include "capture/perf/aux_ring.h"
#include "capture/renumbering.h"
#include "capture/sysfs/session.h"
#include "common/number.h"
#include "common/process.h"
#include "common/text.h"
#include "topology/registers.h"

#define RECORD_RING_SIZE (256 * KIB)
#define USUAL_BUFFER_SIZE (4 * MIB)

struct perf_backend {
	struct backend backend;
	struct arena arena; /* of one run */
	const struct plan *plan;
	int pid;
	/* A perf event overwrites the settings in sysfs. Only root can put them back. */
	struct session session;
	bool restores, has_drained;
	struct aux_ring *aux; /* like the rings, one for each route */
	VECTOR(int) events;   /* the rings' own among them */
	VECTOR(int) shared;   /* those that write into another's ring */
};

static int explain_open(const struct route *route, int code, struct cskit_error *error)
{
	error_system(error, code, "cannot open a perf event for %s", route->tracer->probed->name);
	if (code == -EACCES || code == -EPERM)
		error_suggest(error, "run as root, or lower kernel.perf_event_paranoid");
	else if (code == -EBUSY)
		error_suggest(error, "stop any 'perf record -e cs_etm'");
	else if (code == -EMFILE)
		error_suggest(error, "raise 'ulimit -n', or trace fewer CPUs");
	return code;
}

static int keep_event(struct perf_backend *state, int fd, struct cskit_error *error)
{
	const char *filter = places_perf_filter(&state->arena, &state->plan->places);

	if (!filter || !vector_push(&state->arena, &state->events, fd))
		return error_no_memory(error);
	if (filter[0] && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0)
		return error_system(error, -errno, "perf refuses '%s'", filter);
	return 0;
}

static int share_ring(struct perf_backend *state, int fd, struct cskit_error *error)
{
	if (!vector_push(&state->arena, &state->shared, fd)) {
		close(fd);
		return error_no_memory(error);
	}
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, vector_last(&state->backend.rings)->fd) < 0)
		return error_system(error, -errno, "cannot share a perf ring between threads");
	return keep_event(state, fd, error);
}

static int open_route(struct perf_backend *state, const struct route *route,
		      const struct id_list *threads, struct cskit_error *error)
{
	struct ring_list *rings = &state->backend.rings;
	int cpu = route->tracer->cpu->number, ret;
	union perf_attributes attributes;

	if (etm_event_attributes(state->plan, route->sink, &attributes, error) < 0)
		return error->code;
	narrate(state->session.narrator, "opening a perf event for %s",
		route->tracer->probed->name);
	ret = ring_list_open(&state->arena, rings, attributes, state->pid ? state->pid : -1, cpu,
			     RECORD_RING_SIZE);
	if (ret < 0)
		return explain_open(route, ret, error);
	if (keep_event(state, vector_last(rings)->fd, error) < 0)
		return error->code;
	vector_foreach(thread, threads) {
		if ((int)*thread == state->pid)
			continue;
		ret = perf_event_open(attributes, (pid_t)*thread, cpu);
		if (ret < 0 && ret != -ESRCH)
			return explain_open(route, ret, error);
		if (ret >= 0 && share_ring(state, ret, error) < 0)
			return error->code;
	}
	return 0;
}

/* The kernel has this one errno for whatever it finds wrong with the path. */
static int map_buffer(struct perf_backend *state, size_t index, struct cskit_error *error)
{
	const struct route *route = &state->plan->routing.routes.items[index];
	uint64_t asked = state->plan->request->buffer_size;
	size_t size = asked ? (size_t)asked : USUAL_BUFFER_SIZE;
	int ret = aux_ring_map(&state->aux[index], &state->backend.rings.items[index], size);

	if (ret == 0)
		return 0;
	error_system(error, ret, "perf cannot give %s a buffer of %s in %s",
		     route->tracer->probed->name, format_size(size).text,
		     route->sink->probed->name);
	return error_suggest(
		error, ret == -EPERM ? "run as root, or raise kernel.perf_event_mlock_kb"
				     : "a smaller --buffer-size; failing that, 'cskit doctor'");
}

static int send_to_all(const struct perf_backend *state, unsigned long command)
{
	int ret = 0;

	vector_foreach(fd, &state->events) {
		if (ioctl(*fd, command, 0) < 0)
			ret = negative_errno();
	}
	return ret;
}

static int open_all(struct perf_backend *state, struct recording *recording,
		    struct cskit_error *error)
{
	const struct plan *plan = state->plan;
	size_t count = plan->routing.routes.count;
	struct id_list threads = { 0 };
	int ret;

	state->aux = arena_alloc(&state->arena, count, sizeof(*state->aux));
	if (!state->aux ||
	    (state->pid && !list_threads(&state->arena, (uint32_t)state->pid, &threads)))
		return error_no_memory(error);
	vector_foreach(route, &plan->routing.routes) {
		struct snapshot_source *source = read_tracer_registers(
			&recording->arena, plan->topology, route->tracer, false, error);

		if (!source || open_route(state, route, &threads, error) < 0)
			return error->code;
		if (!vector_push(&recording->arena, &recording->sources, source))
			return error_no_memory(error);
	}
	for (size_t i = 0; i < count; i++) {
		if (map_buffer(state, i, error) < 0)
			return error->code;
	}
	narrate(state->session.narrator, "enabling the perf events");
	ret = send_to_all(state, PERF_EVENT_IOC_ENABLE);
	return ret < 0 ? error_system(error, ret, "cannot enable the perf events") : 0;
}

static int close_all(struct perf_backend *state, struct cskit_error *error)
{
	for (size_t i = 0; state->aux && i < state->backend.rings.count; i++)
		aux_ring_clear(&state->aux[i]);
	vector_foreach(fd, &state->shared)
		close(*fd);
	ring_list_clear(&state->backend.rings);
	arena_clear(&state->arena);
	state->aux = NULL;
	memset(&state->events, 0, sizeof(state->events));
	memset(&state->shared, 0, sizeof(state->shared));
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
	send_to_all((struct perf_backend *)backend, PERF_EVENT_IOC_DISABLE);
}

static void keep_up(struct backend *backend)
{
	for (size_t i = 0; i < backend->rings.count; i++)
		aux_ring_keep_up(&((struct perf_backend *)backend)->aux[i]);
}

static int compare_times(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->start, b->start);
}

/* A shared sink hands all that it has to whichever CPU stops using it last. */
static bool record_sink(struct perf_backend *state, const struct cskit_device *sink,
			struct recording *recording)
{
	enum segment_start start = state->has_drained ? SEGMENT_DRAINED : SEGMENT_FRESH;
	AUTO_CLEAR(arena) arena = { 0 };
	VECTOR(struct fragment) fragments = { 0 };
	struct bytes data = { 0 };

	for (size_t i = 0; i < state->backend.rings.count; i++) {
		if (state->plan->routing.routes.items[i].sink != sink)
			continue;
		vector_foreach(fragment, &state->aux[i].fragments) {
			if (!vector_push(&arena, &fragments, *fragment))
				return false;
		}
		state->aux[i].fragments.count = 0;
	}
	vector_sort(&fragments, compare_times);
	vector_foreach(fragment, &fragments) {
		if (!fragment_copy(fragment, &data) ||
		    !recording_add(recording, sink, &data,
				   fragment->follows_loss ? SEGMENT_WRAPPED : start))
			return false;
		start = SEGMENT_FRESH;
	}
	return recording_add(recording, sink, &data, start);
}

/* Only a kernel with fixed IDs hands trace over without having named any. */
static bool has_fixed_trace_ids(const struct perf_backend *state)
{
	bool has_traced = false;

	for (size_t i = 0; i < state->backend.rings.count; i++) {
		if (state->aux[i].trace_id)
			return false;
		has_traced |= state->aux[i].heard_up_to > 0;
	}
	return has_traced;
}

static int record(struct perf_backend *state, struct recording *recording,
		  struct cskit_error *error)
{
	const struct routing *routing = &state->plan->routing;
	uint8_t trace_ids[MAX_CPUS] = { 0 };

	for (size_t i = 0; i < routing->routes.count; i++) {
		aux_ring_settle(&state->aux[i]);
		trace_ids[i] = state->aux[i].trace_id;
	}
	if (has_fixed_trace_ids(state))
		etm_event_find_renumbered(routing, trace_ids);
	etm_event_complete_trace_ids(routing, trace_ids);
	for (size_t i = 0; i < routing->routes.count; i++) {
		const struct cskit_device *tracer = routing->routes.items[i].tracer;
		const struct aux_ring *aux = &state->aux[i];

		etm_event_correct_registers(state->plan, trace_ids[i], recording->sources.items[i]);
		if (aux->failed_to_start)
			recording_warn(recording,
				       "perf could not start %s: another trace has a device on its "
				       "path, or that device does not answer",
				       tracer->probed->name);
		if (aux->lost_records)
			recording_warn(
				recording,
				"some of the trace of %s is missing: perf's list of its pieces overflowed",
				tracer->probed->name);
	}
	vector_foreach_item(sink, &routing->sinks) {
		if (!record_sink(state, sink, recording))
			return error_no_memory(error);
	}
	session_note_complaints(&state->session, recording);
	return 0;
}

static int drain(struct backend *backend, struct recording *recording, struct cskit_error *error)
{
	struct perf_backend *state = (struct perf_backend *)backend;
	int ret;

	if (record(state, recording, error) < 0)
		return error->code;
	state->has_drained = true;
	ret = send_to_all(state, PERF_EVENT_IOC_ENABLE);
	return ret < 0 ? error_system(error, ret, "cannot start tracing again after a drain") : 0;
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
	static const struct backend_kind kind = { "perf", start,   freeze,	drain,
						  stop,	  keep_up, free_backend };
	const struct cskit_device *tracer = plan->routing.routes.items[0].tracer;
	struct perf_backend *state = calloc(1, sizeof(*state));

	if (!state)
		return out_of_memory(error);
	*state = (struct perf_backend){
		.backend.kind = &kind,
		.plan = plan,
		.pid = pid,
		.session = session_new(plan->request->narrator),
		.restores = session_require_permission(tracer, error) == 0,
	};
	state->session.allows_idle = plan->request->allows_idle;
	state->session.skips_reset = reset_renumbers(plan->topology, tracer);
	if (session_prepare(&state->session, plan, error) == 0)
		return &state->backend;
	free_backend(&state->backend);
	return NULL;
}
