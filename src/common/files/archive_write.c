#include <limits.h>
#include <time.h>

#include "common/files/archive.h"
#include "common/files/libarchive.h"

static bool store_node(const struct libarchive *lib, struct archive *writer,
		       struct archive_entry *entry, const struct memory_tree *tree,
		       const struct memory_node *node)
{
	char path[PATH_MAX];

	if (!memory_node_path(tree, node, path, sizeof(path)))
		return false;
	lib->entry_clear(entry);
	lib->entry_copy_pathname(entry, path);
	lib->entry_set_mtime(entry, time(NULL), 0);
	if (node->type == FILE_FOLDER) {
		lib->entry_set_mode(entry, AE_IFDIR | 0755);
	} else if (node->type == FILE_LINK) {
		lib->entry_set_mode(entry, AE_IFLNK | 0777);
		lib->entry_copy_symlink(entry, node->data);
	} else {
		lib->entry_set_mode(entry, AE_IFREG | 0644);
		lib->entry_set_size(entry, (la_int64_t)node->size);
	}
	return lib->write_header(writer, entry) >= ARCHIVE_WARN &&
	       (node->type != FILE_REGULAR || !node->size ||
		lib->write_data(writer, node->data, node->size) == (la_ssize_t)node->size);
}

/* GNU's format, since every BusyBox reads its long names. */
static bool store_tree(const struct libarchive *lib, struct archive *writer,
		       struct archive_entry *entry, const struct memory_tree *tree, FILE *out)
{
	if (lib->write_set_format_gnutar(writer) != ARCHIVE_OK ||
	    lib->write_add_filter_gzip(writer) != ARCHIVE_OK ||
	    lib->write_set_bytes_in_last_block(writer, 1) != ARCHIVE_OK ||
	    lib->write_open_FILE(writer, out) != ARCHIVE_OK)
		return false;
	vector_foreach_item(node, &tree->nodes) {
		if (!store_node(lib, writer, entry, tree, node))
			return false;
	}
	return lib->write_close(writer) == ARCHIVE_OK;
}

static int store(const struct libarchive *lib, const struct memory_tree *tree,
		 struct bytes *contents, struct cskit_error *error)
{
	FILE *out = open_memstream(&contents->data, &contents->size);
	struct archive_entry *entry = lib->entry_new();
	struct archive *writer = lib->write_new();
	bool stored = out && entry && writer && store_tree(lib, writer, entry, tree, out);

	if (!stored)
		error_set(error, -EIO, NULL, "cannot make the archive: %s",
			  writer && lib->error_string(writer) ? lib->error_string(writer)
							      : "out of memory");
	lib->write_free(writer);
	lib->entry_free(entry);
	if (out && file_finish(out) < 0)
		return error_no_memory(error);
	return stored ? 0 : error->code;
}

int archive_store(const struct memory_tree *tree, struct bytes *contents, struct cskit_error *error)
{
	struct libarchive lib;

	return libarchive_load(&lib, error) < 0 ? error->code : store(&lib, tree, contents, error);
}
