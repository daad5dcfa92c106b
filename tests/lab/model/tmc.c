/*
 * The trace memory controller, in two builds. The ETF has its own RAM, and is either a sink or a
 * link. The ETR is a sink that writes to guest RAM.
 */
#include <string.h>

#include "bits.h"
#include "bus.h"
#include "guest_ram.h"
#include "trace_buffer.h"

enum tmc_register {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	MODE = 0x028,
	DBA = 0x118,
	FFSR = 0x300,
	FFCR = 0x304,
};

#define STS_FULL BIT(0)
#define STS_READY BIT(2)
#define STS_FORMATTER_EMPTY BIT(3)
#define STS_EMPTY BIT(4)
#define RRD_NO_DATA 0xffffffffu
#define CTL_CAPTURE BIT(0)
#define MODE_HARDWARE_FIFO 2
#define FFSR_STOPPED BIT(1)
#define FFCR_MANUAL_FLUSH BIT(6)
#define FFCR_STOP_ON_FLUSH BIT(12)

#define WORD_SIZE 4u
#define ETF_RAM_SIZE 0x10000u

struct tmc {
	struct component component;
	bool running;
	struct frame_formatter formatter;
	struct trace_buffer buffer;
	struct trace_buffer last_capture; /* what a stale sink gives */
	bool is_stale;
};

struct etf {
	struct tmc tmc;
	uint8_t ram[ETF_RAM_SIZE];
};

static bool has_word_to_read(const struct tmc *tmc)
{
	return !tmc->running && tmc->buffer.unread >= WORD_SIZE;
}

/* Brings the registers that follow the buffer up to date, ready for the guest's next load. */
static void publish_state(struct tmc *tmc)
{
	const struct trace_buffer *buffer = &tmc->buffer;
	struct window *window = &tmc->component.window;
	uint32_t status = tmc->running ? 0 : STS_READY | STS_FORMATTER_EMPTY;
	uint32_t next_word = RRD_NO_DATA;

	if (buffer->wrapped)
		status |= STS_FULL;
	if (!buffer->unread)
		status |= STS_EMPTY;
	if (has_word_to_read(tmc))
		memcpy(&next_word, buffer->memory + buffer->read_offset, WORD_SIZE);
	window_set(window, STS, status);
	window_set(window, RRD, next_word);
	window_set(window, RRP, buffer->address + buffer->read_offset);
	window_set(window, RWP, buffer->address + buffer->write_offset);
	window_set(window, FFSR, tmc->running ? 0 : FFSR_STOPPED);
}

static bool is_link(const struct tmc *tmc)
{
	return window_get(&tmc->component.window, MODE) == MODE_HARDWARE_FIFO;
}

static void start_capture(struct tmc *tmc)
{
	const struct window *window = &tmc->component.window;
	struct trace_buffer buffer = { .size = window_get(window, RSZ) * WORD_SIZE };

	buffer.size -= buffer.size % FRAME_SIZE;
	if (tmc->component.type == &etf_type) {
		buffer.memory = ((struct etf *)tmc)->ram;
	} else if (buffer.size) {
		buffer.address = window_get(window, DBA);
		buffer.memory = guest_ram_at(window_get64(window, DBA), buffer.size);
	}
	tmc->buffer = buffer;
	tmc->running = true;
	frame_formatter_init(&tmc->formatter, trace_buffer_store, &tmc->buffer);
	tmc->is_stale = tmc->component.faults.has[FAULT_STALE] && tmc->last_capture.unread;
	if (tmc->is_stale && buffer.memory && !is_link(tmc))
		trace_buffer_append(&tmc->buffer, &tmc->last_capture);
}

static void stop_capture(struct tmc *tmc)
{
	if (tmc->running && tmc->buffer.unread && !tmc->is_stale)
		trace_buffer_copy(&tmc->last_capture, &tmc->buffer);
	tmc->running = false;
}

static void write_control(struct tmc *tmc, uint32_t value)
{
	struct window *window = &tmc->component.window;

	if (!(value & CTL_CAPTURE))
		stop_capture(tmc);
	else if (!(window_get(window, CTL) & CTL_CAPTURE))
		start_capture(tmc);
	window_set(window, CTL, value);
}

static void write_flush_control(struct tmc *tmc, uint32_t value)
{
	bool flushes = (value & FFCR_MANUAL_FLUSH) && tmc->running;

	if (flushes && tmc->component.faults.has[FAULT_STUCK_FLUSH]) {
		window_set(&tmc->component.window, FFCR, value);
		return;
	}
	if (flushes) {
		bus_flush_upstream(&tmc->component);
		frame_formatter_flush(&tmc->formatter);
		if (value & FFCR_STOP_ON_FLUSH)
			stop_capture(tmc);
	}
	window_set(&tmc->component.window, FFCR, value & ~FFCR_MANUAL_FLUSH);
}

static void move_read_pointer(struct trace_buffer *buffer, uint32_t pointer)
{
	if (!buffer->memory)
		return;
	buffer->read_offset = ((pointer - buffer->address) % buffer->size) & ~(WORD_SIZE - 1);
	buffer->unread = (buffer->write_offset + buffer->size - buffer->read_offset) % buffer->size;
}

static void tmc_write(struct component *component, uint32_t offset, uint32_t value)
{
	struct tmc *tmc = (struct tmc *)component;
	bool is_fixed = offset == RSZ && component->type == &etf_type;

	if (offset == CTL)
		write_control(tmc, value);
	else if (offset == FFCR)
		write_flush_control(tmc, value);
	else if (offset == RRP)
		move_read_pointer(&tmc->buffer, value);
	else if (!is_fixed)
		window_set(&component->window, offset, value);
	publish_state(tmc);
}

static void tmc_after_read(struct component *component, uint32_t offset)
{
	struct tmc *tmc = (struct tmc *)component;
	struct trace_buffer *buffer = &tmc->buffer;

	if (offset != RRD || !has_word_to_read(tmc))
		return;
	buffer->read_offset = (buffer->read_offset + WORD_SIZE) % buffer->size;
	buffer->unread -= WORD_SIZE;
	publish_state(tmc);
}

static void tmc_receive(struct component *component, unsigned int port,
			const struct trace_data *data)
{
	struct tmc *tmc = (struct tmc *)component;

	(void)port;
	if (!tmc->running)
		return;
	if (is_link(tmc)) {
		bus_send(component, 0, data);
	} else if (tmc->buffer.memory && !tmc->is_stale) {
		frame_formatter_add(&tmc->formatter, data->trace_id, data->bytes, data->length);
		publish_state(tmc);
	}
}

static void etr_power_on(struct component *component)
{
	publish_state((struct tmc *)component);
}

static void etf_power_on(struct component *component)
{
	window_set(&component->window, RSZ, ETF_RAM_SIZE / WORD_SIZE);
	publish_state((struct tmc *)component);
}

const struct component_type etf_type = {
	.size = sizeof(struct etf),
	.peripheral_id = 0x001bb961,
	.device_type = 0x32,
	.device_id = 0x380,
	.power_on = etf_power_on,
	.write = tmc_write,
	.after_read = tmc_after_read,
	.receive = tmc_receive,
};

const struct component_type etr_type = {
	.size = sizeof(struct tmc),
	.peripheral_id = 0x001bb961,
	.device_type = 0x21,
	.device_id = 0x340,
	.authentication_status = 0x33, /* the driver refuses an ETR without non-secure debug */
	.power_on = etr_power_on,
	.write = tmc_write,
	.after_read = tmc_after_read,
	.receive = tmc_receive,
};
