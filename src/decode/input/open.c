/* From whatever a user calls a trace to its buffers and sources. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <strings.h>

#include "common/text.h"
#include "decode/input/open.h"
#include "decode/input/snapshot_input.h"

/* Arm's debugger has people pick the index file, so that stands for its folder. -ENOTDIR otherwise.
 */
static int open_folder(const char *path, struct cskit_error *error)
{
	char folder[PATH_MAX];
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOTDIR && !strcasecmp(text_basename(path), SNAPSHOT_INDEX) &&
	    text_format(folder, sizeof(folder), "%s", path))
		fd = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == ENOTDIR)
		return -ENOTDIR;
	if (fd < 0)
		return error_set(error, -errno,
				 errno == EACCES ? "run as the capture's owner" : NULL, "%s",
				 strerror(errno));
	if (faccessat(fd, SNAPSHOT_INDEX, F_OK, 0) < 0 && errno == ENOENT) {
		close(fd);
		return error_set(error, -EINVAL, TRACE_FORMS,
				 "not a snapshot: it has no " SNAPSHOT_INDEX);
	}
	return fd;
}

static int read_input(struct cskit_trace *trace, const struct trace_options *options,
		      struct cskit_error *error)
{
	AUTO_CLOSE int folder_fd = open_folder(trace->path, error);

	if (folder_fd == -ENOTDIR)
		return read_bare_buffer(trace, options, error);
	if (options->tracers.count)
		trace_warn(trace, "--board is not used: a snapshot has its own settings");
	return folder_fd < 0 ? folder_fd : read_snapshot(trace, folder_fd, error);
}

struct cskit_trace *trace_open(const char *path, const struct trace_options *options,
			       struct cskit_error *error)
{
	AUTO(cskit_trace) trace = trace_new(path, error);

	if (!trace)
		return NULL;
	trace->engine = options->engine;
	vector_foreach_item(image, &options->images) {
		if (read_given_image(trace, image, error) < 0)
			return NULL;
	}
	if (read_input(trace, options, error) == 0)
		return TAKE(trace);
	error_prefix(error, "%s", path);
	return NULL;
}

struct cskit_trace *cskit_trace_open(const char *path, struct cskit_error *error)
{
	return trace_open(path, &(struct trace_options){ 0 }, error);
}
