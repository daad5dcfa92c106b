#include "cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "soc.h"

#define VECTOR_TABLE_SIZE UINT64_C(0x800)
#define VECTOR_SIZE UINT64_C(0x80)
#define MAX_HELD_BLOCKS 16

struct cpu {
	struct component *etm;
	struct tracer *tracer;
	uint64_t paused_at_ms;
	enum pause pause; /* at the end of the latest block */
	bool in_system_call;
	/* The handler's first blocks, kept from the tracer until it has heard of the exception. */
	const struct block *held[MAX_HELD_BLOCKS];
	size_t held_count;
};

static struct cpu cpus[SOC_CPU_COUNT];
static uint64_t vector_table;
/* The clock behind timestamps: the instructions that all CPUs have started. */
static uint64_t instruction_clock;

void cpu_attach_etm(unsigned int index, struct component *etm)
{
	cpus[index].etm = etm;
	cpus[index].tracer = etm_tracer(etm);
}

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

static void follow_pauses(struct cpu *cpu, const struct block *block)
{
	if (cpu->pause == PAUSE_FOR_INTERRUPT)
		etm_cpu_idled(cpu->etm, now_ms() - cpu->paused_at_ms);
	/* A CPU that the firmware turned off starts again with no MMU, so at a low address. */
	if (cpu->pause == PAUSE_IN_FIRMWARE && block->start <= INT64_MAX)
		etm_cpu_restarted(cpu->etm);
	cpu->pause = block->pause;
	if (cpu->pause == PAUSE_FOR_INTERRUPT)
		cpu->paused_at_ms = now_ms();
}

/* Whatever runs after the first system call is in the table, which all CPUs share. */
static void look_for_vector_table(struct cpu *cpu, const struct block *block)
{
	if (cpu->in_system_call)
		vector_table = block->start & ~(VECTOR_TABLE_SIZE - 1);
	cpu->in_system_call = block->flow == FLOW_SYSTEM_CALL;
}

static bool is_vector(uint64_t address)
{
	return address - vector_table < VECTOR_TABLE_SIZE && address % VECTOR_SIZE == 0;
}

static void hold_block(struct cpu *cpu, const struct block *block)
{
	if (cpu->held_count == MAX_HELD_BLOCKS) {
		fputs("model: this kernel does not save ELR_EL1 as hooks.c expects\n", stderr);
		abort();
	}
	cpu->held[cpu->held_count++] = block;
}

void cpu_enter_block(unsigned int index, const struct block *block)
{
	struct cpu *cpu = &cpus[index];

	instruction_clock += block_instruction_count(block);
	if (!vector_table)
		look_for_vector_table(cpu, block);
	if (cpu->pause != PAUSE_NONE || block->pause != PAUSE_NONE)
		follow_pauses(cpu, block);
	if (!cpu->tracer->enabled)
		return;
	cpu->tracer->time = instruction_clock;
	if (cpu->held_count || is_vector(block->start))
		hold_block(cpu, block);
	else
		tracer_enter_block(cpu->tracer, block);
}

void cpu_saved_return_address(unsigned int index, uint64_t return_address)
{
	struct cpu *cpu = &cpus[index];
	enum exception_vector vector;

	if (!cpu->held_count)
		return;
	vector = (enum exception_vector)(cpu->held[0]->start / VECTOR_SIZE % VECTOR_KIND_COUNT);
	tracer_take_exception(cpu->tracer, vector, return_address);
	for (size_t i = 0; i < cpu->held_count; i++)
		tracer_enter_block(cpu->tracer, cpu->held[i]);
	cpu->held_count = 0;
}

void cpu_set_context_id(unsigned int index, uint32_t context_id)
{
	cpus[index].tracer->context_id = context_id;
}
