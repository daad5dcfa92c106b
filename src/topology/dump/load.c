#include "common/files/archive.h"
#include "common/format/yaml_in.h"
#include "common/text.h"
#include "topology/dump/dump.h"

/* "tar cf a.tar board/" wraps everything in a folder. */
static void enter_wrapper(struct memory_tree *tree)
{
	while (tree->root->children.count == 1) {
		struct memory_node *only = tree->root->children.items[0];

		if (only->type != FILE_FOLDER || text_equal(only->name, "sys"))
			return;
		tree->root = only;
	}
}

/* An absolute target means the board's own /sys or /proc, as it did there. */
static bool leaves_archive(const char *path, const char *target)
{
	ptrdiff_t depth = 0;

	if (target[0] == '/' && !text_starts_with(target, "/sys/") &&
	    !text_starts_with(target, "/proc/"))
		return true;
	for (; target[0] != '/' && *path; path++)
		depth += *path == '/';
	while (depth >= 0 && *(target += strspn(target, "/"))) {
		size_t length = strcspn(target, "/");

		if (length > 2 || strspn(target, ".") < length)
			depth++;
		else if (length == 2)
			depth--;
		target += length;
	}
	return depth < 0;
}

static int check_links(const struct file_tree *files, const struct memory_tree *tree,
		       struct cskit_error *error)
{
	vector_foreach_item(node, &tree->nodes) {
		char path[PATH_MAX], resolved[PATH_MAX];

		if (node->type != FILE_LINK || !memory_node_path(tree, node, path, sizeof(path)))
			continue;
		if (leaves_archive(path, node->data))
			return error_set(error, -EINVAL, NULL,
					 "the link %s leads out of the archive, to %s", path,
					 node->data);
		if (file_tree_resolve(files, "", path, resolved) == -ELOOP)
			return error_set(error, -ELOOP, NULL, "the link %s is part of a loop",
					 path);
	}
	return 0;
}

struct file_tree *dump_load(const struct bytes *contents, struct cskit_error *error)
{
	AUTO(memory_tree) owned = memory_tree_new(error);
	struct memory_tree *tree = owned;
	AUTO(file_tree) files = NULL;

	if (!tree || archive_load(contents, tree, error) < 0)
		return NULL;
	enter_wrapper(tree);
	files = file_tree_open_memory(TAKE(owned), error);
	return files && check_links(files, tree, error) == 0 ? TAKE(files) : NULL;
}

int dump_read_manifest(struct cskit_topology *topology, struct cskit_error *error)
{
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO_CLEAR(bytes) text = { 0 };
	struct yaml_reader reader = { .arena = &arena, .error = error };
	const struct yaml_value *root;
	uint64_t format;

	if (file_tree_is_live(topology->files) ||
	    file_tree_read(topology->files, "", DUMP_MANIFEST, 64 * KIB, &text) < 0)
		return 0;
	root = yaml_in_parse(&reader, text.data, text.size);
	format = yaml_in_number(&reader, root, "format", UINT32_MAX);
	if (!reader.failed && format != DUMP_FORMAT)
		return error_set(error, -ENOTSUP, "use a newer cskit",
				 "this dump has format %u, and this cskit reads format %d",
				 (unsigned int)format, DUMP_FORMAT);
	topology->has_registers |=
		yaml_in_has(root, "registers") && yaml_in_bool(&reader, root, "registers");
	return reader.failed ? error_prefix(error, DUMP_MANIFEST) : 0;
}
