#ifndef DECODE_VIEW_COLUMN_H
#define DECODE_VIEW_COLUMN_H

#include "common/text.h"

/* @name as one printable word that cannot start a comment. NULL when memory runs out. */
static inline const char *column_name(struct arena *arena, const char *name)
{
	const char *printable = text_printable(arena, name);
	char *column = printable ? arena_strdup(arena, printable) : NULL;

	for (char *at = column ? strpbrk(column, " #") : NULL; at; at = strpbrk(at, " #"))
		*at = '_';
	return column;
}

#endif
