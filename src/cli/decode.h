#ifndef CLI_DECODE_H
#define CLI_DECODE_H

#include "cli/command.h"
#include "decode/view/summary.h"

/* Prints the warnings of a finished decode and, if it found nothing, why. */
enum exit_status conclude_decode(const struct summary *summary);

#endif
