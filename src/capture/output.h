/* The folder that a capture goes into. */
#ifndef CAPTURE_OUTPUT_H
#define CAPTURE_OUTPUT_H

#include <stdbool.h>

#include "common/error.h"

/* All zeros is no folder. */
struct output {
	const char *path;
	int fd;
	bool created;
};

/* Creates @path, for its owner alone, or takes it if it is empty and can be written. */
int output_open(struct output *output, const char *path, struct cskit_error *error);
/* A folder that was created and is still empty is removed. */
void output_clear(struct output *output);

#endif
