/* A trace port with no probe attached: it answers its driver and drops the trace. */
#include "bits.h"
#include "component.h"

enum tpiu_register {
	FFSR = 0x300,
	FFCR = 0x304,
};

#define FFSR_STOPPED BIT(1)
#define FFCR_MANUAL_FLUSH BIT(6)

static void tpiu_power_on(struct component *tpiu)
{
	window_set(&tpiu->window, FFSR, FFSR_STOPPED);
}

static void tpiu_write(struct component *tpiu, uint32_t offset, uint32_t value)
{
	/* A flush is over at once, and the driver waits for its bit to clear. */
	if (offset == FFCR)
		value &= ~FFCR_MANUAL_FLUSH;
	if (offset != FFSR)
		window_set(&tpiu->window, offset, value);
}

const struct component_type tpiu_type = {
	.size = sizeof(struct component),
	.peripheral_id = 0x004bb912,
	.device_type = 0x11,
	.device_id = 0xa0,
	.power_on = tpiu_power_on,
	.write = tpiu_write,
};
