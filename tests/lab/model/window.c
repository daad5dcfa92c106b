#include "window.h"

uint32_t window_get(const struct window *window, uint32_t offset)
{
	return window->values[offset / sizeof(uint32_t)];
}

uint64_t window_get64(const struct window *window, uint32_t offset)
{
	return window_get(window, offset) | (uint64_t)window_get(window, offset + 4) << 32;
}

void window_set(struct window *window, uint32_t offset, uint32_t value)
{
	window->values[offset / sizeof(uint32_t)] = value;
	window->page[offset / sizeof(uint32_t)] = value;
}

uint32_t window_take_store(struct window *window, uint32_t offset)
{
	uint32_t stored = window->page[offset / sizeof(uint32_t)];

	window_set(window, offset, window_get(window, offset));
	return stored;
}
