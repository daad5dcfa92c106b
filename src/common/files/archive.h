/* tar and gzip, in memory. Nothing is ever unpacked. */
#ifndef COMMON_FILES_ARCHIVE_H
#define COMMON_FILES_ARCHIVE_H

#include "common/file.h"
#include "common/files/memory_tree.h"

#define ARCHIVE_MAX_SIZE (128 * MIB)

/* A tar, or anything in gzip. */
static inline bool archive_is_recognised(const struct bytes *contents)
{
	const size_t magic_offset = 257;

	return (contents->size > 2 && memcmp(contents->data, "\x1f\x8b", 2) == 0) ||
	       (contents->size > 512 && memcmp(contents->data + magic_offset, "ustar", 5) == 0);
}

#if WITH_ARCHIVE

int archive_load(const struct bytes *contents, struct memory_tree *tree, struct cskit_error *error);
/* As a .tar.gz. */
int archive_store(const struct memory_tree *tree, struct bytes *contents,
		  struct cskit_error *error);
/* Returns 0 or a negative errno. */
int gzip_expand(const struct bytes *packed, size_t limit, struct bytes *contents);

#else

#define archive_built_out(error)                                                                   \
	error_set(error, -ENOTSUP, "unpack it with tar, or use an ordinary build",                 \
		  "a build with ARCHIVE=0 neither reads nor writes archives")
#define archive_load(contents, tree, error) ((void)(contents), archive_built_out(error))
#define archive_store(tree, contents, error) archive_built_out(error)
#define gzip_expand(packed, limit, contents) (-ENOTSUP)

#endif

#endif
