#include "common/files/file_tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/files/folder.h"
#include "common/number.h"
#include "common/text.h"

struct file_tree {
	int root_fd;
	struct memory_tree *memory; /* if set, there is no descriptor */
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

struct file_tree *file_tree_open_memory(struct memory_tree *memory, struct cskit_error *error)
{
	struct file_tree *tree = calloc(1, sizeof(*tree));

	if (!tree) {
		memory_tree_free(memory);
		return out_of_memory(error);
	}
	*tree = (struct file_tree){ .root_fd = -1, .memory = memory };
	return tree;
}

void file_tree_free(struct file_tree *tree)
{
	if (!tree)
		return;
	cleanup_close(&tree->root_fd);
	memory_tree_free(tree->memory);
	free(tree);
}

int file_tree_enter(struct file_tree *tree, const char *name)
{
	int fd;

	if (tree->memory) {
		struct memory_node *node = memory_tree_find(tree->memory, name);

		if (!node || node->type != FILE_FOLDER)
			return -ENOTDIR;
		tree->memory->root = node;
		return 0;
	}
	fd = openat(tree->root_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return negative_errno();
	close(tree->root_fd);
	tree->root_fd = fd;
	return 0;
}

bool file_tree_is_live(const struct file_tree *tree)
{
	return tree->live;
}

int file_tree_check_step_limit(const struct file_tree *tree, struct cskit_error *error)
{
	if (tree->memory && memory_tree_is_past_step_limit(tree->memory))
		return error_set(error, -E2BIG, NULL,
				 "following its links takes more than the limit of %s steps",
				 format_count(MEMORY_TREE_MAX_STEPS).text);
	return 0;
}

/* Makes a resolved path relative to the root, for openat() and its like. */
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

static int read_link(const struct file_tree *tree, const char *resolved, char target[PATH_MAX])
{
	const struct memory_node *node;
	ssize_t length;

	if (tree->memory) {
		node = memory_tree_find(tree->memory, resolved);
		if (!node || node->type != FILE_LINK)
			return node ? -EINVAL : -ENOENT;
		return text_format(target, PATH_MAX, "%s", node->data) ? 0 : -ENAMETOOLONG;
	}
	length = readlinkat(tree->root_fd, from_root(resolved), target, PATH_MAX - 1);
	if (length < 0)
		return negative_errno();
	target[length] = '\0';
	return 0;
}

int file_tree_read_link(const struct file_tree *tree, const char *folder, const char *name,
			char target[PATH_MAX])
{
	char path[PATH_MAX];

	if (!text_format(path, sizeof(path), "%s/%s", folder, name))
		return -ENAMETOOLONG;
	return read_link(tree, path, target);
}

/*
 * If @resolved ends in a link, removes the link from it, sets @pending to the link's target
 * followed by @rest, and returns 1. Returns 0 if there is no link.
 */
static int expand_link(const struct file_tree *tree, char *resolved, const char *rest,
		       char pending[PATH_MAX])
{
	char target[PATH_MAX];
	int ret = read_link(tree, resolved, target);

	if (ret < 0)
		return ret == -EINVAL ? 0 : ret;
	if (!text_format(target + strlen(target), sizeof(target) - strlen(target), "%s", rest))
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

/* In the live tree the kernel resolves links itself, which is correct there and faster. */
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

static int read_from_memory(const struct memory_node *node, size_t limit, struct bytes *contents)
{
	if (!node)
		return -ENOENT;
	if (node->type != FILE_REGULAR)
		return node->type == FILE_FOLDER ? -EISDIR : -EINVAL;
	if (node->size > limit)
		return -EFBIG;
	contents->data = malloc(node->size + 1);
	if (!contents->data)
		return -ENOMEM;
	memcpy(contents->data, node->data, node->size + 1);
	contents->size = node->size;
	return 0;
}

int file_tree_read(const struct file_tree *tree, const char *folder, const char *name, size_t limit,
		   struct bytes *contents)
{
	char path[PATH_MAX];
	int ret = locate(tree, folder, name, path);

	if (ret < 0)
		return ret;
	if (tree->memory)
		return read_from_memory(memory_tree_find(tree->memory, path), limit, contents);
	return file_read_regular(tree->root_fd, from_root(path), limit, contents);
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

bool file_tree_text_is(const struct file_tree *tree, const char *folder, const char *name,
		       const char *value)
{
	char text[64];

	return file_tree_read_text(tree, folder, name, text, sizeof(text)) == 0 &&
	       text_equal(text, value);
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

static int compare_entries(const void *left, const void *right)
{
	const struct file_entry *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

static int list_on_disk(int root_fd, const char *path, struct file_list *list)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(root_fd, from_root(path));

	if (!folder)
		return negative_errno();
	folder_foreach(found, folder) {
		struct file_entry entry = { arena_strdup(&list->arena, found->d_name),
					    entry_type(folder, found) };

		if (!entry.name || !vector_push(&list->arena, &list->entries, entry))
			return -ENOMEM;
	}
	return -errno;
}

static int list_in_memory(struct memory_tree *memory, const char *path, struct file_list *list)
{
	const struct memory_node *folder = memory_tree_find(memory, path);

	if (!folder || folder->type != FILE_FOLDER)
		return folder ? -ENOTDIR : -ENOENT;
	memory->steps += folder->children.count;
	vector_foreach_item(node, &folder->children) {
		if (!vector_push(&list->arena, &list->entries,
				 (struct file_entry){ node->name, node->type }))
			return -ENOMEM;
	}
	return 0;
}

int file_tree_list(const struct file_tree *tree, const char *folder, const char *name,
		   struct file_list *list)
{
	char path[PATH_MAX];
	int ret = locate(tree, folder, name, path);

	if (ret < 0)
		return ret;
	ret = tree->memory ? list_in_memory(tree->memory, path, list)
			   : list_on_disk(tree->root_fd, path, list);
	vector_sort(&list->entries, compare_entries);
	return ret;
}

void file_list_clear(struct file_list *list)
{
	arena_clear(&list->arena);
	*list = (struct file_list){ 0 };
}
