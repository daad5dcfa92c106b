#ifndef DECODE_INPUT_OPEN_H
#define DECODE_INPUT_OPEN_H

#include "common/snapshot/snapshot.h"
#include "decode/trace.h"

/* A tracer of the board that a bare buffer came from. */
struct known_tracer {
	const struct snapshot_source *registers; /* with its name */
	int cpu;
};

/* All zeros is the default. */
struct trace_options {
	enum engine_choice engine;
	struct string_list images; /* "FILE" or "FILE@ADDRESS" */
	VECTOR(struct known_tracer) tracers;
	const struct bundle *bundle; /* read in place of the path; it must outlast the trace */
};

/* cskit_trace_open(), with options. */
struct cskit_trace *trace_open(const char *path, const struct trace_options *options,
			       struct cskit_error *error);

/* The steps for a file that holds nothing but a sink's bytes, and for --image. */
int read_bare_buffer(struct cskit_trace *trace, struct file_map data,
		     const struct trace_options *options, struct cskit_error *error);
int read_given_image(struct cskit_trace *trace, const char *argument, struct cskit_error *error);

#endif
