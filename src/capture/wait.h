#ifndef CAPTURE_WAIT_H
#define CAPTURE_WAIT_H

#include "capture/command.h"
#include "capture/tasks/watch.h"

struct capture_wait {
	struct command *command; /* NULL to wait for the time to pass instead */
	uint64_t duration_ms;
	int stop_fd; /* the wait ends early once this is readable; may be -1 */
	struct task_watch *watch;
	struct task_log *log;
};

/* Waits for the end of a capture, keeping up with the watch. Returns false if it was cut short. */
bool capture_wait(const struct capture_wait *wait);

#endif
