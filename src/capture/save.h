/* Writes a finished capture as a snapshot folder with a manifest. */
#ifndef CAPTURE_SAVE_H
#define CAPTURE_SAVE_H

#include "capture/recording.h"
#include "capture/route.h"
#include "capture/tasks/log.h"

struct finished_capture {
	const struct capture_request *request;
	const struct cskit_topology *topology;
	const struct routing *routing;
	const struct recording *recording;
	struct task_log *tasks;
	const char *task_watch_failure; /* may be NULL */
};

int capture_save(const struct finished_capture *capture, int folder_fd, struct cskit_error *error);

/* Fills in the manifest's account of the request and the board. False when memory runs out. */
bool describe_circumstances(struct arena *arena, const struct finished_capture *capture,
			    struct manifest *manifest);

#endif
