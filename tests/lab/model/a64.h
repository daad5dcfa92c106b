/* What the model needs to know about A64 instructions. */
#ifndef MODEL_A64_H
#define MODEL_A64_H

#include <stdbool.h>
#include <stdint.h>

#define A64_INSTRUCTION_SIZE 4u

/* How an instruction affects the flow of a program, as far as a tracer cares. */
enum flow {
	FLOW_SEQUENTIAL,
	FLOW_DIRECT_BRANCH,
	FLOW_CONDITIONAL_BRANCH,
	FLOW_INDIRECT_BRANCH,
	FLOW_EXCEPTION_RETURN,
	FLOW_ISB,
	FLOW_SYSTEM_CALL,
};

/* How an instruction may stop its CPU for a while. */
enum pause {
	PAUSE_NONE,
	PAUSE_FOR_INTERRUPT,
	PAUSE_IN_FIRMWARE,
};

enum flow a64_flow(uint32_t opcode);
enum pause a64_pause(uint32_t opcode);

/* BL or BLR */
bool a64_is_call(uint32_t opcode);

/* A 32-bit or 64-bit LDR or STR that is not based on the stack pointer. */
bool a64_may_access_device(uint32_t opcode);

/* LDR Wt, [Xn, #offset] */
bool a64_is_word_load(uint32_t opcode);

/* MSR CONTEXTIDR_EL1, Xt */
bool a64_writes_context_id(uint32_t opcode);

/* The t of Wt or Xt. */
unsigned int a64_transfer_register(uint32_t opcode);

#endif
