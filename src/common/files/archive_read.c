#include <endian.h>

#include <archive.h>
#include <archive_entry.h>

#include "common/files/archive.h"
#include "common/number.h"

#define COPY_AGAIN "make the dump again, and copy it as binary"
#define MAX_TAR_SIZE (2 * (la_int64_t)MEMORY_TREE_MAX_BYTES)
#define TAR_BLOCK 512

static void free_reader(struct archive **reader)
{
	archive_read_free(*reader);
}

#define AUTO_READER __attribute__((cleanup(free_reader))) struct archive *

struct loader {
	struct archive *reader;
	struct memory_tree *tree;
	char *buffer; /* for one member */
	struct cskit_error *error;
};

static int damaged(const struct loader *loader)
{
	const char *cause = archive_error_string(loader->reader);

	return error_set(loader->error, -EINVAL, COPY_AGAIN, "not a whole tar archive: %s",
			 cause ? cause : "it ends early");
}

/* libarchive would unwrap gzip inside gzip, and each layer multiplies what a few bytes can cost. */
static bool is_nested(struct archive *reader)
{
	return archive_filter_count(reader) > 2;
}

static bool open_reader(struct archive *reader, const struct bytes *contents)
{
	return archive_read_support_filter_gzip(reader) == ARCHIVE_OK &&
	       archive_read_open_memory(reader, contents->data, contents->size) == ARCHIVE_OK &&
	       !is_nested(reader);
}

static int load_file(const struct loader *loader, const char *path)
{
	la_ssize_t size = archive_read_data(loader->reader, loader->buffer, MEMORY_TREE_MAX_FILE);

	if (size < 0)
		return damaged(loader);
	return memory_tree_add(loader->tree, path, FILE_REGULAR, loader->buffer, (size_t)size,
			       loader->error);
}

static int load_hard_link(const struct loader *loader, const char *path, const char *target)
{
	const struct memory_node *node = memory_tree_find(loader->tree, target);

	if (!node || node->type == FILE_FOLDER)
		return error_set(loader->error, -EINVAL, NULL,
				 "the hard link %s leads out of the archive, to %s", path, target);
	return memory_tree_add(loader->tree, path, node->type, node->data, node->size,
			       loader->error);
}

static int load_member(const struct loader *loader, struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry), *target = archive_entry_symlink(entry);
	mode_t type = archive_entry_filetype(entry);

	if (!path)
		return damaged(loader);
	if ((uint64_t)archive_entry_size(entry) > MEMORY_TREE_MAX_FILE)
		return error_set(loader->error, -EFBIG, NULL, "%s is larger than the limit of %s",
				 path, format_size(MEMORY_TREE_MAX_FILE).text);
	if (archive_entry_hardlink(entry))
		return load_hard_link(loader, path, archive_entry_hardlink(entry));
	if (type == AE_IFREG)
		return load_file(loader, path);
	if (type == AE_IFLNK && target)
		return memory_tree_add(loader->tree, path, FILE_LINK, target, strlen(target),
				       loader->error);
	return memory_tree_add(loader->tree, path, type == AE_IFDIR ? FILE_FOLDER : FILE_SPECIAL,
			       NULL, 0, loader->error);
}

/* libarchive 3.6 skips gzip's CRC, and dumps travel over serial consoles. */
static bool crc_is_right(const struct bytes *packed)
{
	AUTO_READER reader = archive_read_new();
	struct archive_entry *entry;
	unsigned char block[16 * KIB];
	uint32_t table[256], crc = UINT32_MAX, stored;
	la_ssize_t size;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	if (!reader || archive_read_support_format_raw(reader) != ARCHIVE_OK ||
	    !open_reader(reader, packed) || archive_read_next_header(reader, &entry) != ARCHIVE_OK)
		return false;
	while ((size = archive_read_data(reader, block, sizeof(block))) > 0 &&
	       archive_filter_bytes(reader, 0) <= MAX_TAR_SIZE) {
		for (la_ssize_t i = 0; i < size; i++)
			crc = crc >> 8 ^ table[(crc ^ block[i]) & 0xff];
	}
	if (size)
		return false;
	/* The stream ends with its CRC and its length. */
	memcpy(&stored, packed->data + archive_filter_bytes(reader, -1) - 2 * sizeof(stored),
	       sizeof(stored));
	return le32toh(stored) == ~crc;
}

/* libarchive takes a tar that is cut between two members for a whole one. */
static int check_end(const struct loader *loader, const struct bytes *contents)
{
	struct archive *reader = loader->reader;

	if (archive_filter_bytes(reader, 0) - archive_read_header_position(reader) < TAR_BLOCK)
		return damaged(loader);
	if (archive_filter_code(reader, 0) == ARCHIVE_FILTER_GZIP && !crc_is_right(contents))
		return error_set(loader->error, -EINVAL, COPY_AGAIN,
				 "the archive is damaged: its checksum is wrong");
	return 0;
}

int archive_load(const struct bytes *contents, struct memory_tree *tree, struct cskit_error *error)
{
	AUTO_READER reader = archive_read_new();
	AUTO_FREE char *buffer = malloc(MEMORY_TREE_MAX_FILE);
	const struct loader loader = { reader, tree, buffer, error };
	struct archive_entry *entry;
	int ret;

	if (!reader || !buffer || archive_read_support_format_tar(reader) != ARCHIVE_OK)
		return error_no_memory(error);
	if (!open_reader(reader, contents))
		return is_nested(reader) ? error_set(error, -EINVAL, "gunzip it once",
						     "it is compressed more than once")
					 : damaged(&loader);
	/* A warning is about a name that is not in the locale's character set. */
	while ((ret = archive_read_next_header(reader, &entry)) == ARCHIVE_OK ||
	       ret == ARCHIVE_WARN) {
		if (archive_file_count(reader) > MEMORY_TREE_MAX_ENTRIES ||
		    archive_filter_bytes(reader, 0) > MAX_TAR_SIZE)
			return error_set(error, -E2BIG, NULL,
					 "the archive is past the limit of %s entries or %s",
					 format_count(MEMORY_TREE_MAX_ENTRIES).text,
					 format_size(MEMORY_TREE_MAX_BYTES).text);
		if (load_member(&loader, entry) < 0)
			return error->code;
	}
	return ret == ARCHIVE_EOF ? check_end(&loader, contents) : damaged(&loader);
}

int gzip_expand(const struct bytes *packed, size_t limit, struct bytes *contents)
{
	AUTO_READER reader = archive_read_new();
	AUTO_FREE char *data = malloc(limit + 1);
	struct archive_entry *entry;
	la_ssize_t size;

	if (!reader || !data || archive_read_support_format_raw(reader) != ARCHIVE_OK)
		return -ENOMEM;
	if (!open_reader(reader, packed) || archive_read_next_header(reader, &entry) != ARCHIVE_OK)
		return -EINVAL;
	size = archive_read_data(reader, data, limit + 1);
	if (size < 0 || (size_t)size > limit)
		return size < 0 ? -EINVAL : -EFBIG;
	data[size] = '\0';
	*contents = (struct bytes){ TAKE(data), (size_t)size };
	return 0;
}
