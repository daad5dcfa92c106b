#include "capture/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "capture/file_name.h"
#include "capture/panic/record.h"
#include "capture/panic/saved.h"
#include "capture/replace.h"
#include "common/cleanup.h"
#include "common/files/archive.h"
#include "common/files/folder.h"
#include "common/files/output_path.h"
#include "common/number.h"
#include "common/process.h"
#include "common/snapshot/manifest.h"
#include "common/text.h"

#define PROBE_FILE ".cskit-probe"
/*
 * A result of save(): the capture is whole in its draft folder, but has not replaced the old one.
 */
#define SAVED_AS_DRAFT 1

static bool is_left_by_arming(const char *name)
{
	return text_equal(name, RECORD_FOLDER) || text_starts_with(name, EARLIER_PREFIX);
}

static bool is_empty(int folder_fd, bool is_for_panic)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(folder_fd, ".");

	folder_foreach(entry, folder) {
		if (!is_for_panic || !is_left_by_arming(entry->d_name))
			return false;
	}
	return folder;
}

int output_refuse(const char *path, bool is_capture, struct cskit_error *error)
{
	return error_set(error, -EEXIST,
			 is_capture ? "give another path with -o, or replace it with --force"
			 : archive_suffix(path) ? "give another path with -o"
						: "give a new or empty folder with -o",
			 "%s %s, and a capture overwrites nothing unasked", path,
			 archive_suffix(path) ? "exists" : "is not empty");
}

static int make_unique_folder(struct output_folder *folder, const char *path, const char *ending,
			      struct cskit_error *error)
{
	errno = ENAMETOOLONG;
	if (!text_format(folder->path, sizeof(folder->path), "%s%s", path, ending) ||
	    !mkdtemp(folder->path))
		return error_system(error, -errno, "cannot create %s%s", path, ending);
	folder->is_new = true;
	return output_open_folder(AT_FDCWD, folder->path, NULL, error);
}

int output_claim_folder(struct output output, struct output_folder *folder,
			struct cskit_error *error)
{
	bool is_capture;
	int fd;

	*folder = (struct output_folder){ 0 };
	if (archive_suffix(output.path))
		return make_unique_folder(folder, output.path, ".XXXXXX", error);
	text_format(folder->path, sizeof(folder->path), "%s", output.path);
	fd = output_open_folder(AT_FDCWD, output.path, &folder->is_new, error);
	if (fd < 0 || is_empty(fd, output.is_for_panic))
		return fd;
	close(fd);
	is_capture = folder_is_capture(output.path);
	if (!is_capture || !output.may_replace)
		return output_refuse(output.path, is_capture, error);
	/*
	 * The draft goes inside the folder, which may be a mount point or the only writable place.
	 */
	folder->replaces = output.path;
	return make_unique_folder(folder, output.path, "/new.XXXXXX", error);
}

int output_left_in(const char *folder, struct cskit_error *error)
{
	text_append(error->cause, sizeof(error->cause), "; the capture is in %s instead", folder);
	return error_suggest(error, "decode it there, or move it to where it will last");
}

int output_finish_folder(const struct output_folder *folder, const struct bundle *bundle,
			 struct cskit_error *error)
{
	if (!folder->replaces ||
	    replace_capture(folder->replaces, folder->path, bundle, error) == 0)
		return 0;
	return output_left_in(folder->path, error);
}

/* With @is_probe, this only tests the output: it replaces nothing and leaves nothing. */
static int save_folder(struct output output, const struct bundle *bundle, bool is_probe,
		       struct cskit_error *error)
{
	struct output_folder folder;
	AUTO_CLOSE int fd = output_claim_folder(output, &folder, error);
	int ret;

	if (fd < 0)
		return fd;
	ret = bundle_save(bundle, fd, false, error);
	if (is_probe && ret < 0)
		error_system(error, ret, "cannot write into %s", output.path);
	else if (ret < 0)
		error_prefix(error, "%s", output.path);
	if (is_probe)
		unlinkat(fd, PROBE_FILE, 0);
	if (!is_probe && ret == 0)
		return output_finish_folder(&folder, bundle, error) < 0 ? SAVED_AS_DRAFT : 0;
	if (folder.is_new)
		rmdir(folder.path);
	return ret;
}

/* Returns whether there is a file that will be replaced, or a negative errno. */
static int check_archive(struct output output, struct cskit_error *error)
{
	struct stat status;

	if (lstat(output.path, &status) < 0)
		return 0;
	return output.may_replace && S_ISREG(status.st_mode)
		       ? 1
		       : output_refuse(output.path, S_ISREG(status.st_mode), error);
}

static int save_archive(struct output output, const struct bundle *bundle, bool is_probe,
			struct cskit_error *error)
{
	const char *name = text_basename(output.path);
	AUTO_CLEAR(draft) draft = { 0 };
	char top[NAME_MAX + 1];
	int ret;

	if (check_archive(output, error) < 0)
		return error->code;
	text_format(top, sizeof(top), "%.*s", (int)(archive_suffix(name) - name), name);
	ret = draft_open(&draft, output.path);
	if (ret < 0)
		return error_system(error, ret, "cannot create %s", output.path);
	if (archive_store_bundle(bundle,
				 strspn(top, ".") < strlen(top) ? plain_file_name(top).text
								: ARCHIVE_TOP,
				 draft.fd, error) < 0)
		return error_prefix(error, "%s", output.path);
	/* Check again, since another program may have made the file while this one was packed. */
	ret = is_probe ? 0 : check_archive(output, error);
	if (is_probe || ret < 0)
		return ret;
	ret = ret && fsync(draft.fd) < 0 && errno != EINVAL ? negative_errno()
							    : draft_keep(&draft, output.path);
	return ret < 0 ? error_system(error, ret, "cannot write %s", output.path) : 0;
}

static int check_stream(const struct bundle *probe, struct cskit_error *error)
{
	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (isatty(STDOUT_FILENO))
		return error_set(error, -EINVAL, "send it to a file or a pipe",
				 "a packed capture would garble the terminal");
	if (write(STDOUT_FILENO, "", 0) < 0)
		return error_system(error, -errno, "cannot write to standard output");
	return nowhere < 0 ? 0 : archive_store_bundle(probe, ARCHIVE_TOP, nowhere, error);
}

static int save(struct output output, const struct bundle *bundle, bool is_probe,
		struct cskit_error *error)
{
	if (text_equal(output.path, "-"))
		return is_probe ? check_stream(bundle, error)
				: archive_store_bundle(bundle, ARCHIVE_TOP, STDOUT_FILENO, error);
	return archive_suffix(output.path) ? save_archive(output, bundle, is_probe, error)
					   : save_folder(output, bundle, is_probe, error);
}

int output_check(struct output output, struct cskit_error *error)
{
	struct bundled_file probe = { PROBE_FILE, { (const uint8_t *)"?", 1 }, false };

	return save(output, &(struct bundle){ .files = { &probe, 1, 1 } }, true, error);
}

static bool save_in_new_folder(const char *start, const char *ending, const struct bundle *bundle,
			       char saved[PATH_MAX])
{
	struct output_folder folder = { 0 };
	struct cskit_error ignored;
	AUTO_CLOSE int fd = start ? make_unique_folder(&folder, start, ending, &ignored) : -1;

	if (fd >= 0 && bundle_save(bundle, fd, false, &ignored) == 0)
		return text_format(saved, PATH_MAX, "%s", folder.path);
	if (folder.is_new)
		rmdir(folder.path);
	return false;
}

static bool save_in_temporary_folder(const struct bundle *bundle, char saved[PATH_MAX])
{
	const char *const parents[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm" };

	array_foreach(parent, parents) {
		if (save_in_new_folder(*parent, "/cskit-rescued-XXXXXX", bundle, saved))
			return true;
	}
	return false;
}

bool output_rescue(const struct bundle *bundle, struct cskit_error *error)
{
	char saved[PATH_MAX];

	if (!save_in_temporary_folder(bundle, saved))
		return false;
	output_left_in(saved, error);
	return true;
}

bool output_save_anywhere(const char *path, const struct bundle *bundle, char saved[PATH_MAX])
{
	struct cskit_error ignored;

	if (path && save((struct output){ .path = path }, bundle, false, &ignored) == 0)
		return text_format(saved, PATH_MAX, "%s", path);
	return save_in_new_folder(path, ".rescued-XXXXXX", bundle, saved) ||
	       save_in_temporary_folder(bundle, saved);
}

int output_try_save(struct output output, const struct bundle *bundle, struct cskit_error *error)
{
	return save(output, bundle, false, error) == 0 ? 0 : error->code;
}

int output_save_elsewhere(const struct bundle *bundle, struct cskit_error *error)
{
	if (output_rescue(bundle, error))
		return error->code;
	text_append(error->cause, sizeof(error->cause),
		    "; no temporary folder has room either, so the trace is LOST");
	return error_suggest(error, "make room for %s, or send it to another machine with -o -",
			     format_size(bundle_size(bundle)).text);
}

int output_save(struct output output, const struct bundle *bundle, struct cskit_error *error)
{
	int ret = save(output, bundle, false, error);

	if (ret == SAVED_AS_DRAFT)
		return error->code;
	return ret < 0 ? output_save_elsewhere(bundle, error) : 0;
}

static struct output_name name_in_series(const char *path, unsigned int number)
{
	const char *suffix = archive_suffix(path);
	struct output_name name;

	if (suffix)
		text_format(name.text, sizeof(name.text), "%.*s-%03u%s", (int)(suffix - path), path,
			    number, suffix);
	else
		text_format(name.text, sizeof(name.text), "%s/%03u", path, number);
	return name;
}

/* The user did not name this file, so check that it is ours: it may be "backup-2024.tar.gz". */
static bool path_is_capture(const char *path)
{
	AUTO_CLEAR(file_map) packed = { 0 };
	struct stat status;

	if (!archive_suffix(path))
		return folder_is_capture(path);
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       file_map_open(AT_FDCWD, path, &packed) == 0 &&
	       archive_has_file(packed, MANIFEST_FILE);
}

/* Lists the numbers of the captures that are there. False when memory runs out. */
static bool list_series(struct arena *arena, const char *path, struct id_list *numbers)
{
	struct output_name first = name_in_series(path, 1);
	const char *name = text_basename(first.text), *suffix = archive_suffix(name);
	size_t stem = (suffix ? (size_t)(suffix - name) : strlen(name)) - strlen("001");
	const char *parent = arena_printf(arena, "%.*s.", (int)(name - first.text), first.text);
	AUTO_CLOSEDIR DIR *folder = parent ? folder_open(AT_FDCWD, parent) : NULL;

	folder_foreach(entry, folder) {
		uint32_t number = strncmp(entry->d_name, name, stem) == 0
					  ? (uint32_t)strtoul(entry->d_name + stem, NULL, 10)
					  : 0;
		struct output_name member = name_in_series(path, number);

		if (number && text_equal(text_basename(member.text), entry->d_name) &&
		    path_is_capture(member.text) && !vector_push(arena, numbers, number))
			return false;
	}
	return parent;
}

int output_check_series(struct output output, struct cskit_error *error)
{
	struct output_name first = name_in_series(output.path, 1);
	bool is_archive = archive_suffix(output.path);
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO_CLOSE int fd = -1;
	struct id_list old = { 0 };

	if (!list_series(&arena, output.path, &old))
		return error_no_memory(error);
	if (old.count && !output.may_replace)
		return output_refuse(is_archive ? name_in_series(output.path, old.items[0]).text
						: output.path,
				     true, error);
	if (!is_archive && !old.count) {
		int ret = output_check((struct output){ .path = output.path }, error);

		return ret == -EEXIST ? output_refuse(output.path, false, error) : ret;
	}
	if (!is_archive && (fd = output_open_folder(AT_FDCWD, output.path, NULL, error)) < 0)
		return fd;
	if (is_archive && access(first.text, F_OK) == 0 && !path_is_capture(first.text))
		return output_refuse(first.text, false, error);
	return output_check((struct output){ first.text, .may_replace = output.may_replace },
			    error);
}

struct output_name output_next_in_series(const char *path, unsigned int *number)
{
	struct output_name name;
	struct stat status;

	if (!archive_suffix(path))
		mkdir(path, 0700);
	do
		name = name_in_series(path, ++*number);
	while (*number > 1 && lstat(name.text, &status) == 0);
	return name;
}

int output_remove_old_series(const char *path, struct cskit_error *error)
{
	AUTO_CLEAR(arena) arena = { 0 };
	struct id_list old = { 0 };

	if (!list_series(&arena, path, &old))
		return error_no_memory(error);
	vector_foreach(number, &old) {
		struct output_name name = name_in_series(path, *number);

		if (*number == 1)
			continue;
		if (!archive_suffix(path) && remove_capture(name.text, error) < 0)
			return error_suggest(error, "remove it by hand: it is of the old series");
		/* A folder stays if someone has put other files in it. */
		if (remove(name.text) < 0 && archive_suffix(path)) {
			error_system(error, -errno, "cannot remove %s", name.text);
			return error_suggest(error, "remove it by hand: it is of the old series");
		}
	}
	return 0;
}
