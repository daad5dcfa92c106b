/*
 * The part of QEMU's TCG plugin interface, version 1, that the model calls. Debian ships no header
 * for it. QEMU resolves these symbols when it loads the plugin.
 */
#ifndef MODEL_QEMU_API_H
#define MODEL_QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_API_VERSION 1
#define QEMU_CALLBACK_USES_NO_REGISTERS 0
#define QEMU_LOADS_AND_STORES 3

struct qemu_block;
struct qemu_instruction;
struct qemu_address;

typedef void qemu_translate_callback(uint64_t plugin, struct qemu_block *block);
typedef void qemu_execute_callback(unsigned int cpu, void *data);
typedef void qemu_memory_callback(unsigned int cpu, uint32_t access, uint64_t address, void *data);

/* What the plugin gives QEMU. */
__attribute__((visibility("default"))) extern const int qemu_plugin_version;
__attribute__((visibility("default"))) int qemu_plugin_install(uint64_t plugin, const void *info,
							       int argc, char **argv);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translate_callback *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_execute_callback *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction,
				      qemu_memory_callback *callback, int flags, int directions,
				      void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);

struct qemu_address *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct qemu_address *address);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct qemu_address *address);
bool qemu_plugin_mem_is_store(uint32_t access);
unsigned int qemu_plugin_mem_size_shift(uint32_t access);

#endif
