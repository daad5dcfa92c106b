#include "cli/board.h"

const char *store_linux_version(const char *text, void *field)
{
	return linux_parse(text, field) ? NULL : "a version such as 5.10";
}
