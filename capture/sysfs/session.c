#include "capture/sysfs/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "capture/kernel_log.h"
#include "capture/sysfs/attribute.h"
#include "capture/sysfs/journal.h"
#include "common/number.h"
#include "common/text.h"

/* Anyone who can open a file can lock it, and only root can open this one. It needs no /run. */
#define LOCK_FILE "/sys/bus/coresight/uevent"

#define LOG_LINES_SHOWN 3
#define SMALLEST_SIZE_TRIED (64 * KIB)

int session_lock(struct cskit_error *error)
{
	int fd = open(LOCK_FILE, O_WRONLY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;
	cleanup_close(&fd);
	if (errno == EWOULDBLOCK)
		return error_set(error, -EBUSY, "wait for it to end, or interrupt it",
				 "another capture is running");
	return error_system(error, -errno, "cannot lock " LOCK_FILE);
}

int session_require_permission(const struct cskit_device *tracer, struct cskit_error *error)
{
	int ret = attribute_check_writable(tracer, "enable_source");

	if (ret == 0)
		return 0;
	error_system(error, ret, "cannot control %s", tracer->probed->name);
	return error_suggest(error, ret == -EROFS ? "mount -o remount,rw /sys" : "run as root");
}

/*
 * An ETMv3's "mode" reads 0 at boot, and it traces everything. But writing 0 makes mode_store()
 * switch from excluding no range to including none (coresight-etm3x-sysfs.c, Linux 6.12).
 */
static bool is_unsafe_to_restore(const struct setting *saved)
{
	return saved->device->variant == VARIANT_ETM3 && text_equal(saved->attribute, "mode") &&
	       text_equal(saved->value, "0x0");
}

static int save_setting(struct session *session, struct setting saved, struct cskit_error *error)
{
	int ret = saved.value[0] ? 0
				 : attribute_read(saved.device, saved.attribute, saved.value,
						  sizeof(saved.value));

	if (ret < 0 && !saved.optional)
		return error_system(error, ret, "cannot read %s of %s", saved.attribute,
				    saved.device->probed->name);
	if (ret == 0 && !is_unsafe_to_restore(&saved) &&
	    !vector_push(&session->arena, &session->saved, saved))
		return error_no_memory(error);
	return 0;
}

int session_prepare(struct session *session, const struct plan *plan, struct cskit_error *error)
{
	session->plan = plan;
	session->stms = plan->routing.stms;
	vector_foreach(route, &plan->routing.routes) {
		if (!vector_push(&session->arena, &session->tracers, route->tracer))
			return error_no_memory(error);
	}
	vector_foreach_item(sink, &plan->routing.sinks) {
		struct sink_file file;

		if (plan->routing.through_perf)
			break;
		if (sink_file_find(&file, plan->topology, sink, error) < 0)
			return error->code;
		if (!vector_push(&session->arena, &session->sinks, file))
			return error_no_memory(error);
	}
	vector_foreach(wanted, &plan->saved) {
		if (save_setting(session, *wanted, error) < 0)
			return error->code;
	}
	return 0;
}

int session_begin(struct session *session, struct cskit_error *error)
{
	if (journal_write(session, error) < 0)
		return error->code;
	session->log_fd = kernel_log_open();
	session->progress = SESSION_BEGUN;
	session->has_drained = false;
	if (session->allows_idle)
		return 0;
	log_step(session->logger, "holding off deep idle");
	session->idle_fd = hold_off_deep_idle(session->plan->topology);
	return 0;
}

int session_write(const struct session *session, const struct cskit_device *device,
		  const char *attribute, const char *value)
{
	log_step(session->logger, "writing %s to %s/%s", value, device->probed->name, attribute);
	return attribute_write(device, attribute, value);
}

int session_read_sink(struct session *session, struct sink_file *file, struct recording *recording,
		      struct cskit_error *error)
{
	bool follows_gap = session->has_drained && !recording->was_held;
	struct manifest_segment segment = { .start =
						    follows_gap ? SEGMENT_DRAINED : SEGMENT_FRESH };
	AUTO_CLEAR(bytes) data = { 0 };
	int ret;

	log_step(session->logger, "reading %s", file->node.path);
	ret = file->fd < 0 ? sink_file_open(file, error) : 0;
	/*
	 * tmc_read_prepare_etr() gives EINVAL for a sink with no buffer. That happens if all of its
	 * CPUs have been offline since the last drain, or if a killed capture never started it or
	 * had read it already.
	 */
	if (ret == -EINVAL && (session->has_drained || !session->plan))
		return 0;
	ret = ret < 0 ? ret : sink_file_read(file, &data, error);
	sink_file_close(file);
	if (ret == 0 && !recording_add(recording, file->sink, &data, segment))
		return error_no_memory(error);
	return ret;
}

void session_warn_of_timeouts(const struct session *session, struct recording *recording)
{
	struct log_line line;

	while (kernel_log_next(session->log_fd, &line)) {
		if (!strcasestr(line.text, "coresight") || !strcasestr(line.text, "timeout"))
			continue;
		recording->has_timed_out = true;
		recording->loss = "a device did not flush its trace in time";
		recording_warn(recording,
			       "the end of the trace may be missing, since a device on the "
			       "path did not answer in time; the kernel says: %.200s",
			       line.text);
	}
}

void session_clear(struct session *session)
{
	vector_foreach(file, &session->sinks)
		sink_file_close(file);
	cleanup_close(&session->idle_fd);
	cleanup_close(&session->log_fd);
	arena_clear(&session->arena);
}

static const struct refusal {
	const char *attribute;
	int code;
	const char *meaning, *fix;
} refusals[] = {
	{ "enable_source", -EBUSY, "a device on its path is in use, or does not answer",
	  "stop any 'perf record -e cs_etm', any reader of the sink in /dev and any external "
	  "debugger; failing that, check the clocks and power of the path" },
	{ "enable_source", -ENOMEM, "there is no room for the sink's buffer",
	  "give a smaller --buffer-size, or boot with a larger cma=" },
	{ "enable_source", -ENXIO, "its CPU has gone offline",
	  "bring it online, or leave it out with --cpu" },
	{ "enable_source", -ETIME, "it stayed idle when it was started",
	  "check its power domain, and that firmware allows tracing" },
	{ "enable_source", -EINVAL, "the kernel found no usable path, or no free trace ID",
	  "cskit doctor" },
	{ "enable_source", -ENODEV, "the kernel found no path to the sink, or its CPU is offline",
	  "cskit doctor" },
	{ "ctxid_pid", -EINVAL, "it takes a thread ID only from the initial PID namespace",
	  "--backend perf" },
	{ "buffer_size", -EINVAL, "the size is not a whole number of pages",
	  "give a multiple of 64K" },
};

static int describe_refusal(const struct setting *step, int code, struct cskit_error *error)
{
	const char *name = step->device->probed->name;

	array_foreach(refusal, refusals) {
		if (refusal->code == code && text_equal(refusal->attribute, step->attribute))
			return error_set(error, code, refusal->fix, "%s refused %s=%s (%s): %s",
					 name, step->attribute, step->value, strerror(-code),
					 refusal->meaning);
	}
	return error_set(error, code, "cskit doctor", "%s refused %s=%s: %s", name, step->attribute,
			 step->value, strerror(-code));
}

static void quote_kernel(const struct session *session, struct cskit_error *error)
{
	struct log_line line;

	for (int count = 0; count < LOG_LINES_SHOWN && kernel_log_next(session->log_fd, &line);
	     count++)
		text_append(error->cause, sizeof(error->cause), "%s '%.200s'",
			    count ? "," : "; the kernel says", line.text);
}

/* The largest buffer that an ETR can get depends on DMA limits and fragmentation, so try sizes. */
static void suggest_size(const struct session *session, const struct route *route,
			 struct cskit_error *error)
{
	char text[32];
	uint64_t refused, size = SMALLEST_SIZE_TRIED;

	if (attribute_read(route->sink, "buffer_size", text, sizeof(text)) < 0 ||
	    !parse_number(text, &refused))
		return;
	while (size < refused)
		size *= 2;
	while ((size /= 2) >= SMALLEST_SIZE_TRIED) {
		text_format(text, sizeof(text), "0x%" PRIx64, size);
		if (session_write(session, route->sink, "buffer_size", text) == 0 &&
		    session_write(session, route->tracer, "enable_source", "1") == 0) {
			error_suggest(error,
				      "--buffer-size %" PRIu64
				      "%c fits now; for more, boot with a larger cma=",
				      size < MIB ? size / KIB : size / MIB, size < MIB ? 'K' : 'M');
			return;
		}
	}
}

int explain_refusal(const struct session *session, const struct plan *plan,
		    const struct setting *step, int code, struct cskit_error *error)
{
	describe_refusal(step, code, error);
	quote_kernel(session, error);
	vector_foreach(route, &plan->routing.routes) {
		if (code == -ENOMEM && route->tracer == step->device &&
		    route->sink->variant == VARIANT_ETR &&
		    text_equal(step->attribute, "enable_source"))
			suggest_size(session, route, error);
	}
	return code;
}
