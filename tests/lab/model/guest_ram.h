/* The guest's RAM: a file that both QEMU and the model map. */
#ifndef MODEL_GUEST_RAM_H
#define MODEL_GUEST_RAM_H

#include <stddef.h>
#include <stdint.h>

/* Returns 0, or -1 with errno set. */
int guest_ram_map(const char *path);

/* Returns the @size bytes at physical @address, or NULL unless they are all RAM. */
void *guest_ram_at(uint64_t address, size_t size);

#endif
