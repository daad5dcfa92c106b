/* A live perf event and the ring through which its records come. */
#ifndef PERF_RING_H
#define PERF_RING_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PERF_MAX_RECORD 65536

struct perf_ring {
	int fd;				      /* becomes readable when the ring is half full */
	struct perf_event_mmap_page *control; /* NULL if the ring is not open */
	size_t page_size, data_size;
};

/* @data_size is a power of two. Returns 0 or a negative errno. */
int perf_ring_open(struct perf_ring *ring, struct perf_event_attr attributes, pid_t pid, int cpu,
		   size_t data_size);
/* Moves the oldest record to @record and returns its size, or 0 if there is none. */
size_t perf_ring_take(struct perf_ring *ring, uint8_t record[PERF_MAX_RECORD]);
void perf_ring_clear(struct perf_ring *ring);

#endif
