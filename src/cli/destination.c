#include "cli/destination.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/snapshot/snapshot.h"
#include "common/text.h"

#define SNIFFED_SIZE (4 * KIB)

static bool is_one_of(const struct stat *file, char *const *paths)
{
	struct stat other;

	for (; *paths; paths++) {
		if ((text_equal(*paths, "-") ? fstat(STDIN_FILENO, &other)
					     : stat(*paths, &other)) == 0 &&
		    other.st_dev == file->st_dev && other.st_ino == file->st_ino)
			return true;
	}
	return false;
}

/* Exports are text, while recordings, programs and archives have a NUL near their start. */
static bool is_binary(const char *path)
{
	AUTO_CLEAR(file_map) file = { 0 };

	return file_map_open(AT_FDCWD, path, &file) == 0 && file.size &&
	       memchr(file.data, '\0', MIN(file.size, SNIFFED_SIZE));
}

static bool is_part_of_snapshot(const char *path)
{
	const char *name = text_basename(path);
	char index[PATH_MAX];

	return (text_ends_with(name, ".ini") || text_ends_with(name, ".bin") ||
		text_ends_with(name, ".yaml") || text_starts_with(name, "kallsyms")) &&
	       text_format(index, sizeof(index), "%.*s" SNAPSHOT_INDEX, (int)(name - path), path) &&
	       access(index, F_OK) == 0;
}

static FILE *open_draft(struct destination *destination)
{
	mode_t mask = umask(0);
	int fd;

	umask(mask);
	if (asprintf(&destination->draft, "%s.XXXXXX", destination->path) < 0) {
		destination->draft = NULL;
		return NULL;
	}
	fd = mkostemp(destination->draft, O_CLOEXEC);
	if (fd < 0) {
		free(TAKE(destination->draft));
		return NULL;
	}
	fchmod(fd, 0666 & ~mask);
	return fdopen(fd, "w");
}

int destination_open(struct destination *destination, const char *path, char *const *traces,
		     struct cskit_error *error)
{
	struct stat status;

	if (!path || text_equal(path, "-")) {
		destination->out = stdout;
		return 0;
	}
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    (is_one_of(&status, traces) || is_binary(path) || is_part_of_snapshot(path)))
		return error_set(error, -EEXIST, "give -o another name",
				 "%s may be a trace or a program, so it is not overwritten", path);
	destination->path = path;
	/* A link, a pipe or a device must stay what it is. */
	destination->out = lstat(path, &status) == 0 && !S_ISREG(status.st_mode)
				   ? fopen(path, "we")
				   : open_draft(destination);
	return destination->out ? 0 : error_system(error, -errno, "cannot write %s", path);
}

int destination_keep(struct destination *destination, struct cskit_error *error)
{
	int ret = destination->path ? file_finish(TAKE(destination->out)) : 0;

	if (ret == 0 && destination->draft && rename(destination->draft, destination->path) < 0)
		ret = negative_errno();
	if (ret < 0)
		return error_system(error, ret, "cannot write %s", destination->path);
	free(TAKE(destination->draft));
	return 0;
}

void destination_clear(struct destination *destination)
{
	if (destination->path && destination->out)
		fclose(destination->out);
	if (destination->draft)
		unlink(destination->draft);
	free(destination->draft);
}

static bool is_empty_folder(const char *path)
{
	DIR *folder = opendir(path);
	size_t entries = 0;

	while (folder && entries <= 2 && readdir(folder))
		entries++;
	return folder && closedir(folder) == 0 && entries <= 2;
}

int destination_make_folder(const char *path, struct cskit_error *error)
{
	int fd;

	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return error_system(error, -errno, "cannot make %s", path);
	if (!is_empty_folder(path))
		return error_set(error, -EEXIST, "give -o a new name", "%s is not an empty folder",
				 path);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? error_system(error, -errno, "cannot open %s", path) : fd;
}
