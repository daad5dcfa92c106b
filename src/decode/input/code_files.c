#include "common/text.h"
#include "decode/input/snapshot_input.h"

int map_snapshot_file(struct snapshot_input *input, const char *path, struct file_map *map)
{
	const struct file_map *found;

	if (!input->source.bundle)
		return trace_map_file(input->trace, input->source.folder_fd, path, map);
	found = bundle_find(input->source.bundle, path);
	*map = found ? *found : (struct file_map){ 0 };
	return found ? 0 : -ENOENT;
}

static int compare_paths(const void *left, const void *right)
{
	const struct code_file *a = left, *b = right;

	return strcmp(a->path, b->path);
}

static bool list_files(struct snapshot_input *input)
{
	struct arena *arena = &input->trace->arena;

	vector_foreach_item(core, &input->snapshot.cores) {
		vector_foreach(dump, &core->dumps) {
			if (!vector_push(arena, &input->files,
					 (struct code_file){ .path = dump->file }))
				return false;
		}
	}
	vector_foreach(image, &input->manifest.images) {
		if (image->file &&
		    !vector_push(arena, &input->files, (struct code_file){ .path = image->file }))
			return false;
	}
	return true;
}

int map_code_files(struct snapshot_input *input)
{
	size_t distinct = 0;

	if (!list_files(input))
		return error_no_memory(input->error);
	vector_sort(&input->files, compare_paths);
	vector_foreach(file, &input->files) {
		if (!distinct || !text_equal(file->path, input->files.items[distinct - 1].path))
			input->files.items[distinct++] = *file;
	}
	input->files.count = distinct;
	if (distinct > MAX_CODE_FILES)
		return error_set(input->error, -E2BIG, NULL,
				 "more files of code than the limit of %d", MAX_CODE_FILES);

	vector_foreach(file, &input->files) {
		int ret = map_snapshot_file(input, file->path, &file->map);

		if (ret < 0)
			trace_warn(input->trace, "the code in %s is missing: %s", file->path,
				   file_strerror(ret));
	}
	return 0;
}

struct file_map code_file(const struct snapshot_input *input, const char *path)
{
	const struct code_file key = { .path = path };
	const struct code_file *found =
		path ? vector_search(&input->files, &key, compare_paths) : NULL;

	return found ? found->map : (struct file_map){ 0 };
}
