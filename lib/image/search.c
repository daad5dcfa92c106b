#include "image/search.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/files/folder.h"
#include "common/files/foreign_path.h"
#include "common/text.h"
#include "image/jitdump.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_MODULE_DEPTH 12 /* in folders, below lib/modules */

/*
 * One search for a file that ran, or for its debug file. Once it has found a file, it tries no
 * other.
 */
struct search {
	struct image_library *library;
	const struct image *wanted;
	const char *build_id; /* may be NULL */
	bool wants_debug_file, wants_module;
	bool in_default_places; /* the search has reached places that the user has not named */

	const char *found_at;
	struct file_map found;
	/* The first file of another build that the search met. */
	char other_build[PATH_MAX], other_id[2 * MAX_BUILD_ID_BYTES + 1];
	/* The first file that does not match the recorded origin, and why not. */
	const char *rejected, *rejection;
	uint64_t changed_at; /* when the first file whose time was checked last changed */
};

static bool is_plain_id(const char *build_id)
{
	return build_id && strlen(build_id) > 2 && !build_id[strspn(build_id, "0123456789abcdef")];
}

static bool is_suitable(struct search *search, const char *path, const struct elf_facts *facts)
{
	if (search->library->only_arm && !facts->is_arm)
		return false;
	if (search->build_id && !build_ids_match(search->build_id, facts->build_id)) {
		if (!search->other_build[0]) {
			text_format(search->other_build, sizeof(search->other_build), "%s", path);
			memcpy(search->other_id, facts->build_id, sizeof(search->other_id));
		}
		return false;
	}
	if (search->wants_debug_file)
		return (facts->has_lines ||
			(facts->has_symbols && !search->wanted->facts.has_symbols)) &&
		       (search->build_id ||
			(!search->wants_module && facts->entry == search->wanted->facts.entry));
	return search->wants_module ? facts->is_object : facts->segment_count > 0;
}

/*
 * Without a build ID, checks a file against the recorded inode and time. "cp -p" over a file keeps
 * its inode and brings an older mtime, but nothing can set its ctime.
 */
static bool matches_origin(struct search *search, const char *path)
{
	struct file_origin origin = search->wanted->origin;
	const char *rejection = "it is another file than the one that ran, or a copy";
	struct stat status;

	if (search->build_id || !search->in_default_places)
		return true;
	if (stat(path, &status) < 0)
		return false;
	if (!origin.inode || origin.inode == status.st_ino) {
		uint64_t changed_at = timespec_ns(origin.inode ? status.st_ctim : status.st_mtim);

		search->changed_at = search->changed_at ? search->changed_at : changed_at;
		if (changed_at <= origin.mapped_at)
			return true;
		rejection = "it has changed since it ran";
	}
	if (!search->rejected && (search->rejected = arena_strdup(&search->library->arena, path)))
		search->rejection = rejection;
	return false;
}

/* The kernel writes no "..", so a path that has one is not put under a root. */
static bool has_dot_dot(const char *path)
{
	return text_starts_with(path, "../") || strstr(path, "/../");
}

PRINTF_LIKE(2) static void search_try_file(struct search *search, const char *format, ...)
{
	struct image_library *library = search->library;
	AUTO_CLEAR(file_map) file = { 0 };
	struct file_map contents;
	struct cskit_error error;
	struct elf_facts facts;
	char path[PATH_MAX];
	va_list arguments;

	if (search->found_at)
		return;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (path_is_in_kernel_fs(path) || file_map_open(AT_FDCWD, path, &file) < 0)
		return;
	contents = file;
	if (search->wants_module && library_unpack_module(library, &contents, &error) < 0)
		library_warn(library, "%s is not used: %s", path, error.cause);
	if (!(is_jitdump_path(search->wanted->path)
		      ? is_jitdump(contents)
		      : elf_read_facts(contents, &facts) && is_suitable(search, path, &facts)) ||
	    !matches_origin(search, path) || !library_keep_map(library, path, file))
		return;
	file = (struct file_map){ 0 };
	search->found = contents;
	search->found_at = arena_strdup(&library->arena, path);
}

static void search_try_given(struct search *search)
{
	vector_foreach_item(given, &search->library->given) {
		bool has_name = search->wants_module
					? is_file_of_module(given->path, search->wanted->path)
					: text_equal(text_basename(given->path),
						     text_basename(search->wanted->path));
		bool has_id = search->build_id &&
			      build_ids_match(search->build_id, given->facts.build_id);

		if (!given->is_elf || (!has_name && !has_id))
			continue;
		/* Even a file of another build must not be decoded at its own address. */
		given->is_used = true;
		if (!search->found_at && is_suitable(search, given->path, &given->facts)) {
			search->found = given->contents;
			search->found_at = given->path;
		}
	}
}

bool build_id_cache_path(const char *build_id, const char *file, char *path, size_t size)
{
	const char *cache = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");

	return is_plain_id(build_id) && (cache || home) &&
	       text_format(path, size, "%s%s/.build-id/%.2s/%s%s%s", cache ? cache : home,
			   cache ? "" : "/.debug", build_id, build_id + 2, file[0] ? "/" : "",
			   file);
}

static void search_try_cache(struct search *search, const char *file)
{
	char path[PATH_MAX];

	if (build_id_cache_path(search->build_id, file, path, sizeof(path)))
		search_try_file(search, "%s", path);
	/* Old versions of perf kept the file itself where new ones have a folder. */
	if (build_id_cache_path(search->build_id, "", path, sizeof(path)))
		search_try_file(search, "%s", path);
}

static void search_try_roots(struct search *search)
{
	const char *path = search->wanted->path;

	vector_foreach_item(root, &search->library->roots) {
		if (!has_dot_dot(path))
			search_try_file(search, "%s/%s", root, path + (path[0] == '/'));
		search_try_file(search, "%s/%s", root, text_basename(path));
	}
}

static void search_warn_of_other_build(const struct search *search)
{
	if (search->other_build[0])
		library_warn_of_other_build(search->library, search->wanted->path, search->build_id,
					    search->other_build, search->other_id);
}

/* From here on, a file with no build ID to check must match the recorded origin. */
static void search_try_this_machine(struct search *search)
{
	const char *path = search->wanted->path;

	search->in_default_places = true;
	if (path[0] == '/' && (!search->library->roots.count || search->build_id))
		search_try_file(search, "%s", path);
}

static void search_for_program(struct search *search)
{
	const char *path = search->wanted->path;

	search_try_given(search);
	search_try_roots(search);
	search_try_cache(search, text_equal(path, "[vdso]") ? "vdso" : "elf");
	search_try_this_machine(search);
	if (search->library->nearby)
		search_try_file(search, "%s/%s", search->library->nearby, text_basename(path));
}

/* A link to a folder, such as a kernel's "build", is not followed. */
static void list_modules(struct image_library *library, const char *path, int depth,
			 struct string_list *files)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(AT_FDCWD, path);

	folder_foreach(entry, folder) {
		char inner[PATH_MAX];

		if (entry->d_name[0] == '.' ||
		    !text_format(inner, sizeof(inner), "%s/%s", path, entry->d_name))
			continue;
		if (is_module_path(inner))
			string_list_add(&library->arena, files, inner);
		else if (depth && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
			list_modules(library, inner, depth - 1, files);
	}
}

static void list_all_modules(struct image_library *library)
{
	static const char *const trees[] = { "lib/modules", "usr/lib/modules" };
	struct module_files *files = &library->module_files;
	char path[PATH_MAX];

	vector_foreach_item(root, &library->roots) {
		size_t before = files->installed.count;

		list_modules(library, root, 0, &files->at_roots);
		/* Where both folders exist, the first is a link to the second. */
		array_foreach(tree, trees) {
			if (files->installed.count == before &&
			    text_format(path, sizeof(path), "%s/%s", root, *tree))
				list_modules(library, path, MAX_MODULE_DEPTH, &files->installed);
		}
	}
	if (library->nearby)
		list_modules(library, library->nearby, 0, &files->nearby);
	files->are_listed = true;
}

static void try_listed(struct search *search, const struct string_list *files)
{
	vector_foreach_item(path, files) {
		if (is_file_of_module(path, search->wanted->path))
			search_try_file(search, "%s", path);
	}
}

/* A root may have the modules of several kernels, and then only a build ID can choose. */
static void try_installed(struct search *search, const struct string_list *files)
{
	const char *name = search->wanted->path;
	size_t count = 0;

	vector_foreach_item(path, files)
		count += !search->found_at && !search->build_id && is_file_of_module(path, name);
	if (count > 1)
		library_warn(search->library,
			     "--symfs has %zu files for %s, and no build ID was recorded to choose "
			     "by; give the right one with --image",
			     count, name);
	else
		try_listed(search, files);
}

static void search_for_module(struct search *search)
{
	struct module_files *files = &search->library->module_files;

	if (!files->are_listed)
		list_all_modules(search->library);
	search_try_given(search);
	search_try_roots(search);
	try_listed(search, &files->at_roots);
	try_installed(search, &files->installed);
	search_try_cache(search, "elf");
	search_try_this_machine(search);
	try_listed(search, &files->nearby);
}

static bool find_file(struct image_library *library, struct image *image, bool is_module)
{
	struct search search = { library, image, image->build_id, .wants_module = is_module };

	(is_module ? search_for_module : search_for_program)(&search);
	image->found_at = search.found_at;
	image->changed_at = search.changed_at;
	if (!search.found_at || library->given.count)
		search_warn_of_other_build(&search);
	if (!search.found_at && search.rejection)
		library_warn(library,
			     "%s is not used: no build ID was recorded for %s, and %s; if it has "
			     "the code that ran, give it with --image",
			     search.rejected, image->path, search.rejection);
	return image_set_contents(image, search.found) &&
	       (image->build_id || !image->is_elf || is_module || library_list_unverified(image));
}

static int compare_keys(const void *left, const void *right)
{
	const struct image *a = left, *b = right;
	int by_path = strcmp(a->path, b->path);

	if (by_path)
		return by_path;
	if (a->origin.inode != b->origin.inode)
		return COMPARE(a->origin.inode, b->origin.inode);
	if (a->is_other_version != b->is_other_version)
		return COMPARE(a->is_other_version, b->is_other_version);
	return strcmp(a->build_id ? a->build_id : "", b->build_id ? b->build_id : "");
}

static struct image *find_once(struct image_library *library, const struct image *key,
			       bool is_module)
{
	struct image **known = tfind(key, &library->by_name, compare_keys), *image;

	if (known)
		return *known;
	image = library_add(library, key->path, key->build_id, (struct file_map){ 0 });
	if (!image)
		return NULL;
	image->origin = key->origin;
	image->is_other_version = key->is_other_version;
	if (!tsearch(image, &library->by_name, compare_keys))
		return NULL;
	if (++library->count <= MAX_IMAGES)
		return find_file(library, image, is_module) ? image : NULL;
	library_warn(library, "files past the limit of %d are not looked for", MAX_IMAGES);
	return image;
}

/*
 * A file that was overwritten during the recording gets two images: one for the mappings before the
 * change, and one for those after.
 */
static struct image *find(struct image_library *library, const char *path, const char *build_id,
			  struct file_origin origin, bool is_module)
{
	struct image key = { .path = path, .build_id = build_id }, *image;

	key.origin.inode = build_id ? 0 : origin.inode;
	/* With no inode, the file may be a copy, and as new as the copy of the recording. */
	key.origin.mapped_at = (origin.inode && origin.mapped_at) || origin.mapped_at == UINT64_MAX
				       ? origin.mapped_at
			       : library->recorded_at ? library->recorded_at
						      : UINT64_MAX;
	image = find_once(library, &key, is_module);
	key.is_other_version = image && (image->changed_at > image->origin.mapped_at) !=
						(image->changed_at > key.origin.mapped_at);
	return key.is_other_version ? find_once(library, &key, is_module) : image;
}

struct image *library_find_mapped(struct image_library *library, const char *path,
				  const char *build_id, struct file_origin origin)
{
	return find(library, path, build_id, origin, false);
}

struct image *library_find_module_file(struct image_library *library, const char *name,
				       const char *build_id)
{
	return find(library, name, build_id, (struct file_origin){ 0 }, true);
}

struct image *library_adopt(struct image_library *library, const char *path, const char *build_id,
			    struct file_map contents)
{
	struct image *image = library_add(library, path, build_id, contents);
	struct search search = { library, image, build_id, .wants_debug_file = true };

	if (!image)
		return NULL;
	if (!contents.size)
		return library_find(library, path, build_id);
	if (build_id && !build_ids_match(build_id, image->facts.build_id)) {
		library_warn_of_other_build(library, path, build_id, "its saved copy",
					    image->facts.build_id);
		return library_find(library, path, build_id);
	}
	search_try_given(&search);
	search_warn_of_other_build(&search);
	return image;
}

static void try_debug_folders(struct search *search, const char *root)
{
	const struct image *image = search->wanted;
	const char *id = search->build_id, *link = image->facts.debug_link;
	int folder_length = (int)(text_basename(image->path) - image->path);

	if (is_plain_id(id))
		search_try_file(search, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id,
				id + 2);
	if (!link[0] || image->path[0] != '/' || has_dot_dot(image->path))
		return;
	search_try_file(search, "%s%.*s%s", root, folder_length, image->path, link);
	search_try_file(search, "%s%.*s.debug/%s", root, folder_length, image->path, link);
	search_try_file(search, "%s" DEBUG_FOLDER "%.*s%s", root, folder_length, image->path, link);
}

struct file_map library_find_debug_file(struct image_library *library, const struct image *image)
{
	const char *id = image->facts.build_id[0] ? image->facts.build_id : NULL;
	const char *link = image->facts.debug_link;
	struct search search = { library, image, id, .wants_debug_file = true,
				 .wants_module = image->facts.is_object };
	int folder_length = (int)(text_basename(image->found_at) - image->found_at);

	if (image->facts.has_lines)
		return search.found;
	if (link[0]) {
		search_try_file(&search, "%.*s%s", folder_length, image->found_at, link);
		search_try_file(&search, "%.*s.debug/%s", folder_length, image->found_at, link);
	}
	vector_foreach_item(root, &library->roots)
		try_debug_folders(&search, root);
	try_debug_folders(&search, "");
	search_try_cache(&search, "debug");
	/* What ran may be a stripped copy of a file that the user still has whole. */
	search_try_given(&search);
	search_try_roots(&search);
	if (!search.found_at)
		search_warn_of_other_build(&search);
	return search.found;
}
