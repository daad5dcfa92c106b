#include "common/files/folder.h"

#include "common/cleanup.h"
#include "common/text.h"

DIR *folder_open(int parent_fd, const char *path)
{
	int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		cleanup_close(&fd);
	return folder;
}

const struct dirent *folder_next(DIR *folder)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = folder ? readdir(folder) : NULL;
	} while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}

void cleanup_closedir(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}
