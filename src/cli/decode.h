#ifndef CLI_DECODE_H
#define CLI_DECODE_H

#include "cli/command.h"
#include "decode/view/summary.h"

void print_decode_warnings(const struct summary *summary);

#endif
