#include "scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "testing.h"

struct scratch scratch_new(void)
{
	const char *parent = getenv("TMPDIR");
	struct scratch scratch;

	text_format(scratch.path, sizeof(scratch.path), "%s/cskit-XXXXXX",
		    parent ? parent : "/tmp");
	assert_non_null(mkdtemp(scratch.path));
	scratch.fd = open(scratch.path, O_RDONLY | O_DIRECTORY);
	assert_true(scratch.fd >= 0);
	return scratch;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

void scratch_clear(struct scratch *scratch)
{
	cleanup_close(&scratch->fd);
	assert_int_equal(nftw(scratch->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void scratch_write(const struct scratch *scratch, const char *name, const void *data, size_t size)
{
	char folder[PATH_MAX];

	text_format(folder, sizeof(folder), "%s", name);
	mkdirat(scratch->fd, dirname(folder), 0700);
	unlinkat(scratch->fd, name, 0);
	assert_int_equal(file_save(scratch->fd, name, data, size), 0);
}
