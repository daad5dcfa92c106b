#include "cli/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/files/folder.h"
#include "common/text.h"

/* The destination that a fatal signal must remove, or NULL. */
static const struct destination *volatile unfinished;

static void remove_snapshot(const struct destination *destination)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it calls only unlinkat(). */
	snapshot_export_remove(destination->snapshot, destination->folder_fd);
	if (destination->is_new_folder)
		rmdir(destination->path);
}

void destination_abandon(void)
{
	const struct destination *destination = unfinished;

	if (destination && destination->draft.path[0])
		unlink(destination->draft.path);
	if (destination && destination->snapshot)
		remove_snapshot(destination);
}

static void remove_draft_and_end(int number)
{
	destination_abandon();
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signals(const struct destination *destination)
{
	static const int numbers[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ
	};

	unfinished = destination;
	array_foreach(number, numbers) {
		if (signal(*number, remove_draft_and_end) == SIG_IGN)
			signal(*number, SIG_IGN);
	}
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static int refuse(const struct destination *destination, const char *reason,
		  struct cskit_error *error)
{
	return error_set(error, -EEXIST, "give -o another name", "%s %s, so it is not overwritten",
			 destination->path, reason);
}

int destination_check_input(const struct destination *destination, const char *path,
			    struct cskit_error *error)
{
	struct stat input;

	if (destination->replaces_file && path &&
	    (text_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
	    is_same_file(&input, &destination->old))
		return refuse(destination, "is a file that this command reads", error);
	return 0;
}

/* Whether the file at @path is in @folder, at any depth and by whatever names the two have. */
static bool is_inside(const char *path, const char *folder)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	struct stat wanted, parent;

	if (!real_path || stat(folder, &wanted) < 0)
		return false;
	for (char *name = real_path; !text_equal(name, "/");) {
		name = dirname(name);
		if (stat(name, &parent) == 0 && is_same_file(&parent, &wanted))
			return true;
	}
	return false;
}

int destination_check_trace(const struct destination *destination, const struct cskit_trace *trace,
			    struct cskit_error *error)
{
	if (destination->replaces_file && trace->folder &&
	    is_inside(destination->path, trace->folder))
		return refuse(destination, "is in the folder of a trace that this command reads",
			      error);
	vector_foreach(file, &trace->library.maps) {
		if (destination_check_input(destination, file->path, error) < 0)
			return error->code;
	}
	return 0;
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* Returns a duplicate of the draft's descriptor, which the caller must close. */
static int open_draft(struct destination *destination, mode_t mode, struct cskit_error *error)
{
	int fd = draft_open(&destination->draft, destination->path);

	if (fd == 0) {
		remove_on_signals(destination);
		fchmod(destination->draft.fd, mode);
		fd = fcntl(destination->draft.fd, F_DUPFD_CLOEXEC, 0);
		fd = fd < 0 ? negative_errno() : fd;
	}
	return fd < 0 ? error_system(error, fd, "cannot write %s", destination->path) : fd;
}

int destination_open(struct destination *destination, const char *path, char *const *inputs,
		     struct cskit_error *error)
{
	struct stat *old = &destination->old;
	int fd;

	if (!path || text_equal(path, "-")) {
		destination->out = stdout;
		return 0;
	}
	destination->path = path;
	if (lstat(path, old) == 0)
		destination->replaces_file = S_ISREG(old->st_mode);
	else
		*old = (struct stat){ .st_mode = S_IFREG | usual_mode() };
	if (S_ISBLK(old->st_mode))
		return refuse(destination, "is a disk", error);
	for (; *inputs; inputs++) {
		if (destination_check_input(destination, *inputs, error) < 0)
			return error->code;
	}
	fd = S_ISREG(old->st_mode) ? open_draft(destination, old->st_mode & 0666, error)
				   : output_open_file(path, error);
	if (fd < 0)
		return fd;
	destination->out = fdopen(fd, "w");
	if (destination->out)
		return 0;
	close(fd);
	return error_no_memory(error);
}

int destination_keep(struct destination *destination, struct cskit_error *error)
{
	int ret;

	if (destination->snapshot) {
		destination->snapshot = NULL;
		close(destination->folder_fd);
		return 0;
	}
	ret = destination->path ? file_finish(TAKE(destination->out)) : 0;
	if (ret == 0 && destination->draft.path[0])
		ret = draft_keep(&destination->draft, destination->path);
	return ret < 0 ? error_system(error, ret, "cannot write %s", destination->path) : 0;
}

void destination_clear(struct destination *destination)
{
	if (destination->path && destination->out)
		fclose(destination->out);
	draft_clear(&destination->draft);
	if (destination->snapshot) {
		remove_snapshot(destination);
		close(destination->folder_fd);
	}
	unfinished = NULL;
}

static bool is_empty_folder(int folder_fd)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(folder_fd, ".");

	return folder && !folder_next(folder);
}

int destination_save_snapshot(struct destination *destination, const char *path,
			      const struct snapshot_export *snapshot, struct cskit_error *error)
{
	bool is_new = false;
	int fd = output_open_folder(AT_FDCWD, path, &is_new, error);

	if (fd < 0)
		return fd;
	if (!is_empty_folder(fd)) {
		close(fd);
		return error_set(error, -EEXIST, "give -o a new name", "%s is not an empty folder",
				 path);
	}
	*destination = (struct destination){
		.path = path, .snapshot = snapshot, .folder_fd = fd, .is_new_folder = is_new
	};
	remove_on_signals(destination);
	return snapshot_export_save(snapshot, fd, error) < 0 ? error_prefix(error, "%s", path) : 0;
}
