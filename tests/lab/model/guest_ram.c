#include "guest_ram.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where QEMU's virt machine puts RAM. */
#define RAM_BASE UINT64_C(0x40000000)

static uint8_t *ram;
static size_t ram_size;

int guest_ram_map(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return -1;
	ram_size = (size_t)lseek(fd, 0, SEEK_END);
	ram = mmap(NULL, ram_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return ram == MAP_FAILED ? -1 : 0;
}

void *guest_ram_at(uint64_t address, size_t size)
{
	if (address < RAM_BASE || size > ram_size || address - RAM_BASE > ram_size - size)
		return NULL;
	return ram + (address - RAM_BASE);
}
