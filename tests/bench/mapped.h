/* Both sides of a comparison get their input the same way. */
#ifndef BENCH_MAPPED_H
#define BENCH_MAPPED_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct mapped {
	const uint8_t *data;
	size_t size;
};

static inline struct mapped map_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat status;
	void *data;

	if (fd < 0 || fstat(fd, &status) < 0)
		err(1, "%s", path);
	data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		err(1, "%s", path);
	return (struct mapped){ data, (size_t)status.st_size };
}

#endif
