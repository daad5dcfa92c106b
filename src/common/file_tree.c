#include "common/file_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/text.h"

#define MAX_LINKS_FOLLOWED 40

struct file_tree {
	int root_fd;
	bool live;
};

struct file_tree *file_tree_open_folder(const char *path, struct cskit_error *error)
{
	AUTO(file_tree) tree = calloc(1, sizeof(*tree));

	if (!tree)
		return out_of_memory(error);
	tree->root_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (tree->root_fd < 0) {
		error_system(error, -errno, "%s", path);
		return NULL;
	}
	return TAKE(tree);
}

struct file_tree *file_tree_open_live(struct cskit_error *error)
{
	struct file_tree *tree = file_tree_open_folder("/", error);

	if (tree)
		tree->live = true;
	return tree;
}

void file_tree_free(struct file_tree *tree)
{
	if (!tree)
		return;
	cleanup_close(&tree->root_fd);
	free(tree);
}

bool file_tree_is_live(const struct file_tree *tree)
{
	return tree->live;
}

/* A resolved path as the *at() calls want it. */
static const char *from_root(const char *resolved)
{
	return resolved[0] ? resolved + 1 : ".";
}

static void drop_last_component(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
}

/* Replaces the link at the end of @resolved by its target, in front of @pending. 0 if none. */
static int expand_link(const struct file_tree *tree, char *resolved, const char *rest,
		       char pending[PATH_MAX])
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(tree->root_fd, from_root(resolved), target, sizeof(target));

	if (length < 0)
		return errno == EINVAL ? 0 : negative_errno();
	if (!text_format(target + length, sizeof(target) - (size_t)length, "%s", rest))
		return -ENAMETOOLONG;
	if (target[0] == '/')
		resolved[0] = '\0';
	else
		drop_last_component(resolved);
	text_format(pending, PATH_MAX, "%s", target);
	return 1;
}

int file_tree_resolve(const struct file_tree *tree, const char *folder, const char *name,
		      char resolved[PATH_MAX])
{
	char pending[PATH_MAX];
	const char *at = pending;
	int links = 0;

	if (!text_format(pending, sizeof(pending), "%s/%s", folder, name))
		return -ENAMETOOLONG;
	resolved[0] = '\0';
	while (*(at += strspn(at, "/"))) {
		size_t length = strcspn(at, "/"), used = strlen(resolved);
		const char *component = at;
		int expanded;

		at += length;
		if (length <= 2 && strspn(component, ".") == length) {
			if (length == 2)
				drop_last_component(resolved);
			continue;
		}
		if (!text_format(resolved + used, PATH_MAX - used, "/%.*s", (int)length, component))
			return -ENAMETOOLONG;
		expanded = expand_link(tree, resolved, at, pending);
		if (expanded < 0)
			return expanded;
		if (expanded && ++links > MAX_LINKS_FOLLOWED)
			return -ELOOP;
		if (expanded)
			at = pending;
	}
	return 0;
}

/* The kernel follows the live tree's links correctly, and in one call. */
static int locate(const struct file_tree *tree, const char *folder, const char *name,
		  char path[PATH_MAX])
{
	if (!tree->live)
		return file_tree_resolve(tree, folder, name, path);
	return text_format(path, PATH_MAX, "%s/%s", folder, name) ? 0 : -ENAMETOOLONG;
}

bool file_tree_has(const struct file_tree *tree, const char *folder, const char *name)
{
	char path[PATH_MAX];

	return file_tree_resolve(tree, folder, name, path) == 0;
}

int file_tree_read(const struct file_tree *tree, const char *folder, const char *name, size_t limit,
		   struct bytes *contents)
{
	char path[PATH_MAX];
	int ret = locate(tree, folder, name, path);

	return ret < 0 ? ret : file_read_regular(tree->root_fd, from_root(path), limit, contents);
}

int file_tree_read_text(const struct file_tree *tree, const char *folder, const char *name,
			char *text, size_t size)
{
	AUTO_CLEAR(bytes) contents = { 0 };
	int ret = file_tree_read(tree, folder, name, 64 * KIB, &contents);

	text[0] = '\0';
	if (ret < 0)
		return ret;
	return text_format(text, size, "%s", text_trim(contents.data)) ? 0 : -EFBIG;
}

static enum file_type entry_type(DIR *stream, const struct dirent *entry)
{
	mode_t mode = (mode_t)DTTOIF(entry->d_type);
	struct stat status;

	if (entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		mode = status.st_mode;
	if (S_ISREG(mode))
		return FILE_REGULAR;
	if (S_ISDIR(mode))
		return FILE_FOLDER;
	return S_ISLNK(mode) ? FILE_LINK : FILE_SPECIAL;
}

static int read_entries(DIR *stream, struct file_list *list)
{
	for (;;) {
		const struct dirent *found;
		struct file_entry entry;

		errno = 0;
		found = readdir(stream);
		if (!found)
			return -errno;
		if (text_equal(found->d_name, ".") || text_equal(found->d_name, ".."))
			continue;
		entry.name = arena_strdup(&list->arena, found->d_name);
		entry.type = entry_type(stream, found);
		if (!entry.name || !vector_push(&list->arena, &list->entries, entry))
			return -ENOMEM;
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct file_entry *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

int file_tree_list(const struct file_tree *tree, const char *folder, const char *name,
		   struct file_list *list)
{
	char path[PATH_MAX];
	int fd, ret = locate(tree, folder, name, path);
	DIR *stream;

	if (ret < 0)
		return ret;
	fd = openat(tree->root_fd, from_root(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	stream = fd < 0 ? NULL : fdopendir(fd);
	if (!stream) {
		cleanup_close(&fd);
		return negative_errno();
	}
	ret = read_entries(stream, list);
	closedir(stream);
	vector_sort(&list->entries, compare_entries);
	return ret;
}

void file_list_clear(struct file_list *list)
{
	arena_clear(&list->arena);
	*list = (struct file_list){ 0 };
}
