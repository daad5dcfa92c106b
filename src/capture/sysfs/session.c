#include "capture/sysfs/session.h"

#include <fcntl.h>
#include <sys/file.h>

#include "capture/sysfs/attribute.h"
#include "capture/sysfs/refusal.h"
#include "common/text.h"
#include "topology/read/readers.h"
#include "topology/registers.h"

/* A lock on the bus's own folder needs no /run, and is the same lock in every container. */
int session_lock(struct cskit_error *error)
{
	int fd = open(SYSFS_DEVICES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_system(error, -errno, "cannot open " SYSFS_DEVICES);
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;
	cleanup_close(&fd);
	if (errno == EWOULDBLOCK)
		return error_set(error, -EBUSY, "wait for it to end, or interrupt it",
				 "another capture is running");
	return error_system(error, -errno, "cannot lock " SYSFS_DEVICES);
}

static int require_permission(const struct plan *plan, struct cskit_error *error)
{
	const struct cskit_device *tracer = plan->routing.routes.items[0].tracer;
	int ret = attribute_check_writable(tracer, "enable_source");

	if (ret == 0)
		return 0;
	error_system(error, ret, "cannot enable %s", tracer->probed->name);
	return error_suggest(error, ret == -EROFS ? "mount -o remount,rw /sys" : "run as root");
}

int session_prepare(struct session *session, const struct cskit_topology *topology,
		    const struct plan *plan, struct cskit_error *error)
{
	*session = (struct session){ .topology = topology, .plan = plan, .idle_fd = -1 };
	if (require_permission(plan, error) < 0)
		return error->code;
	vector_foreach_item(sink, &plan->routing.sinks) {
		struct sink_file file;

		if (sink_file_find(&file, topology, sink, error) < 0)
			return error->code;
		if (!vector_push(&session->arena, &session->sinks, file))
			return error_no_memory(error);
	}
	vector_foreach(wanted, &plan->saved) {
		struct setting saved = *wanted;
		int ret = attribute_read(saved.device, saved.attribute, saved.value,
					 sizeof(saved.value));

		if (ret < 0)
			return error_system(error, ret, "cannot read %s of %s", saved.attribute,
					    saved.device->probed->name);
		if (!vector_push(&session->arena, &session->saved, saved))
			return error_no_memory(error);
	}
	return 0;
}

/* A CPU that powers down can lose its tracer's settings. Not every kernel has this file. */
static void hold_off_deep_idle(struct session *session)
{
	const int32_t microseconds = 0;

	session->idle_fd = open("/dev/cpu_dma_latency", O_WRONLY | O_CLOEXEC);
	if (session->idle_fd >= 0 &&
	    file_write_all(session->idle_fd, &microseconds, sizeof(microseconds)) < 0)
		cleanup_close(&session->idle_fd);
}

static int apply(struct session *session, struct recording *recording, struct cskit_error *error)
{
	vector_foreach(step, &session->plan->steps) {
		int ret = attribute_write(step->device, step->attribute, step->value);

		/* Even a refused enable can leave the sink with a buffer. */
		if (text_equal(step->attribute, "enable_source") && ret != -EBUSY)
			session->enabled_a_source = true;
		if (ret < 0 && !step->optional)
			return explain_refusal(step, ret, error);
	}
	vector_foreach(route, &session->plan->routing.routes) {
		struct snapshot_source *source = read_tracer_registers(
			&recording->arena, session->topology, route->tracer, error);

		if (!source)
			return error->code;
		if (!vector_push(&recording->arena, &recording->sources, source))
			return error_no_memory(error);
	}
	return 0;
}

int session_start(struct session *session, struct recording *recording, struct cskit_error *error)
{
	struct cskit_error second;

	hold_off_deep_idle(session);
	if (apply(session, recording, error) == 0)
		return 0;
	if (session_stop(session, NULL, &second) < 0)
		text_append(error->cause, sizeof(error->cause), "; then %s", second.cause);
	return error->code;
}

void session_clear(struct session *session)
{
	if (session->plan)
		cleanup_close(&session->idle_fd);
	arena_clear(&session->arena);
}
