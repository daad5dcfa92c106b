#include "hooks.h"

#include <stdlib.h>
#include <string.h>

#include "cpu.h"
#include "fault_switch.h"
#include "guest_ram.h"
#include "qemu_api.h"
#include "soc.h"

/* Linux's address space with "nokaslr": modules, then the kernel image. */
#define MODULES_START UINT64_C(0xffff800000000000)
#define KERNEL_IMAGE_START UINT64_C(0xffff800080000000)

/* STP X22, X23, [SP, #256]: the exception entry code saves ELR_EL1 and SPSR_EL1. */
#define OPCODE_SAVE_RETURN_ADDRESS 0xa9105ff6u
/* DMB OSHLD, which follows the load in readl(). */
#define OPCODE_DEVICE_READ_BARRIER 0xd50331bfu

/* How many instructions the compiler may put between a load and its use. */
#define LOOKAHEAD 8

#define REGISTER_SIZE 4u

/* Returns 0, which is not RAM, for an access to one of QEMU's own devices. */
static uint64_t physical_address(uint32_t access, uint64_t address)
{
	const struct qemu_address *resolved = qemu_plugin_get_hwaddr(access, address);

	if (!resolved || qemu_plugin_hwaddr_is_io(resolved))
		return 0;
	return qemu_plugin_hwaddr_phys_addr(resolved);
}

static size_t access_size(uint32_t access)
{
	return (size_t)1 << qemu_plugin_mem_size_shift(access);
}

/* The value that has just been loaded or stored. The guest and the host are little-endian. */
static uint64_t accessed_value(uint32_t access, uint64_t address, size_t size)
{
	const void *memory = guest_ram_at(physical_address(access, address), size);
	uint64_t value = 0;

	if (memory)
		memcpy(&value, memory, size);
	return value;
}

static void on_device_access(unsigned int cpu, uint32_t access, uint64_t address, void *unused)
{
	uint64_t physical = physical_address(access, address);

	(void)cpu;
	(void)unused;
	/* A 64-bit access is to two registers. */
	for (size_t done = 0; done < access_size(access); done += REGISTER_SIZE) {
		struct component *component = soc_component_at(physical + done);
		uint32_t offset = (uint32_t)((physical + done) % WINDOW_SIZE);

		if (!component)
			return;
		if (component_register_is_lock(offset))
			fault_switch_poll();
		if (qemu_plugin_mem_is_store(access))
			component_handle_store(component, offset);
		else
			component_handle_load(component, offset);
	}
}

static void on_return_address_saved(unsigned int cpu, uint32_t access, uint64_t address,
				    void *unused)
{
	(void)unused;
	cpu_saved_return_address(cpu, accessed_value(access, address, sizeof(uint64_t)));
}

static void on_context_id_loaded(unsigned int cpu, uint32_t access, uint64_t address, void *unused)
{
	(void)unused;
	cpu_set_context_id(cpu, (uint32_t)accessed_value(access, address, sizeof(uint32_t)));
}

static void on_block(unsigned int cpu, void *block)
{
	cpu_enter_block(cpu, block);
}

/*
 * Tells from the code after the word load at @code what the load is for. That code may be in the
 * next block, so it is read from RAM, where the kernel image is contiguous.
 */
static qemu_memory_callback *hook_for_word_load(const uint32_t *code)
{
	unsigned int loaded = a64_transfer_register(code[0]);

	for (size_t ahead = 1; ahead <= LOOKAHEAD; ahead++) {
		uint32_t opcode = code[ahead];
		bool same_register = a64_transfer_register(opcode) == loaded;

		if (a64_writes_context_id(opcode) && same_register)
			return on_context_id_loaded;
		if (opcode == OPCODE_DEVICE_READ_BARRIER)
			return on_device_access;
		if (a64_flow(opcode) != FLOW_SEQUENTIAL ||
		    (a64_is_word_load(opcode) && same_register))
			break;
	}
	return NULL;
}

static uint32_t opcode_of(const struct qemu_instruction *instruction)
{
	uint32_t opcode;

	memcpy(&opcode, qemu_plugin_insn_data(instruction), sizeof(opcode));
	return opcode;
}

/*
 * Watching every access would be slow. The CoreSight drivers are modules; the kernel image itself
 * only reads the components' IDs, with readl().
 */
static qemu_memory_callback *hook_for(const struct qemu_instruction *instruction, uint64_t address)
{
	uint32_t opcode = opcode_of(instruction);

	if (address < KERNEL_IMAGE_START)
		return a64_may_access_device(opcode) ? on_device_access : NULL;
	if (opcode == OPCODE_SAVE_RETURN_ADDRESS)
		return on_return_address_saved;
	if (a64_is_word_load(opcode))
		return hook_for_word_load(qemu_plugin_insn_haddr(instruction));
	return NULL;
}

static void on_translate(uint64_t plugin, struct qemu_block *translated)
{
	size_t count = qemu_plugin_tb_n_insns(translated);
	uint32_t last_opcode = opcode_of(qemu_plugin_tb_get_insn(translated, count - 1));
	/* Never freed: QEMU does not say when it drops one block. */
	struct block *block = malloc(sizeof(*block));

	(void)plugin;
	if (!block)
		abort();
	block->start = qemu_plugin_tb_vaddr(translated);
	block->end = block->start + count * A64_INSTRUCTION_SIZE;
	block->flow = a64_flow(last_opcode);
	block->ends_in_call = a64_is_call(last_opcode);
	block->pause = a64_pause(last_opcode);
	qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, QEMU_CALLBACK_USES_NO_REGISTERS,
					     block);
	if (block->start < MODULES_START)
		return;
	for (size_t i = 0; i < count; i++) {
		struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translated, i);
		qemu_memory_callback *hook = hook_for(instruction, block->start);

		if (hook)
			qemu_plugin_register_vcpu_mem_cb(instruction, hook,
							 QEMU_CALLBACK_USES_NO_REGISTERS,
							 QEMU_LOADS_AND_STORES, NULL);
	}
}

void hooks_install(uint64_t plugin)
{
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translate);
}
