/*
 * Follows the CPUs and feeds their tracers. QEMU tells a plugin nothing of exceptions, so one is
 * recognised by a jump to the vector table, and completed when Linux saves its return address.
 */
#ifndef MODEL_CPU_H
#define MODEL_CPU_H

#include "etm.h"

void cpu_attach_etm(unsigned int index, struct component *etm);

void cpu_enter_block(unsigned int index, const struct block *block);
void cpu_saved_return_address(unsigned int index, uint64_t return_address);
void cpu_set_context_id(unsigned int index, uint32_t context_id);

#endif
