/* What the user asks of a capture. */
#ifndef CAPTURE_REQUEST_H
#define CAPTURE_REQUEST_H

#include "common/cpu_mask.h"

struct capture_request {
	const char *folder;
	struct cpu_mask cpus; /* empty for every CPU that can be traced */
	const char *sink;     /* NULL for the best one */
	uint64_t buffer_size; /* 0 to leave it as it is */

	/* Exactly one of these says when the capture ends. */
	char *const *command;
	uint64_t duration_ms;

	bool command_prints_to_stderr;
};

#endif
