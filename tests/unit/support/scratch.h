/* A folder that is deleted, with all that it holds, at the end of its scope. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include <limits.h>
#include <stddef.h>

struct scratch {
	char path[PATH_MAX];
	int fd;
};

struct scratch scratch_new(void);
void scratch_clear(struct scratch *scratch);

/* Creates or replaces a file, and the folder that holds it. */
void scratch_write(const struct scratch *scratch, const char *name, const void *data, size_t size);

#endif
