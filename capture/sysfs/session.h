/* What a capture is about to change on the running machine, and how to put that back. */
#ifndef CAPTURE_SYSFS_SESSION_H
#define CAPTURE_SYSFS_SESSION_H

#include "capture/plan/plan.h"
#include "capture/recording.h"
#include "capture/sysfs/sink.h"

/* How much there may be to undo, besides the settings. */
enum session_progress {
	SESSION_BEGUN,
	SESSION_HAS_BUFFERS, /* an enable that fails with EBUSY can still allocate one */
	SESSION_IS_TRACING,
};

struct session {
	struct arena arena;
	struct step_logger logger;
	const struct plan *plan; /* NULL when it is that of a killed capture */
	VECTOR(const struct cskit_device *) tracers;
	VECTOR(struct sink_file) sinks; /* none for perf */
	struct stm_routes stms;
	struct setting_list saved;
	enum session_progress progress;
	bool allows_idle;
	bool skips_reset; /* see trace_id_reset.h; the filters then stay as perf set them */
	bool has_drained; /* so the next segment follows a gap */
	int idle_fd;	  /* keeps the CPUs out of deep idle while it is open */
	int log_fd;
};

static inline struct session session_new(struct step_logger logger)
{
	return (struct session){ .logger = logger, .idle_fd = -1, .log_fd = -1 };
}

/* Returns a descriptor that keeps other captures out until it is closed, or a negative errno. */
int session_lock(struct cskit_error *error);
int session_require_permission(const struct cskit_device *tracer, struct cskit_error *error);

/* Finds the sinks' files, and reads the settings to put back. Changes nothing. */
int session_prepare(struct session *session, const struct plan *plan, struct cskit_error *error);
/* Writes the journal, and holds off deep idle. */
int session_begin(struct session *session, struct cskit_error *error);
/* Logs the write, and then makes it. Returns 0 or a negative errno. */
int session_write(const struct session *session, const struct cskit_device *device,
		  const char *attribute, const char *value);

/*
 * Records an enable that returned @ret. After any error but EBUSY, explain_refusal() may start a
 * tracer.
 */
static inline void session_note_enable(struct session *session, int ret)
{
	session->progress =
		MAX(session->progress, ret == -EBUSY ? SESSION_HAS_BUFFERS : SESSION_IS_TRACING);
}

/* Opens the sink unless it is open, adds its contents to @recording, and closes it. */
int session_read_sink(struct session *session, struct sink_file *file, struct recording *recording,
		      struct cskit_error *error);
/* Warns of new CoreSight timeouts in the kernel's log. Trace added after one follows a gap. */
void session_warn_of_timeouts(const struct session *session, struct recording *recording);

/*
 * Stops tracing, reads the sinks into @recording unless that is NULL, and restores the machine. It
 * carries on after a failure, and removes the journal only if all was restored. See teardown.c.
 */
int session_end(struct session *session, struct recording *recording, struct cskit_error *error);

void session_clear(struct session *session);

/* Explains the errno @code, with which the kernel refused @step, in terms of the board. */
int explain_refusal(const struct session *session, const struct plan *plan,
		    const struct setting *step, int code, struct cskit_error *error);

#endif
