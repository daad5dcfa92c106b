/* One line for each executed range, with the breaks between them. */
#ifndef DECODE_VIEW_RANGES_H
#define DECODE_VIEW_RANGES_H

#include "decode/view/summary.h"

/* Counts what it prints in @summary, which must have been begun. Stops if @out fails. */
int ranges_print(struct summary *summary, bool as_json, FILE *out, struct cskit_error *error);

#endif
