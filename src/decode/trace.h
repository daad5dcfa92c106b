/* What every kind of input becomes: buffers, the sources in them, and their code. */
#ifndef DECODE_TRACE_H
#define DECODE_TRACE_H

#include <cskit/trace.h>

#include "common/cleanup.h"
#include "common/error.h"
#include "common/snapshot/manifest.h"
#include "image/address_space.h"

#define TRACE_ID_COUNT 128
#define LAST_TRACE_ID 0x6f /* higher ones, and 0, are reserved */
#define MAX_WARNINGS 20
#define TRACE_FORMS                                                                                \
	"give a folder that 'cskit capture' wrote, another Arm snapshot folder, or a sink's bytes"

enum protocol {
	PROTOCOL_UNKNOWN,
	PROTOCOL_ETM3,
	PROTOCOL_PTM,
	PROTOCOL_ETM4,
	PROTOCOL_ETE,
	PROTOCOL_STM,
};

enum core_profile {
	PROFILE_A,
	PROFILE_R,
	PROFILE_M
};

/* The registers that say how a source encoded its trace. Each protocol has only some. */
struct source_config {
	enum protocol protocol;
	enum core_profile profile;
	bool has_loop_branches; /* those of Armv8.1-M */
	uint8_t trace_id;
	uint32_t control; /* TRCCONFIGR, ETMCR or STMTCSR */
	uint32_t idr[14]; /* TRCIDR0 to 13; ETMIDR is the first */
	uint32_t ccer, devarch;
};

enum engine_choice {
	ENGINE_AUTO,
	ENGINE_NATIVE,
	ENGINE_OPENCSD,
};

struct trace_buffer {
	size_t index; /* in its trace */
	const char *name;
	struct file_map data;
	bool framed; /* 16-byte frames that mix sources; otherwise one source's bare bytes */
	bool wrapped;
};

struct trace_source {
	const char *name;
	const char *type; /* as the input spells it */
	int cpu;	  /* or -1 */
	const struct trace_buffer *buffer;
	struct source_config config;
	const struct address_space *code; /* for when the thread is not known */
};

struct trace_thread {
	uint32_t id;
	const char *name;
	const struct address_space *code;
};

struct cskit_trace {
	struct arena arena;
	const char *path;
	VECTOR(struct trace_buffer *) buffers;
	VECTOR(struct trace_source *) sources;
	enum thread_id_carrier thread_ids;
	VECTOR(struct trace_thread) threads; /* sorted by ID */
	bool follows_command;		     /* any other thread is of no interest */
	struct string_list warnings;
	enum engine_choice engine;
	struct address_space given_code; /* from --image: every other space ends in this one */
	bool is_bare;
	VECTOR(struct file_map) files;
	char *piped; /* a buffer that could not be mapped */
};

struct cskit_trace *trace_new(const char *path, struct cskit_error *error);
DEFINE_CLEANUP(cskit_trace);
DEFINE_CLEANUP(cskit_cursor);

/* Maps a file for as long as the trace lasts. Returns 0 or a negative errno. */
int trace_map_file(struct cskit_trace *trace, int folder_fd, const char *path,
		   struct file_map *map);
/* Repeats, and any past MAX_WARNINGS, are dropped. */
PRINTF_LIKE(2) void trace_warn(struct cskit_trace *trace, const char *format, ...);

const struct trace_thread *trace_find_thread(const struct cskit_trace *trace, uint32_t id);

static inline const char *transaction_name(uint32_t transaction)
{
	return transaction == CSKIT_TRANSACTION_STARTED	 ? "started"
	       : transaction == CSKIT_TRANSACTION_FAILED ? "failed"
							 : "committed";
}

#endif
