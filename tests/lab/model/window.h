/*
 * A component's 4 KiB of registers. A plugin cannot add a device to QEMU, so the window is a page
 * of guest RAM that Linux is told not to use. The model hears of a store only after it has landed
 * there, so it keeps the true values in a copy and puts them back.
 */
#ifndef MODEL_WINDOW_H
#define MODEL_WINDOW_H

#include <stdint.h>

#define WINDOW_SIZE 0x1000u

struct window {
	uint32_t *page; /* what the guest loads and stores */
	uint32_t values[WINDOW_SIZE / sizeof(uint32_t)];
};

uint32_t window_get(const struct window *window, uint32_t offset);
uint64_t window_get64(const struct window *window, uint32_t offset);
void window_set(struct window *window, uint32_t offset, uint32_t value);

/* Undoes the guest's store to @offset, and returns the value that it stored. */
uint32_t window_take_store(struct window *window, uint32_t offset);

#endif
