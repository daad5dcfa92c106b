#include "capture/sysfs/sink.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/snapshot/snapshot.h"

#define OPEN_ATTEMPTS 40
#define MS_BETWEEN_ATTEMPTS 50

int sink_file_find(struct sink_file *file, const struct cskit_topology *topology,
		   const struct cskit_device *sink, struct cskit_error *error)
{
	const struct device_node *node = &file->node;
	struct stat status;
	bool exists;

	file->sink = sink;
	file->fd = -1;
	if (bus_find_sink_node(topology->files, sink->probed->name, &file->node, error) < 0)
		return error->code;
	exists = stat(node->path, &status) == 0;
	if (exists && S_ISCHR(status.st_mode) && status.st_rdev == node->number)
		return 0;
	error_set(error, -ENODEV, NULL, "%s, through which the trace is read, %s", node->path,
		  exists ? "is not that sink's device" : "is missing");
	return error_suggest(error, "%s'mknod -m 600 %s c %u %u', or mount devtmpfs on /dev",
			     exists ? "remove it, then " : "", node->path, major(node->number),
			     minor(node->number));
}

bool sink_freezes_on_open(const struct cskit_device *sink)
{
	return sink->kind == KIND_TMC;
}

int sink_file_open(struct sink_file *file, struct cskit_error *error)
{
	for (int attempt = 1;; attempt++) {
		file->fd = open(file->node.path, O_RDONLY | O_CLOEXEC);
		if (file->fd >= 0)
			return 0;
		if (errno != EBUSY || attempt == OPEN_ATTEMPTS)
			return error_system(error, -errno, "cannot open %s", file->node.path);
		poll(NULL, 0, MS_BETWEEN_ATTEMPTS);
	}
}

int sink_file_read(const struct sink_file *file, struct bytes *data, struct cskit_error *error)
{
	static const char unused[FRAME_SIZE];
	int ret = file_read_all(file->fd, UINT32_MAX, data);

	if (ret < 0)
		return error_system(error, ret, "cannot read %s", file->node.path);
	/* An ETB10 gives all of its RAM, and what it has not written to is zeros. */
	while (file->sink->kind == KIND_ETB && data->size >= FRAME_SIZE &&
	       memcmp(data->data + data->size - FRAME_SIZE, unused, FRAME_SIZE) == 0)
		data->size -= FRAME_SIZE;
	return 0;
}

void sink_file_close(struct sink_file *file)
{
	cleanup_close(&file->fd);
}

/* EINVAL means that it has none, and EBUSY that another reader is about to free it. */
int sink_file_discard(const struct sink_file *file, struct cskit_error *error)
{
	AUTO_CLOSE int fd = open(file->node.path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 || errno == EINVAL || errno == EBUSY)
		return 0;
	return error_system(error, -errno, "cannot free the buffer of %s", file->node.path);
}
