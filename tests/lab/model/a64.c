#include "a64.h"

#include <stddef.h>

#include "bits.h"

#define REGISTER_MASK LOW_BITS(5)
#define BASE_REGISTER_SHIFT 5
#define STACK_POINTER 31

struct encoding {
	uint32_t mask;
	uint32_t value;
};

static const struct encoding direct_call = { 0xfc000000, 0x94000000 };
static const struct encoding indirect_call = { 0xfffffc1f, 0xd63f0000 };
static const struct encoding wait_for_interrupt = { 0xffffffff, 0xd503207f };
static const struct encoding hypervisor_call = { 0xffe0001f, 0xd4000002 };
static const struct encoding load_or_store = { 0xbe000000, 0xb8000000 };
static const struct encoding word_load = { 0xffc00000, 0xb9400000 };
static const struct encoding signed_word_load = { 0xffc00000, 0xb9800000 };
static const struct encoding context_id_write = { 0xffffffe0, 0xd518d020 };

/* The first match counts. */
static const struct {
	struct encoding encoding;
	enum flow flow;
} flows[] = {
	{ { 0x7c000000, 0x14000000 }, FLOW_DIRECT_BRANCH },	 /* B, BL */
	{ { 0xff000000, 0x54000000 }, FLOW_CONDITIONAL_BRANCH }, /* B.cond */
	{ { 0x7c000000, 0x34000000 }, FLOW_CONDITIONAL_BRANCH }, /* CBZ, CBNZ, TBZ, TBNZ */
	{ { 0xffffffff, 0xd69f03e0 }, FLOW_EXCEPTION_RETURN },
	{ { 0xfe000000, 0xd6000000 }, FLOW_INDIRECT_BRANCH }, /* BR, BLR, RET */
	{ { 0xfffff0ff, 0xd50330df }, FLOW_ISB },
	{ { 0xffe0001f, 0xd4000001 }, FLOW_SYSTEM_CALL },
};

static bool matches(uint32_t opcode, struct encoding encoding)
{
	return (opcode & encoding.mask) == encoding.value;
}

enum flow a64_flow(uint32_t opcode)
{
	for (size_t i = 0; i < ARRAY_LENGTH(flows); i++) {
		if (matches(opcode, flows[i].encoding))
			return flows[i].flow;
	}
	return FLOW_SEQUENTIAL;
}

enum pause a64_pause(uint32_t opcode)
{
	if (matches(opcode, wait_for_interrupt))
		return PAUSE_FOR_INTERRUPT;
	return matches(opcode, hypervisor_call) ? PAUSE_IN_FIRMWARE : PAUSE_NONE;
}

bool a64_is_call(uint32_t opcode)
{
	return matches(opcode, direct_call) || matches(opcode, indirect_call);
}

bool a64_may_access_device(uint32_t opcode)
{
	return matches(opcode, load_or_store) &&
	       ((opcode >> BASE_REGISTER_SHIFT) & REGISTER_MASK) != STACK_POINTER;
}

bool a64_is_word_load(uint32_t opcode)
{
	return matches(opcode, word_load) || matches(opcode, signed_word_load);
}

bool a64_writes_context_id(uint32_t opcode)
{
	return matches(opcode, context_id_write);
}

unsigned int a64_transfer_register(uint32_t opcode)
{
	return opcode & REGISTER_MASK;
}
