#include "smoke/artifacts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "capture/output.h"
#include "common/files/archive.h"
#include "topology/dump/dump.h"

#define DUMP_NAME "board.tar.gz"

/* Returns its descriptor. */
static int make_folder(int parent_fd, const char *name, struct cskit_error *error)
{
	struct stat status;
	int fd;

	if (mkdirat(parent_fd, name, 0700) < 0 && errno != EEXIST)
		return error_system(error, -errno, "cannot create %s", name);
	if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
		return error_set(error, -ELOOP, "give --artifacts a new folder",
				 "%s is a symbolic link, which is not followed", name);
	fd = openat(parent_fd, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? error_system(error, -errno, "cannot write into %s", name) : fd;
}

int artifacts_open(struct smoke *smoke, struct cskit_error *error)
{
	AUTO_FREE char *folder = strdup(smoke->options.artifacts);
	AUTO(memory_tree) dump = NULL;
	AUTO_CLEAR(bytes) archive = { 0 };
	int ret;

	if (!folder)
		return error_no_memory(error);
	/* A slash at the end would have a link followed. */
	for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/'; length--)
		folder[length - 1] = '\0';
	smoke->artifacts_fd = make_folder(AT_FDCWD, folder, error);
	if (smoke->artifacts_fd < 0)
		return error->code;
	dump = dump_gather(smoke->topology, false, error);
	if (!dump || archive_store(dump, &archive, error) < 0)
		return error->code;
	unlinkat(smoke->artifacts_fd, DUMP_NAME, 0);
	ret = file_save(smoke->artifacts_fd, DUMP_NAME, archive.data, archive.size);
	return ret < 0 ? error_system(error, ret, "cannot write %s/" DUMP_NAME, folder) : 0;
}

int artifacts_keep(const struct smoke *smoke, const char *name, const struct bundle *capture,
		   struct cskit_error *error)
{
	AUTO_CLOSE int fd = make_folder(smoke->artifacts_fd, name, error);

	if (fd < 0)
		return fd;
	if (fchdir(fd) < 0)
		return error_system(error, -errno, "cannot write into %s", name);
	return output_save((struct output){ ".", true }, capture, error);
}
