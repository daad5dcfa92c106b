/* capture.yaml: what a snapshot's .ini files cannot hold. docs/capture-format.md has its keys. */
#ifndef COMMON_SNAPSHOT_MANIFEST_H
#define COMMON_SNAPSHOT_MANIFEST_H

#include <stdint.h>

#include "common/error.h"
#include "common/vector.h"

#define MANIFEST_FILE "capture.yaml"
#define MANIFEST_FORMAT 1
#define MANIFEST_MAX_SIZE (64 * MIB)

/* Where in the trace the ID of the running thread is. */
enum thread_id_carrier {
	THREAD_ID_NONE,
	THREAD_ID_IN_CONTEXT_ID,
	THREAD_ID_IN_VMID
};

struct manifest_request {
	struct string_list command; /* empty if every process was traced */
	uint64_t duration_ms;	    /* these two are 0 if they were not given */
	uint64_t buffer_size;
	const char *sink; /* may be NULL */
};

struct manifest_board {
	const char *model, *kernel; /* may be NULL */
};

struct manifest_buffer {
	const char *name, *device;
	uint64_t bytes;
	bool wrapped;
};

struct manifest_source {
	const char *name, *device;
	int cpu;
};

struct manifest_image {
	const char *path;     /* on the board */
	const char *file;     /* within the capture; NULL if it could not be saved */
	const char *build_id; /* may be NULL */
};

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the image's file */
	size_t image;	 /* an index */
};

struct mapping_list {
	struct mapping *items;
	size_t count, capacity;
};

/* One address space: a process gets another at each exec. They are listed oldest first. */
struct manifest_process {
	uint32_t pid;
	const char *name;
	VECTOR(uint32_t) threads;
	struct mapping_list mappings;
};

struct manifest {
	const char *created;
	struct manifest_request request;
	struct manifest_board board;
	enum thread_id_carrier thread_ids;
	VECTOR(struct manifest_buffer) buffers;
	VECTOR(struct manifest_source) sources;
	VECTOR(struct manifest_image) images;
	VECTOR(struct manifest_process *) processes;
	struct string_list warnings; /* what is known to be amiss */
};

/* Fails with -ENOENT if the folder has none. Errors name the file. */
int manifest_read(struct arena *arena, int folder_fd, struct manifest *manifest,
		  struct cskit_error *error);
int manifest_write(const struct manifest *manifest, int folder_fd, struct cskit_error *error);

static inline const char *thread_id_carrier_name(enum thread_id_carrier carrier)
{
	static const char *const names[] = { "none", "context-id", "vmid" };

	return names[carrier];
}

#endif
