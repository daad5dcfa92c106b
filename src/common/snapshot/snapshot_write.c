#include <inttypes.h>
#include <limits.h>

#include "common/file.h"
#include "common/snapshot/snapshot.h"
#include "common/text.h"

typedef void ini_printer(FILE *out, const void *subject);

static void print_core(FILE *out, const void *subject)
{
	const struct snapshot_core *core = subject;

	fprintf(out, "[device]\nname=%s\nclass=core\ntype=%s\n", core->name, core->type);
	/* A debugger wants these to open the snapshot, though a trace has no use for them. */
	fputs("\n[regs]\nPC(size:64)=0x0\nSP(size:64)=0x0\nCPSR=0x0\n", out);
	for (size_t i = 0; i < core->dumps.count; i++) {
		const struct snapshot_dump *dump = &core->dumps.items[i];

		fprintf(out, "\n[dump%zu]\nfile=%s\naddress=0x%" PRIx64 "\noffset=0x%" PRIx64 "\n",
			i, dump->file, dump->address, dump->offset);
		if (dump->length != WHOLE_FILE)
			fprintf(out, "length=0x%" PRIx64 "\n", dump->length);
		if (dump->space)
			fprintf(out, "space=%s\n", dump->space);
	}
}

static void print_source(FILE *out, const void *subject)
{
	const struct snapshot_source *source = subject;

	fprintf(out, "[device]\nname=%s\nclass=trace_source\ntype=%s\n\n[regs]\n", source->name,
		source->type);
	vector_foreach(saved, &source->registers)
		fprintf(out, "%s=0x%08" PRIx64 "\n", saved->name, saved->value);
}

static void print_trace(FILE *out, const void *subject)
{
	const struct snapshot *snapshot = subject;

	fputs("[trace_buffers]\nbuffers=", out);
	for (size_t i = 0; i < snapshot->buffers.count; i++)
		fprintf(out, "%sbuffer%zu", i ? "," : "", i);
	for (size_t i = 0; i < snapshot->buffers.count; i++) {
		const struct snapshot_buffer *buffer = snapshot->buffers.items[i];

		fprintf(out, "\n\n[buffer%zu]\nname=%s\nformat=%s\nfile=", i, buffer->name,
			buffer->format);
		vector_foreach(file, &buffer->files)
			fprintf(out, "%s%s", file == buffer->files.items ? "" : ",", *file);
	}
	fputs("\n\n[source_buffers]\n", out);
	vector_foreach_item(source, &snapshot->sources) {
		if (source->buffer)
			fprintf(out, "%s=%s\n", source->name, source->buffer->name);
	}
	fputs("\n[core_trace_sources]\n", out);
	vector_foreach_item(source, &snapshot->sources) {
		if (source->core)
			fprintf(out, "%s=%s\n", source->core->name, source->name);
	}
}

static void print_index(FILE *out, const void *subject)
{
	const struct snapshot *snapshot = subject;
	size_t count = 0;

	fputs("[snapshot]\nversion=1.0\n\n[device_list]\n", out);
	vector_foreach_item(core, &snapshot->cores)
		fprintf(out, "device%zu=%s.ini\n", count++, core->name);
	vector_foreach_item(source, &snapshot->sources)
		fprintf(out, "device%zu=%s.ini\n", count++, source->name);
	fputs("\n[trace]\nmetadata=trace.ini\n", out);
}

static int write_ini(int folder_fd, const char *name, ini_printer *print, const void *subject,
		     struct cskit_error *error)
{
	char file[PATH_MAX];
	FILE *out;
	int ret;

	text_format(file, sizeof(file), "%s.ini", name);
	out = file_create(folder_fd, file);
	if (out)
		print(out, subject);
	ret = out ? file_finish(out) : negative_errno();
	return ret < 0 ? error_system(error, ret, "cannot write %s", file) : 0;
}

int snapshot_write(const struct snapshot *snapshot, int folder_fd, struct cskit_error *error)
{
	vector_foreach_item(core, &snapshot->cores) {
		if (write_ini(folder_fd, core->name, print_core, core, error) < 0)
			return error->code;
	}
	vector_foreach_item(source, &snapshot->sources) {
		if (write_ini(folder_fd, source->name, print_source, source, error) < 0)
			return error->code;
	}
	if (write_ini(folder_fd, "trace", print_trace, snapshot, error) < 0)
		return error->code;
	return write_ini(folder_fd, "snapshot", print_index, snapshot, error);
}
