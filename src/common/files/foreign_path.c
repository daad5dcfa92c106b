#include "common/files/foreign_path.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/cleanup.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

bool path_is_kernels_own(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 &&
	       (status.f_type == SYSFS_MAGIC || status.f_type == PROC_SUPER_MAGIC ||
		status.f_type == DEBUGFS_MAGIC);
}

static bool leads_out_of(const char *folder, const char *path)
{
	AUTO_FREE char *root = realpath(folder, NULL);
	AUTO_FREE char *file = root ? realpath(path, NULL) : NULL;

	/* Whoever may not search the folders above this one has no privilege to lend. */
	if (!file)
		return errno != EACCES;
	return !text_starts_with(file, root) || file[strlen(root)] != '/';
}

int foreign_path_find(const char *folder, const char *name, char path[PATH_MAX])
{
	struct stat status;

	if (!text_format(path, PATH_MAX, "%s/%s", folder, name))
		return -ENAMETOOLONG;
	if (stat(path, &status) < 0)
		return negative_errno();
	if (!leads_out_of(folder, path))
		return 0;
	return status.st_mode & S_IROTH && !path_is_kernels_own(path) ? 1 : -EXDEV;
}

const char *foreign_path_strerror(int code)
{
	return code == -EXDEV
		       ? "it links out of the folder, to a private file or one of the kernel's"
		       : file_strerror(code);
}
