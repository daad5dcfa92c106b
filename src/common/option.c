#include "common/option.h"

#include <limits.h>

#include "common/cpu_mask.h"
#include "common/number.h"

const char *store_true(const char *text, void *field)
{
	(void)text;
	*(bool *)field = true;
	return NULL;
}

const char *store_string(const char *text, void *field)
{
	*(const char **)field = text;
	return text[0] ? NULL : "a name";
}

const char *append_word(const char *text, void *field)
{
	struct word_list *list = field;

	if (list->count == MAX_WORDS)
		return "at most 16 values";
	return store_string(text, &list->items[list->count++]);
}

const char *store_size(const char *text, void *field)
{
	uint64_t *bytes = field;

	return parse_size(text, bytes) && *bytes ? NULL : "a size such as 512K or 16M";
}

const char *store_milliseconds(const char *text, void *field)
{
	uint64_t *time = field;

	return parse_duration(text, time) && *time ? NULL : "a time such as 200ms, 5s or 2m";
}

const char *store_cpus(const char *text, void *field)
{
	return cpu_mask_parse(text, field) ? NULL : "a list of CPUs up to 4095, such as 0-3,6";
}

const char *store_pid(const char *text, void *field)
{
	uint64_t pid;

	if (!parse_number(text, &pid) || !pid || pid > INT_MAX)
		return "a process ID";
	*(int *)field = (int)pid;
	return NULL;
}
