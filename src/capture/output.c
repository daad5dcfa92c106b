#include "capture/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/text.h"

static bool is_empty(const char *path)
{
	DIR *folder = opendir(path);
	bool empty = folder;

	for (struct dirent *entry; empty && (entry = readdir(folder));)
		empty = text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..");
	if (folder)
		closedir(folder);
	return empty;
}

int output_open(struct output *output, const char *path, struct cskit_error *error)
{
	*output = (struct output){ .path = path, .fd = -1, .created = mkdir(path, 0700) == 0 };
	if (!output->created && errno != EEXIST)
		return error_system(error, -errno, "cannot create %s", path);
	output->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (output->fd < 0 || faccessat(output->fd, ".", W_OK, AT_EACCESS) < 0)
		return error_system(error, -errno, "cannot write into %s", path);
	if (!is_empty(path))
		return error_set(error, -EEXIST, "remove it, or give another folder with -o",
				 "%s is not empty, and a capture overwrites nothing", path);
	return 0;
}

void output_clear(struct output *output)
{
	if (!output->path)
		return;
	cleanup_close(&output->fd);
	if (output->created)
		rmdir(output->path);
}
