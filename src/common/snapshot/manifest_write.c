#include "common/file.h"
#include "common/format/yaml_out.h"
#include "common/snapshot/manifest.h"

static void write_strings(struct yaml_writer *writer, const char *key,
			  const struct string_list *list, enum yaml_layout layout)
{
	if (!list->count)
		return;
	yaml_out_list(writer, key, layout);
	vector_foreach_item(text, list)
		yaml_out_text(writer, NULL, text);
	yaml_out_end(writer);
}

static void write_circumstances(struct yaml_writer *writer, const struct manifest *manifest)
{
	const struct manifest_request *request = &manifest->request;

	yaml_out_text(writer, "written_by", "cskit " CSKIT_VERSION);
	yaml_out_text(writer, "created", manifest->created);

	yaml_out_map(writer, "request", BLOCK);
	write_strings(writer, "command", &request->command, ONE_LINE);
	if (request->duration_ms)
		yaml_out_number(writer, "duration_ms", request->duration_ms);
	if (request->buffer_size)
		yaml_out_number(writer, "buffer_size", request->buffer_size);
	yaml_out_text(writer, "sink", request->sink);
	yaml_out_end(writer);

	yaml_out_map(writer, "board", BLOCK);
	yaml_out_text(writer, "model", manifest->board.model);
	yaml_out_text(writer, "kernel", manifest->board.kernel);
	yaml_out_end(writer);
	write_strings(writer, "warnings", &manifest->warnings, BLOCK);
}

static void write_devices(struct yaml_writer *writer, const struct manifest *manifest)
{
	yaml_out_list(writer, "buffers", BLOCK);
	vector_foreach(buffer, &manifest->buffers) {
		yaml_out_map(writer, NULL, ONE_LINE);
		yaml_out_text(writer, "name", buffer->name);
		yaml_out_text(writer, "device", buffer->device);
		yaml_out_number(writer, "bytes", buffer->bytes);
		yaml_out_bool(writer, "wrapped", buffer->wrapped);
		yaml_out_end(writer);
	}
	yaml_out_end(writer);

	yaml_out_list(writer, "sources", BLOCK);
	vector_foreach(source, &manifest->sources) {
		yaml_out_map(writer, NULL, ONE_LINE);
		yaml_out_text(writer, "name", source->name);
		yaml_out_text(writer, "device", source->device);
		yaml_out_number(writer, "cpu", (uint64_t)source->cpu);
		yaml_out_end(writer);
	}
	yaml_out_end(writer);
}

static void write_process(struct yaml_writer *writer, const struct manifest_process *process)
{
	yaml_out_map(writer, NULL, BLOCK);
	yaml_out_number(writer, "pid", process->pid);
	yaml_out_text(writer, "name", process->name);
	yaml_out_list(writer, "threads", ONE_LINE);
	vector_foreach(thread, &process->threads)
		yaml_out_number(writer, NULL, *thread);
	yaml_out_end(writer);
	yaml_out_list(writer, "mappings", BLOCK);
	vector_foreach(mapping, &process->mappings) {
		yaml_out_map(writer, NULL, ONE_LINE);
		yaml_out_address(writer, "start", mapping->start);
		yaml_out_address(writer, "end", mapping->end);
		yaml_out_address(writer, "offset", mapping->offset);
		yaml_out_number(writer, "image", mapping->image);
		yaml_out_end(writer);
	}
	yaml_out_end(writer);
	yaml_out_end(writer);
}

static void write_code(struct yaml_writer *writer, const struct manifest *manifest)
{
	yaml_out_text(writer, "thread_ids", thread_id_carrier_name(manifest->thread_ids));
	yaml_out_list(writer, "images", BLOCK);
	vector_foreach(image, &manifest->images) {
		yaml_out_map(writer, NULL, BLOCK);
		yaml_out_text(writer, "path", image->path);
		yaml_out_text(writer, "file", image->file);
		yaml_out_text(writer, "build_id", image->build_id);
		yaml_out_end(writer);
	}
	yaml_out_end(writer);

	yaml_out_list(writer, "processes", BLOCK);
	vector_foreach_item(process, &manifest->processes)
		write_process(writer, process);
	yaml_out_end(writer);
}

int manifest_write(const struct manifest *manifest, int folder_fd, struct cskit_error *error)
{
	FILE *out = file_create(folder_fd, MANIFEST_FILE);
	struct yaml_writer writer;
	int written, closed;

	if (!out)
		return error_system(error, -errno, "cannot write " MANIFEST_FILE);
	yaml_out_begin(&writer, out);
	yaml_out_number(&writer, "format", MANIFEST_FORMAT);
	write_circumstances(&writer, manifest);
	write_devices(&writer, manifest);
	write_code(&writer, manifest);
	written = yaml_out_finish(&writer);
	closed = file_finish(out);
	if (written < 0 || closed < 0)
		return error_system(error, written ? written : closed,
				    "cannot write " MANIFEST_FILE);
	return 0;
}
