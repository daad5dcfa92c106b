/* One capture from start to end: plan, apply, wait, drain, put back, save. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/request.h"
#include "common/error.h"

struct capture_outcome {
	bool saved; /* can be true after a failure, if that was in putting the board back */
	bool interrupted;
	int wait_status; /* of the command, as waitpid() gives it */
};

/*
 * Once @stop_fd, which may be -1, is readable, the capture ends early and is saved. The caller
 * must block each signal that would end the process: the kernel never stops a trace by itself.
 */
int capture_run(const struct capture_request *request, int stop_fd, struct capture_outcome *outcome,
		struct cskit_error *error);

#endif
