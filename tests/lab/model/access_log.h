/* A line for each register access, as "COMPONENT read|write OFFSET VALUE". */
#ifndef MODEL_ACCESS_LOG_H
#define MODEL_ACCESS_LOG_H

#include <stdint.h>

/* Returns 0, or -1 with errno set. Until it is called, nothing is logged. */
int access_log_open(const char *path);

void access_log_add(const char *component, const char *operation, uint32_t offset, uint32_t value);

#endif
