/*
 * Prints how many instructions and calls each source of a trace recorded.
 * Further arguments are options of the trace, such as "symfs=rootfs".
 *
 *	cc count-instructions.c -lcskit -o count-instructions
 *	./count-instructions examples/capture
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <cskit/trace.h>

struct counts {
	uint64_t instructions, calls;
};

static void warn(const char *text)
{
	fprintf(stderr, "count-instructions: %s\n", text);
}

static void count_range(struct counts *counts, const struct cskit_range *range)
{
	counts->instructions += range->instructions;
	if (range->taken &&
	    (range->branch == CSKIT_BRANCH_CALL || range->branch == CSKIT_BRANCH_INDIRECT_CALL))
		counts->calls++;
}

static int print_source(const struct cskit_trace *trace, size_t source, struct cskit_error *error)
{
	struct cskit_cursor *cursor = cskit_cursor_new(trace, source, error);
	const struct cskit_event *events;
	struct counts counts = { 0 };
	int length;

	if (!cursor && error->code == -ENOTSUP) {
		warn(error->cause);
		return 0;
	}
	if (!cursor)
		return error->code;
	while ((length = cskit_cursor_next(cursor, &events, error)) > 0) {
		for (int i = 0; i < length; i++) {
			if (events[i].type == CSKIT_EVENT_RANGE)
				count_range(&counts, &events[i].range);
		}
	}
	cskit_cursor_free(cursor);
	if (length == 0)
		printf("%s: %" PRIu64 " instructions, %" PRIu64 " calls\n",
		       cskit_trace_source_name(trace, source), counts.instructions, counts.calls);
	return length;
}

int main(int argc, const char **argv)
{
	struct cskit_trace *trace;
	struct cskit_error error;
	int ret;

	if (argc < 2) {
		fputs("usage: count-instructions TRACE [OPTION...]\n", stderr);
		return EXIT_FAILURE;
	}
	trace = cskit_trace_open(argv[1], &argv[2], &error);
	ret = trace ? 0 : error.code;
	for (size_t i = 0; trace && cskit_trace_warning(trace, i); i++)
		warn(cskit_trace_warning(trace, i));
	for (size_t source = 0; ret == 0 && cskit_trace_source_name(trace, source); source++)
		ret = print_source(trace, source, &error);
	cskit_trace_free(trace);
	if (ret < 0)
		warn(error.cause);
	return ret < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
