/*
 * Instruments guest code as QEMU translates it. All that the model knows about Linux's own code is
 * here: a plugin cannot read CPU registers, so it catches their values as they pass through memory.
 */
#ifndef MODEL_HOOKS_H
#define MODEL_HOOKS_H

#include <stdint.h>

void hooks_install(uint64_t plugin);

#endif
