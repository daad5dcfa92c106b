/* cmocka, the headers that it needs first, and test cases as table rows. */
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/cleanup.h"

/* A case in which @function's *state is a "struct @type" with these fields. */
#define ROW(title, function, type, ...)                                                            \
	{                                                                                          \
		title, function, .initial_state = &(struct type)                                   \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

/* On failure, shows both strings. */
#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* The same on every machine, so that a failure can be repeated. */
static inline uint32_t random_below(uint64_t *seed, size_t limit)
{
	*seed = *seed * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)((*seed >> 33) % limit);
}

#endif
