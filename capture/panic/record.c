#include "capture/panic/record.h"

#include <fcntl.h>
#include <inttypes.h>

#include "capture/machine.h"
#include "common/cleanup.h"
#include "common/files/folder.h"
#include "common/files/output_path.h"
#include "common/format/yaml_in.h"
#include "common/format/yaml_out.h"
#include "common/number.h"
#include "common/text.h"

#define RECORD_FORMAT 1
#define MAX_INDEX_SIZE (16 * MIB)
#define INDEX_DRAFT RECORD_INDEX ".new"
#define MAX_FILE_SIZE (1024 * MIB)

static struct number_text name_of(uint64_t number)
{
	struct number_text name;

	text_format(name.text, sizeof(name.text), "%" PRIu64, number);
	return name;
}

static void forget_latest(const char *folder)
{
	AUTO_FREE char *real = realpath(folder, NULL);
	char target[PATH_MAX] = "";

	if (real && readlink(LATEST_RECORD, target, sizeof(target) - 1) > 0 &&
	    text_equal(target, real))
		unlink(LATEST_RECORD);
}

/* The link only spares the user --armed, so a failure to make it is ignored. */
static void note_latest(const char *folder)
{
	AUTO_FREE char *real = realpath(folder, NULL);

	unlink(LATEST_RECORD);
	if (real && symlink(real, LATEST_RECORD) == 0)
		file_sync(AT_FDCWD, "/var/lib");
}

/* The index is removed first, so that a kill cannot leave a partial record. */
static void remove_record(const char *folder)
{
	AUTO_CLOSE int parent_fd = open(folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int fd = openat(parent_fd, RECORD_FOLDER, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *files = folder_open(fd, ".");
	uint64_t number;

	if (!files)
		return;
	forget_latest(folder);
	unlinkat(fd, RECORD_INDEX, 0);
	unlinkat(fd, INDEX_DRAFT, 0);
	folder_foreach(entry, files) {
		if (parse_number(entry->d_name, &number))
			unlinkat(fd, entry->d_name, 0);
	}
	unlinkat(parent_fd, RECORD_FOLDER, AT_REMOVEDIR);
}

static int explain_write(const struct record_writer *writer, int code, struct cskit_error *error)
{
	error_system(error, code, "cannot write into %s/" RECORD_FOLDER, writer->folder);
	return code == -ENOSPC ? error_suggest(error, "make room for the kernel's code and symbols")
			       : error->code;
}

int record_writer_open(struct record_writer *writer, const char *folder, struct cskit_error *error)
{
	AUTO_CLOSE int parent_fd =
		output_open_folder(AT_FDCWD, folder, &writer->folder_is_new, error);
	int ret;

	if (parent_fd < 0)
		return parent_fd;
	remove_record(folder);
	writer->folder = folder;
	writer->fd = output_open_folder(parent_fd, RECORD_FOLDER, NULL, error);
	if (writer->fd < 0)
		return error_prefix(error, "%s", folder);
	ret = file_sync(parent_fd, ".");
	if (ret == 0 && writer->folder_is_new)
		ret = file_sync(parent_fd, "..");
	return ret < 0 ? explain_write(writer, ret, error) : 0;
}

/* Pinned code is neither changed nor freed, so its address and size identify it. */
static struct stored_file *find_stored(struct record_writer *writer, struct file_map code)
{
	vector_foreach(file, &writer->stored) {
		if (code.size && file->contents.data == code.data &&
		    file->contents.size == code.size)
			return file;
	}
	return NULL;
}

/* Writes a file, and appends it to @writer->stored. */
static int store(struct record_writer *writer, struct file_map contents, bool is_pinned)
{
	struct stored_file file = { .number = writer->next_number++ };

	if (is_pinned)
		file.contents = contents;
	if (!vector_push(&writer->arena, &writer->stored, file))
		return -ENOMEM;
	return file_save_durably(writer->fd, name_of(file.number).text, contents.data,
				 contents.size);
}

int record_store_code(struct record_writer *writer, struct file_map code, struct cskit_error *error)
{
	int ret = store(writer, code, true);

	return ret < 0 ? explain_write(writer, ret, error) : 0;
}

static int store_and_list(struct record_writer *writer, const struct bundle *bundle,
			  struct yaml_writer *index)
{
	vector_foreach(file, &bundle->files) {
		struct stored_file *stored = find_stored(writer, file->contents);
		int ret = stored ? 0 : store(writer, file->contents, false);

		if (ret < 0)
			return ret;
		stored = stored ? stored : vector_last(&writer->stored);
		stored->is_listed = true;
		yaml_out_map(index, NULL, ONE_LINE);
		yaml_out_text(index, "path", file->path);
		yaml_out_number(index, "stored_as", stored->number);
		yaml_out_number(index, "bytes", file->contents.size);
		yaml_out_end(index);
	}
	return 0;
}

static int write_draft(struct record_writer *writer, const struct bundle *bundle,
		       uint64_t kernel_start)
{
	AUTO_CLEAR(bytes) boot = { 0 };
	struct yaml_writer index;
	int stored, printed, closed;
	FILE *out;

	unlinkat(writer->fd, INDEX_DRAFT, 0);
	out = file_create(writer->fd, INDEX_DRAFT);
	if (!out)
		return negative_errno();
	yaml_out_begin(&index, out);
	yaml_out_number(&index, "format", RECORD_FORMAT);
	yaml_out_text(&index, "boot", boot_id(&boot));
	yaml_out_address(&index, "kernel_start", kernel_start);
	yaml_out_list(&index, "files", BLOCK);
	stored = store_and_list(writer, bundle, &index);
	yaml_out_end(&index);
	printed = yaml_out_finish(&index);
	closed = file_finish(out);
	return stored < 0 ? stored : closed < 0 ? closed : printed;
}

static void remove_unlisted(struct record_writer *writer)
{
	size_t count = 0;

	vector_foreach(file, &writer->stored) {
		if (file->is_listed)
			writer->stored.items[count++] = *file;
		else
			unlinkat(writer->fd, name_of(file->number).text, 0);
	}
	writer->stored.count = count;
}

int record_write(struct record_writer *writer, const struct bundle *bundle, uint64_t kernel_start,
		 struct cskit_error *error)
{
	int ret;

	vector_foreach(file, &writer->stored)
		file->is_listed = false;
	ret = write_draft(writer, bundle, kernel_start);
	ret = ret < 0 ? ret : file_sync(writer->fd, INDEX_DRAFT);
	ret = ret < 0 ? ret : file_sync(writer->fd, ".");
	if (ret == 0 && renameat(writer->fd, INDEX_DRAFT, writer->fd, RECORD_INDEX) < 0)
		ret = negative_errno();
	ret = ret < 0 ? ret : file_sync(writer->fd, ".");
	if (ret == 0) {
		remove_unlisted(writer);
		note_latest(writer->folder);
		return 0;
	}
	/* Any stored file may be only half written, so none can be reused. */
	vector_foreach(file, &writer->stored)
		file->contents = (struct file_map){ 0 };
	return explain_write(writer, ret, error);
}

void record_writer_discard(struct record_writer *writer)
{
	if (!writer->folder)
		return;
	remove_record(writer->folder);
	if (writer->folder_is_new)
		rmdir(writer->folder);
	record_writer_clear(writer);
}

void record_writer_clear(struct record_writer *writer)
{
	if (writer->folder)
		cleanup_close(&writer->fd);
	arena_clear(&writer->arena);
	*writer = (struct record_writer){ 0 };
}

bool folder_has_record(const char *folder)
{
	char path[PATH_MAX];

	return text_format(path, sizeof(path), "%s/" RECORD_FOLDER "/" RECORD_INDEX, folder) &&
	       access(path, F_OK) == 0;
}

/* These paths come from a file, and root may write to them, so they must not leave the capture. */
static bool stays_in_capture(const char *path)
{
	const char *name = text_basename(path);

	return path[0] != '/' && path[0] != '.' && name[0] && name[0] != '.' &&
	       strchr(path, '/') == strrchr(path, '/') && !text_starts_with(path, RECORD_FOLDER);
}

static void read_file(struct armed_record *record, int folder_fd, struct yaml_reader *reader,
		      const struct yaml_value *item)
{
	const char *path = yaml_in_text(reader, item, "path");
	struct number_text name = name_of(yaml_in_number(reader, item, "stored_as", UINT32_MAX));
	uint64_t size = yaml_in_number(reader, item, "bytes", SIZE_MAX);
	struct bytes data = { 0 };
	int ret;

	if (!stays_in_capture(path))
		yaml_in_fail(reader, item, "not the path of a capture's file");
	if (reader->failed)
		return;
	ret = file_read_regular(folder_fd, name.text, MAX_FILE_SIZE, &data);
	if (ret == 0 && !vector_push(reader->arena, &record->contents, data)) {
		bytes_clear(&data);
		ret = -ENOMEM;
	}
	if (ret < 0 || data.size != size)
		yaml_in_fail(reader, item, "%s, which stands for %s: %s", name.text, path,
			     ret < 0 ? file_strerror(ret) : "its size has changed");
	else
		yaml_in_require(reader,
				bundle_add_borrowed(&record->bundle, path,
						    (struct file_map){ (const uint8_t *)data.data,
								       data.size }));
}

int record_read(struct armed_record *record, const char *folder, struct cskit_error *error)
{
	struct yaml_reader reader = { &record->bundle.arena, .error = error };
	AUTO_CLEAR(bytes) text = { 0 };
	AUTO_CLEAR(bytes) boot = { 0 };
	const struct yaml_value *root;
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	int ret;

	record->folder = folder;
	text_format(path, sizeof(path), "%s/" RECORD_FOLDER, folder);
	fd = open(path, O_DIRECTORY | O_CLOEXEC);
	ret = fd < 0 ? negative_errno()
		     : file_read_regular(fd, RECORD_INDEX, MAX_INDEX_SIZE, &text);
	if (ret < 0)
		return error_set(
			error, ret,
			ret == -EACCES
				? "run as root"
				: "give the folder that 'capture --stop-on panic' had for -o",
			"cannot read %s/" RECORD_INDEX ": %s", path, file_strerror(ret));
	root = yaml_in_parse(&reader, text.data, text.size);
	if (yaml_in_number(&reader, root, "format", UINT32_MAX) != RECORD_FORMAT)
		yaml_in_fail(&reader, yaml_in_member(root, "format"),
			     "this cskit reads only format %d", RECORD_FORMAT);
	record->is_of_this_boot = text_equal(yaml_in_text(&reader, root, "boot"), boot_id(&boot));
	record->kernel_start = yaml_in_number(&reader, root, "kernel_start", UINT64_MAX);
	vector_foreach_item(item, &yaml_in_list(&reader, root, "files")->items)
		read_file(record, fd, &reader, item);
	return reader.failed ? error_prefix(error, "%s/" RECORD_INDEX, path) : 0;
}

void armed_record_clear(struct armed_record *record)
{
	vector_foreach(data, &record->contents)
		bytes_clear(data);
	bundle_clear(&record->bundle);
	*record = (struct armed_record){ 0 };
}

/* Without an index, the capture was killed before its record was complete. */
void record_remove_if_of_this_boot(const char *folder)
{
	AUTO_CLEAR(armed_record) record = { 0 };
	struct cskit_error ignored;

	if (record_read(&record, folder, &ignored) == -ENOENT || record.is_of_this_boot)
		remove_record(folder);
}
