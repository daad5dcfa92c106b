#include "decode/input/folder.h"

#include <limits.h>
#include <sys/stat.h>

#include "common/text.h"

static bool leads_out_of(const char *folder, const char *path)
{
	AUTO_FREE char *root = realpath(folder, NULL);
	AUTO_FREE char *file = root ? realpath(path, NULL) : NULL;

	/* Whoever may not search the folders above this one has no privilege to lend. */
	if (!file)
		return errno != EACCES;
	return !text_starts_with(file, root) || file[strlen(root)] != '/';
}

int folder_map_file(struct cskit_trace *trace, const char *name, struct file_map *map)
{
	char path[PATH_MAX];
	struct stat status;

	*map = (struct file_map){ 0 };
	if (!text_format(path, sizeof(path), "%s/%s", trace->folder, name))
		return -ENAMETOOLONG;
	if (stat(path, &status) < 0)
		return negative_errno();
	if (leads_out_of(trace->folder, path)) {
		if (!(status.st_mode & S_IROTH) || path_is_kernels_own(path))
			return -EXDEV;
		trace->linked_file = arena_strdup(&trace->arena, name);
		if (!trace->linked_file)
			return -ENOMEM;
	}
	return library_map_file(&trace->library, path, map);
}

const char *folder_strerror(int code)
{
	return code == -EXDEV
		       ? "it links out of the folder, to a private file or one of the kernel's"
		       : file_strerror(code);
}
