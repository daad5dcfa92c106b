/* What views may ask a cursor, beyond the public calls. */
#ifndef DECODE_CURSOR_H
#define DECODE_CURSOR_H

#include "decode/trace.h"

const char *cursor_engine_name(const struct cskit_cursor *cursor);
/* How many of its source's bytes it has decoded so far. */
uint64_t cursor_bytes(const struct cskit_cursor *cursor);

#endif
