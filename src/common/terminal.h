/* Text for an 80-column console. Bytes that are not printable ASCII come out as \xNN. */
#ifndef COMMON_TERMINAL_H
#define COMMON_TERMINAL_H

#include <stdio.h>

#include "common/macros.h"

#define TERMINAL_COLUMNS 80

/* Returns the number of columns written. */
size_t terminal_put(FILE *out, const char *text);

/*
 * Writes @lead and then the text, broken between words, and ends the line. Further lines are
 * indented by @indent columns.
 */
PRINTF_LIKE(4)
void terminal_paragraph(FILE *out, const char *lead, size_t indent, const char *format, ...);

#endif
