#include "tracer.h"

uint64_t block_instruction_count(const struct block *block)
{
	return (block->end - block->start) / A64_INSTRUCTION_SIZE;
}

void tracer_enable(struct tracer *tracer, const struct tracer_config *config,
		   packet_consumer *consume, void *context)
{
	/* The context ID is the CPU's, and was set while no one was tracing. */
	*tracer = (struct tracer){
		.context_id = tracer->context_id,
		.time = tracer->time,
		.enabled = true,
		.config = *config,
	};
	packet_encoder_init(&tracer->encoder, consume, context);
}

void tracer_disable(struct tracer *tracer)
{
	packet_encoder_flush(&tracer->encoder);
	tracer->enabled = false;
}

/* Linux runs at EL1 in the upper half of the address space, and its programs in the lower. */
static struct execution_context context_at(const struct tracer *tracer, uint64_t address)
{
	return (struct execution_context){
		.exception_level = address > INT64_MAX,
		.has_context_id = tracer->config.traces_context_ids,
		.context_id = tracer->context_id,
	};
}

static bool context_changed(const struct tracer *tracer, const struct execution_context *context)
{
	return context->exception_level != tracer->sent_context.exception_level ||
	       (context->has_context_id && context->context_id != tracer->sent_context.context_id);
}

static void send_context(struct tracer *tracer, uint64_t address)
{
	tracer->sent_context = context_at(tracer, address);
	encode_address_with_context(&tracer->encoder, address, &tracer->sent_context);
}

static void send_timestamp(struct tracer *tracer)
{
	if (tracer->config.traces_timestamps)
		encode_timestamp(&tracer->encoder, tracer->time);
}

/* Returns whether it synchronised. */
static bool sync_if_due(struct tracer *tracer)
{
	const struct tracer_config *config = &tracer->config;
	bool period_is_over =
		config->sync_period && tracer->encoder.bytes_since_sync >= config->sync_period;

	if (tracer->has_synced && !period_is_over)
		return false;
	encode_sync(&tracer->encoder, config->counts_cycles, config->cycle_threshold);
	tracer->has_synced = true;
	return true;
}

static void start_viewing(struct tracer *tracer, uint64_t address)
{
	sync_if_due(tracer);
	encode_trace_on(&tracer->encoder);
	send_context(tracer, address);
	send_timestamp(tracer);
}

/* Execution goes on at @address. A decoder can work that out unless it @needs_address. */
static void continue_at(struct tracer *tracer, uint64_t address, bool needs_address)
{
	struct execution_context context = context_at(tracer, address);
	bool was_viewing = tracer->viewing;

	tracer->viewing = view_filter_passes(&tracer->config.filter, address, &context);
	if (!was_viewing) {
		if (tracer->viewing)
			start_viewing(tracer, address);
		return;
	}
	if (!context_changed(tracer, &context)) {
		if (needs_address)
			encode_address(&tracer->encoder, address);
	} else if (tracer->viewing) {
		send_context(tracer, address);
	}
	if (tracer->viewing && sync_if_due(tracer)) {
		send_context(tracer, address);
		send_timestamp(tracer);
	}
}

/* Every traced instruction takes one cycle. */
static void spend_cycles(struct tracer *tracer, uint64_t instructions)
{
	if (tracer->viewing && tracer->config.counts_cycles)
		tracer->unreported_cycles += (uint32_t)instructions;
}

static void send_branch(struct tracer *tracer, enum flow flow, bool taken)
{
	const struct tracer_config *config = &tracer->config;

	encode_atom(&tracer->encoder, taken);
	if (config->counts_cycles && tracer->unreported_cycles >= config->cycle_threshold) {
		encode_cycle_count(&tracer->encoder,
				   tracer->unreported_cycles - config->cycle_threshold);
		tracer->unreported_cycles = 0;
	}
	if (flow == FLOW_EXCEPTION_RETURN)
		encode_exception_return(&tracer->encoder);
}

/* The current block has run to its end, and the next instruction is at @next_address. */
static void retire_block(struct tracer *tracer, uint64_t next_address)
{
	const struct block *block = tracer->current;
	enum flow flow = block->flow;
	bool taken = flow != FLOW_CONDITIONAL_BRANCH || next_address != block->end;
	bool is_indirect = flow == FLOW_INDIRECT_BRANCH || flow == FLOW_EXCEPTION_RETURN;
	bool is_broadcast = tracer->config.broadcasts_branches && taken && flow != FLOW_ISB;

	spend_cycles(tracer, block_instruction_count(block));
	if (flow == FLOW_SEQUENTIAL || flow == FLOW_SYSTEM_CALL)
		return;
	if (tracer->viewing)
		send_branch(tracer, flow, taken);
	continue_at(tracer, next_address, is_indirect || is_broadcast);
}

void tracer_enter_block(struct tracer *tracer, const struct block *block)
{
	if (tracer->current)
		retire_block(tracer, block->start);
	else
		continue_at(tracer, block->start, true);
	tracer->current = block;
}

/* The syndrome register cannot be seen, so the type is inferred, and a trap is a data fault. */
static enum exception_type infer_exception_type(const struct block *block,
						enum exception_vector vector,
						uint64_t return_address)
{
	switch (vector) {
	case VECTOR_SYNCHRONOUS:
		if (return_address >= block->start && return_address < block->end)
			return EXCEPTION_DATA_FAULT;
		return block->flow == FLOW_SYSTEM_CALL ? EXCEPTION_CALL
						       : EXCEPTION_INSTRUCTION_FAULT;
	case VECTOR_IRQ:
		return EXCEPTION_IRQ;
	case VECTOR_FIQ:
		return EXCEPTION_FIQ;
	default:
		return EXCEPTION_SYSTEM_ERROR;
	}
}

void tracer_take_exception(struct tracer *tracer, enum exception_vector vector,
			   uint64_t return_address)
{
	const struct block *block = tracer->current;
	enum exception_type type;

	if (!block)
		return;
	type = infer_exception_type(block, vector, return_address);
	/* QEMU takes interrupts between blocks, so only a data fault cuts one short. */
	if (type == EXCEPTION_DATA_FAULT)
		spend_cycles(tracer, (return_address - block->start) / A64_INSTRUCTION_SIZE);
	else
		retire_block(tracer, return_address);
	if (tracer->viewing) {
		encode_exception(&tracer->encoder, type, return_address);
		send_timestamp(tracer);
	}
	tracer->current = NULL;
}
