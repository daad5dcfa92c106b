#include "capture/panic/saved.h"

#include <fcntl.h>

#include "capture/file_name.h"
#include "common/files/folder.h"
#include "common/text.h"
#include "topology/reserved.h"

#define SUFFIX ".bin"
#define MAX_SAVED_SIZE UINT32_MAX

static struct file_name copy_name(const char *sink_id)
{
	struct file_name name = plain_file_name(text_basename(sink_id));

	text_append(name.text, sizeof(name.text), SUFFIX);
	return name;
}

static int add_file(struct saved_traces *saved, const char *path, const char *name,
		    struct cskit_error *error)
{
	struct saved_trace trace = { arena_strdup(&saved->arena, path),
				     .name = name ? arena_strdup(&saved->arena, name) : NULL };
	AUTO_CLOSE int fd = -1;
	int ret;

	if (!trace.origin || (name && !trace.name) ||
	    !vector_push(&saved->arena, &saved->list, trace))
		return error_no_memory(error);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	ret = fd < 0 ? negative_errno()
		     : file_read_all(fd, MAX_SAVED_SIZE, &vector_last(&saved->list)->data);
	if (ret == 0)
		return 0;
	error_system(error, ret, "cannot read %s", path);
	return ret == -EACCES ? error_suggest(error, "run as root") : error->code;
}

int saved_traces_read_board(struct saved_traces *saved, const struct cskit_topology *topology,
			    struct cskit_error *error)
{
	vector_foreach_item(sink, &topology->devices) {
		char path[PATH_MAX];

		if (!sink_has_saved_trace(topology, sink))
			continue;
		text_format(path, sizeof(path), "/dev/" SAVED_TRACE_PREFIX "%s",
			    sink->probed->name);
		if (add_file(saved, path, copy_name(sink->id).text, error) < 0)
			return error->code == -ENOENT
				       ? error_suggest(error, "mount devtmpfs on /dev")
				       : error->code;
	}
	return 0;
}

int saved_traces_read_copy(struct saved_traces *saved, const char *path, struct cskit_error *error)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(AT_FDCWD, path);

	if (!folder)
		return add_file(saved, path, NULL, error);
	folder_foreach(entry, folder) {
		char inner[PATH_MAX];

		if (text_ends_with(entry->d_name, SUFFIX) &&
		    text_format(inner, sizeof(inner), "%s/%s", path, entry->d_name) &&
		    add_file(saved, inner, entry->d_name, error) < 0)
			return error->code;
	}
	if (!saved->list.count)
		return error_set(error, -ENOENT, "give a copy of /dev/" SAVED_TRACE_PREFIX "SINK",
				 "%s has no saved trace", path);
	return 0;
}

int saved_traces_keep(const struct saved_traces *saved, const char *folder,
		      struct cskit_error *error)
{
	AUTO_CLOSE int fd = open(folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int ret = fd < 0 ? negative_errno() : 0;

	vector_foreach(trace, &saved->list) {
		if (ret == 0)
			ret = file_save_durably(fd, trace->name, trace->data.data,
						trace->data.size);
	}
	ret = ret < 0 ? ret : file_sync(fd, ".");
	ret = ret < 0 ? ret : file_sync(fd, "..");
	return ret < 0 ? error_system(error, ret, "cannot copy an earlier panic's trace to %s",
				      folder)
		       : 0;
}

const struct saved_trace *saved_trace_of(const struct saved_traces *saved, const char *sink_id)
{
	vector_foreach(trace, &saved->list) {
		if (!trace->name || text_equal(trace->name, copy_name(sink_id).text))
			return trace;
	}
	return NULL;
}

void saved_traces_clear(struct saved_traces *saved)
{
	vector_foreach(trace, &saved->list)
		bytes_clear(&trace->data);
	arena_clear(&saved->arena);
}
