#include "capture/save.h"

#include "capture/file_name.h"
#include "common/text.h"
#include "image/mappings.h"

struct saver {
	struct arena arena;
	const struct finished_capture *capture;
	struct snapshot snapshot;
	struct manifest manifest;
};

static void saver_clear(struct saver *saver)
{
	arena_clear(&saver->arena);
}

static const char *name_of(struct saver *saver, const struct cskit_device *device)
{
	return arena_strdup(&saver->arena, plain_file_name(device->probed->name).text);
}

static int save_buffer(struct saver *saver, const struct recorded_buffer *recorded, int folder_fd,
		       struct cskit_error *error)
{
	struct snapshot_buffer *buffer = arena_alloc(&saver->arena, 1, sizeof(*buffer));
	const struct bytes *data = &recorded->data;
	struct manifest_buffer listed = {
		.name = name_of(saver, recorded->sink),
		.device = recorded->sink->id,
		.bytes = data->size,
		.wrapped =
			data->size >= FRAME_SIZE && !memcmp(data->data, WRAP_BARRIER, FRAME_SIZE),
	};
	const char *file = listed.name ? arena_printf(&saver->arena, "%s.bin", listed.name) : NULL;
	int ret;

	if (!buffer || !file || !vector_push(&saver->arena, &buffer->files, file) ||
	    !vector_push(&saver->arena, &saver->snapshot.buffers, buffer) ||
	    !vector_push(&saver->arena, &saver->manifest.buffers, listed))
		return error_no_memory(error);
	buffer->name = listed.name;
	buffer->format = "coresight";
	ret = file_save(folder_fd, file, data->data, data->size);
	return ret < 0 ? error_system(error, ret, "cannot write %s", file) : 0;
}

/* The .ini files know nothing of processes, so they get the code on which all of them agree. */
static bool list_agreed_code(struct saver *saver, struct snapshot_core *core)
{
	struct mapping_list all = { 0 };
	struct flat_mappings flat;

	vector_foreach_item(process, &saver->manifest.processes) {
		if (!mappings_append(&saver->arena, &all, &process->mappings))
			return false;
	}
	if (!mappings_flatten(&saver->arena, &all, &flat))
		return false;
	vector_foreach(mapping, &flat.mappings) {
		struct snapshot_dump dump = {
			.file = saver->manifest.images.items[mapping->image].file,
			.address = mapping->start,
			.offset = mapping->offset,
			.length = mapping->end - mapping->start,
		};

		if (dump.file && core->dumps.count < SNAPSHOT_MAX_DUMPS &&
		    !vector_push(&saver->arena, &core->dumps, dump))
			return false;
	}
	return true;
}

/* OpenCSD learns from this which instructions are branches. ETMv4.4 came with Armv8.4. */
static const char *core_type(const struct snapshot_source *source)
{
	uint32_t version = 0;

	snapshot_register(source, "TRCIDR1", &version);
	return text_equal(source->type, "ETE") || (version >> 4 & 0xf) >= 4 ? "ARM-AA64"
									    : "ARMv8-A";
}

static bool list_route(struct saver *saver, size_t index, const struct snapshot_core *code)
{
	const struct route *route = &saver->capture->routing->routes.items[index];
	const struct recording *recording = saver->capture->recording;
	struct snapshot_source *source = recording->sources.items[index];
	struct snapshot_core *core = arena_alloc(&saver->arena, 1, sizeof(*core));
	struct manifest_source listed = { name_of(saver, route->tracer), route->tracer->id,
					  route->tracer->cpu->number };

	if (!core || !listed.name)
		return false;
	*core = *code;
	core->name = arena_printf(&saver->arena, "cpu%d", listed.cpu);
	core->type = core_type(source);
	source->name = listed.name;
	source->core = core;
	for (size_t i = 0; i < recording->buffers.count; i++) {
		if (recording->buffers.items[i].sink == route->sink)
			source->buffer = saver->snapshot.buffers.items[i];
	}
	return core->name && vector_push(&saver->arena, &saver->snapshot.cores, core) &&
	       vector_push(&saver->arena, &saver->snapshot.sources, source) &&
	       vector_push(&saver->arena, &saver->manifest.sources, listed);
}

static bool list_routes(struct saver *saver)
{
	struct snapshot_core code = { 0 };

	if (!list_agreed_code(saver, &code))
		return false;
	for (size_t i = 0; i < saver->capture->routing->routes.count; i++) {
		if (!list_route(saver, i, &code))
			return false;
	}
	return true;
}

/* What cannot be had again is written first, and the code, which can, last. */
int capture_save(const struct finished_capture *capture, int folder_fd, struct cskit_error *error)
{
	AUTO_CLEAR(saver) saver = { .capture = capture };
	bool only_if_ran = !capture->request->command && !capture->task_watch_failure;

	vector_foreach(buffer, &capture->recording->buffers) {
		if (save_buffer(&saver, buffer, folder_fd, error) < 0)
			return error->code;
	}
	if (!describe_circumstances(&saver.arena, capture, &saver.manifest))
		return error_no_memory(error);
	if (task_log_replay(capture->tasks, only_if_ran, &saver.arena, &saver.manifest, error) < 0)
		return error->code;
	if (!list_routes(&saver))
		return error_no_memory(error);
	if (snapshot_write(&saver.snapshot, folder_fd, error) < 0 ||
	    manifest_write(&saver.manifest, folder_fd, error) < 0)
		return error->code;
	return code_store_save(&capture->tasks->store, &saver.manifest, folder_fd, error);
}
