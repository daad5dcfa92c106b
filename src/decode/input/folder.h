/* The files of a trace that is a folder. It may be a stranger's, and the reader may be root. */
#ifndef DECODE_INPUT_FOLDER_H
#define DECODE_INPUT_FOLDER_H

#include "decode/trace.h"

/*
 * Maps @name for as long as the trace lasts. A link out of the folder is followed only to an
 * ordinary file that anyone may read. Returns 0 or a negative errno.
 */
int folder_map_file(struct cskit_trace *trace, const char *name, struct file_map *map);
/* strerror() for that. */
const char *folder_strerror(int code);

#endif
