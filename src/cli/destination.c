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

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_one_of(const struct stat *file, char *const *paths)
{
	struct stat other;

	for (; *paths; paths++) {
		if ((text_equal(*paths, "-") ? fstat(STDIN_FILENO, &other)
					     : stat(*paths, &other)) == 0 &&
		    is_same_file(&other, file))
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

static bool may_be_input(const char *path, const struct stat *file, char *const *traces)
{
	return is_one_of(file, traces) || is_binary(path) || is_part_of_snapshot(path);
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static FILE *open_draft(struct destination *destination, mode_t mode)
{
	int fd;

	if (asprintf(&destination->draft, "%s.XXXXXX", destination->path) < 0) {
		destination->draft = NULL;
		return NULL;
	}
	fd = mkostemp(destination->draft, O_CLOEXEC);
	if (fd < 0) {
		free(TAKE(destination->draft));
		return NULL;
	}
	fchmod(fd, mode);
	return fdopen(fd, "w");
}

/* Such as /dev/stdout, or the shell's >(COMMAND). Any other link could aim root at any file. */
static bool links_to_a_stream(const char *path)
{
	struct stat target, output;

	return stat(path, &target) == 0 &&
	       (S_ISFIFO(target.st_mode) ||
		(fstat(STDOUT_FILENO, &output) == 0 && is_same_file(&target, &output)));
}

static int refuse_link(const char *path, struct cskit_error *error)
{
	return error_set(error, -ELOOP, "give -o the path that it leads to, or another name",
			 "%s is a symbolic link, so nothing is written through it", path);
}

int destination_open(struct destination *destination, const char *path, char *const *traces,
		     struct cskit_error *error)
{
	struct stat old;

	if (!path || text_equal(path, "-")) {
		destination->out = stdout;
		return 0;
	}
	if (lstat(path, &old) < 0)
		old = (struct stat){ .st_mode = S_IFREG | usual_mode() };
	else if (S_ISLNK(old.st_mode) && !links_to_a_stream(path))
		return refuse_link(path, error);
	else if (S_ISBLK(old.st_mode) || (S_ISREG(old.st_mode) && may_be_input(path, &old, traces)))
		return error_set(error, -EEXIST, "give -o another name",
				 "%s may be a trace, a program or a disk, so it is not overwritten",
				 path);
	destination->path = path;
	destination->out = S_ISREG(old.st_mode) ? open_draft(destination, old.st_mode & 0666)
						: fopen(path, "we");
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
	size_t length = strlen(path);
	char name[PATH_MAX];
	struct stat old;
	int fd;

	/* A slash at its end would have a link followed. */
	while (length > 1 && path[length - 1] == '/')
		length--;
	if (!text_format(name, sizeof(name), "%.*s", (int)length, path))
		return error_system(error, -ENAMETOOLONG, "cannot make %s", path);
	if (mkdir(name, 0700) < 0 && errno != EEXIST)
		return error_system(error, -errno, "cannot make %s", name);
	if (lstat(name, &old) == 0 && S_ISLNK(old.st_mode))
		return refuse_link(name, error);
	if (!is_empty_folder(name))
		return error_set(error, -EEXIST, "give -o a new name", "%s is not an empty folder",
				 name);
	fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? error_system(error, -errno, "cannot open %s", name) : fd;
}
