#include <strings.h>

#include "common/cleanup.h"
#include "common/cpu_mask.h"
#include "common/file.h"
#include "common/format/yaml_in.h"
#include "common/number.h"
#include "common/snapshot/manifest.h"
#include "common/snapshot/snapshot.h"

#define append(reader, vector, ...)                                                                \
	yaml_in_require(reader, vector_push((reader)->arena, vector, __VA_ARGS__))

static void read_strings(struct yaml_reader *reader, const struct yaml_value *map, const char *key,
			 struct string_list *strings)
{
	const struct yaml_value *list = yaml_in_list(reader, map, key);

	vector_foreach_item(item, &list->items)
		append(reader, strings, yaml_in_text(reader, item, NULL));
}

static uint64_t read_optional_number(struct yaml_reader *reader, const struct yaml_value *map,
				     const char *key)
{
	return yaml_in_has(map, key) ? yaml_in_number(reader, map, key, UINT64_MAX) : 0;
}

static void read_circumstances(struct yaml_reader *reader, const struct yaml_value *root,
			       struct manifest *manifest)
{
	const struct yaml_value *request = yaml_in_map(reader, root, "request");
	const struct yaml_value *board = yaml_in_map(reader, root, "board");

	manifest->created = yaml_in_optional_text(reader, root, "created");
	read_strings(reader, request, "command", &manifest->request.command);
	manifest->request.duration_ms = read_optional_number(reader, request, "duration_ms");
	manifest->request.buffer_size = read_optional_number(reader, request, "buffer_size");
	manifest->request.sink = yaml_in_optional_text(reader, request, "sink");
	manifest->board.model = yaml_in_optional_text(reader, board, "model");
	manifest->board.kernel = yaml_in_optional_text(reader, board, "kernel");
	read_strings(reader, root, "warnings", &manifest->warnings);
}

static void read_devices(struct yaml_reader *reader, const struct yaml_value *root,
			 struct manifest *manifest)
{
	const struct yaml_value *buffers = yaml_in_list(reader, root, "buffers");
	const struct yaml_value *sources = yaml_in_list(reader, root, "sources");

	if (buffers->items.count > SNAPSHOT_MAX_BUFFERS ||
	    sources->items.count > SNAPSHOT_MAX_DEVICES)
		yaml_in_fail(reader, root, "more buffers or sources than a snapshot can have");
	vector_foreach_item(item, &buffers->items) {
		struct manifest_buffer buffer;

		buffer.name = yaml_in_text(reader, item, "name");
		buffer.device = yaml_in_text(reader, item, "device");
		buffer.bytes = yaml_in_number(reader, item, "bytes", UINT64_MAX);
		buffer.wrapped = yaml_in_bool(reader, item, "wrapped");
		append(reader, &manifest->buffers, buffer);
	}
	vector_foreach_item(item, &sources->items) {
		struct manifest_source source;

		source.name = yaml_in_text(reader, item, "name");
		source.device = yaml_in_text(reader, item, "device");
		source.cpu = (int)yaml_in_number(reader, item, "cpu", MAX_CPUS - 1);
		append(reader, &manifest->sources, source);
	}
}

static void read_thread_ids(struct yaml_reader *reader, const struct yaml_value *root,
			    struct manifest *manifest)
{
	const char *name = yaml_in_text(reader, root, "thread_ids");

	for (int carrier = THREAD_ID_NONE; carrier <= THREAD_ID_IN_VMID; carrier++) {
		manifest->thread_ids = (enum thread_id_carrier)carrier;
		if (strcasecmp(name, thread_id_carrier_name(manifest->thread_ids)) == 0)
			return;
	}
	yaml_in_fail(reader, root, "thread_ids is '%s', not none, context-id or vmid", name);
}

static void read_image(struct yaml_reader *reader, const struct yaml_value *item,
		       struct manifest *manifest)
{
	struct manifest_image image;

	image.path = yaml_in_text(reader, item, "path");
	image.file = yaml_in_optional_text(reader, item, "file");
	image.build_id = yaml_in_optional_text(reader, item, "build_id");
	if (image.file && !snapshot_path_is_inside(image.file))
		yaml_in_fail(reader, item, "%s is outside the capture's folder", image.file);
	append(reader, &manifest->images, image);
}

static struct mapping read_mapping(struct yaml_reader *reader, const struct yaml_value *item,
				   size_t image_count)
{
	struct mapping mapping;

	mapping.start = yaml_in_number(reader, item, "start", UINT64_MAX);
	mapping.end = yaml_in_number(reader, item, "end", UINT64_MAX);
	mapping.offset = yaml_in_number(reader, item, "offset", INT64_MAX);
	mapping.image = (size_t)yaml_in_number(reader, item, "image", UINT32_MAX);
	if (mapping.end <= mapping.start)
		yaml_in_fail(reader, item, "the mapping does not end after its start");
	if (mapping.image >= image_count)
		yaml_in_fail(reader, item, "there is no image %zu", mapping.image);
	return mapping;
}

static void read_process(struct yaml_reader *reader, const struct yaml_value *item,
			 struct manifest *manifest)
{
	struct manifest_process *process = arena_alloc(reader->arena, 1, sizeof(*process));
	const struct yaml_value *threads = yaml_in_list(reader, item, "threads");
	const struct yaml_value *mappings = yaml_in_list(reader, item, "mappings");

	yaml_in_require(reader, process);
	if (!process)
		return;
	process->pid = (uint32_t)yaml_in_number(reader, item, "pid", UINT32_MAX);
	process->name = yaml_in_text(reader, item, "name");
	vector_foreach_item(thread, &threads->items)
		append(reader, &process->threads,
		       (uint32_t)yaml_in_number(reader, thread, NULL, UINT32_MAX));
	vector_foreach_item(mapping, &mappings->items)
		append(reader, &process->mappings,
		       read_mapping(reader, mapping, manifest->images.count));
	append(reader, &manifest->processes, process);
}

static int parse(struct yaml_reader *reader, const struct bytes *text, struct manifest *manifest)
{
	const struct yaml_value *root = yaml_in_parse(reader, text->data, text->size), *list;
	uint64_t format = yaml_in_number(reader, root, "format", UINT32_MAX);

	if (!reader->failed && format != MANIFEST_FORMAT)
		return error_set(reader->error, -ENOTSUP,
				 "use the cskit that wrote it, or a later one",
				 "its format is version %u, and this cskit reads version %d",
				 (unsigned int)format, MANIFEST_FORMAT);
	read_circumstances(reader, root, manifest);
	read_devices(reader, root, manifest);
	read_thread_ids(reader, root, manifest);
	list = yaml_in_list(reader, root, "images");
	vector_foreach_item(item, &list->items)
		read_image(reader, item, manifest);
	list = yaml_in_list(reader, root, "processes");
	vector_foreach_item(item, &list->items)
		read_process(reader, item, manifest);
	return reader->failed ? reader->error->code : 0;
}

int manifest_read(struct arena *arena, int folder_fd, struct manifest *manifest,
		  struct cskit_error *error)
{
	struct yaml_reader reader = { .arena = arena, .error = error };
	AUTO_CLEAR(bytes) text = { 0 };
	int ret = file_read_regular(folder_fd, MANIFEST_FILE, MANIFEST_MAX_SIZE, &text);

	if (ret == -EFBIG)
		error_set(error, ret, NULL, "larger than the limit of %s",
			  format_size(MANIFEST_MAX_SIZE).text);
	else if (ret < 0)
		error_set(error, ret, NULL, "%s", file_strerror(ret));
	else if (parse(&reader, &text, manifest) == 0)
		return 0;
	return error_prefix(error, MANIFEST_FILE);
}
