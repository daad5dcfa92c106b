#ifndef CLI_DECODE_H
#define CLI_DECODE_H

#include "cli/command.h"
#include "decode/view/summary.h"

/* summary_count_all(), showing progress on a terminal. */
int count_trace(struct summary *summary, unsigned int threads, struct cskit_error *error);
void print_decode_warnings(const struct summary *summary);

#endif
