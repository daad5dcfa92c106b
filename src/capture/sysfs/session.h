/* Carries a plan out on the running machine, and puts the machine back. */
#ifndef CAPTURE_SYSFS_SESSION_H
#define CAPTURE_SYSFS_SESSION_H

#include "capture/plan.h"
#include "capture/recording.h"
#include "capture/sysfs/sink.h"

struct session {
	struct arena arena;
	const struct cskit_topology *topology;
	const struct plan *plan;
	VECTOR(struct sink_file) sinks;
	struct setting_list saved;
	bool enabled_a_source;
	int idle_fd; /* keeps the CPUs out of deep idle while it is open */
};

/* Returns a descriptor that keeps other captures out until it is closed, or a negative errno. */
int session_lock(struct cskit_error *error);

/* Checks what can be checked, and reads the settings to put back. Changes nothing. */
int session_prepare(struct session *session, const struct cskit_topology *topology,
		    const struct plan *plan, struct cskit_error *error);

/* Starts tracing. If it fails, it has put the machine back. */
int session_start(struct session *session, struct recording *recording, struct cskit_error *error);

/*
 * Stops tracing, reads the sinks into @recording unless that is NULL, and puts the machine back.
 * It goes on after a failure, so @recording can hold trace even then.
 */
int session_stop(struct session *session, struct recording *recording, struct cskit_error *error);

void session_clear(struct session *session);

#endif
