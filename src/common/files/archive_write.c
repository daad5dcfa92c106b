#include <limits.h>
#include <time.h>

#include <archive.h>
#include <archive_entry.h>

#include "common/files/archive.h"

static bool store_node(struct archive *writer, struct archive_entry *entry,
		       const struct memory_tree *tree, const struct memory_node *node)
{
	char path[PATH_MAX];

	if (!memory_node_path(tree, node, path, sizeof(path)))
		return false;
	archive_entry_clear(entry);
	archive_entry_copy_pathname(entry, path);
	archive_entry_set_mtime(entry, time(NULL), 0);
	if (node->type == FILE_FOLDER) {
		archive_entry_set_mode(entry, AE_IFDIR | 0755);
	} else if (node->type == FILE_LINK) {
		archive_entry_set_mode(entry, AE_IFLNK | 0777);
		archive_entry_copy_symlink(entry, node->data);
	} else {
		archive_entry_set_mode(entry, AE_IFREG | 0644);
		archive_entry_set_size(entry, (la_int64_t)node->size);
	}
	return archive_write_header(writer, entry) >= ARCHIVE_WARN &&
	       (node->type != FILE_REGULAR || !node->size ||
		archive_write_data(writer, node->data, node->size) == (la_ssize_t)node->size);
}

/* GNU's format, since every BusyBox reads its long names. */
static bool store_tree(struct archive *writer, struct archive_entry *entry,
		       const struct memory_tree *tree, FILE *out)
{
	if (archive_write_set_format_gnutar(writer) != ARCHIVE_OK ||
	    archive_write_add_filter_gzip(writer) != ARCHIVE_OK ||
	    archive_write_set_bytes_in_last_block(writer, 1) != ARCHIVE_OK ||
	    archive_write_open_FILE(writer, out) != ARCHIVE_OK)
		return false;
	vector_foreach_item(node, &tree->nodes) {
		if (!store_node(writer, entry, tree, node))
			return false;
	}
	return archive_write_close(writer) == ARCHIVE_OK;
}

int archive_store(const struct memory_tree *tree, struct bytes *contents, struct cskit_error *error)
{
	FILE *out = open_memstream(&contents->data, &contents->size);
	struct archive_entry *entry = archive_entry_new();
	struct archive *writer = archive_write_new();
	bool stored = out && entry && writer && store_tree(writer, entry, tree, out);

	if (!stored)
		error_set(error, -EIO, NULL, "cannot make the archive: %s",
			  writer && archive_error_string(writer) ? archive_error_string(writer)
								 : "out of memory");
	archive_write_free(writer);
	archive_entry_free(entry);
	if (out && file_finish(out) < 0)
		return error_no_memory(error);
	return stored ? 0 : error->code;
}
