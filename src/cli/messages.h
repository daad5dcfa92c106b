/* What the program says on standard error. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "cli/command.h"

/* Returns STATUS_FAILED. */
enum exit_status failure(const struct cskit_error *error);
/* Returns STATUS_USAGE. @command is NULL before one is known. */
PRINTF_LIKE(2)
enum exit_status usage_error(const struct cli_command *command, const char *format, ...);
void warning(const char *text);
void remark(const char *text);

#endif
