/* From whatever a user calls a trace to its buffers and sources. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <strings.h>

#include "common/text.h"
#include "decode/input/snapshot_input.h"

static const char trace_forms[] = "give a folder that 'cskit capture' wrote, or another Arm "
				  "snapshot folder";

/* Arm's debugger has people pick the index file, so that stands for its folder. */
static int open_folder(const char *path, struct cskit_error *error)
{
	char folder[PATH_MAX];
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOTDIR && !strcasecmp(text_basename(path), SNAPSHOT_INDEX) &&
	    text_format(folder, sizeof(folder), "%s", path))
		fd = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == ENOTDIR)
		return error_set(error, -EINVAL, trace_forms, "not a folder");
	if (fd < 0)
		return error_set(error, -errno,
				 errno == EACCES ? "run as the capture's owner" : NULL, "%s",
				 strerror(errno));
	if (faccessat(fd, SNAPSHOT_INDEX, F_OK, 0) < 0 && errno == ENOENT) {
		close(fd);
		return error_set(error, -EINVAL, trace_forms,
				 "not a snapshot: it has no " SNAPSHOT_INDEX);
	}
	return fd;
}

struct cskit_trace *cskit_trace_open(const char *path, struct cskit_error *error)
{
	AUTO(cskit_trace) trace = trace_new(path, error);
	AUTO_CLOSE int folder_fd = trace ? open_folder(path, error) : -1;

	if (folder_fd >= 0 && read_snapshot(trace, folder_fd, error) == 0)
		return TAKE(trace);
	error_prefix(error, "%s", path);
	return NULL;
}
