#include "capture/panic/recover.h"

#include <libgen.h>
#include <mntent.h>
#include <sys/stat.h>

#include "capture/file_name.h"
#include "capture/kernel_code.h"
#include "capture/output.h"
#include "capture/panic/modules.h"
#include "capture/panic/record.h"
#include "capture/replace.h"
#include "common/files/file_tree.h"
#include "common/files/folder.h"
#include "common/text.h"
#include "common/vector.h"
#include "decode/input/open.h"
#include "image/module.h"
#include "topology/open.h"
#include "topology/reserved.h"

#define NO_KASLR_WARNING                                                                           \
	"the kernel is at the same address in every boot, so it is a guess that the trace is of "  \
	"the boot that was armed; if not, modules and threads may be misnamed"

#define MOST_MODULES 16

static bool add_real_path(struct arena *arena, const char *path, struct string_list *found)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return !real || string_list_has(found, real) || string_list_add(arena, found, real);
}

static bool add_entries(struct arena *arena, const char *folder,
			bool (*is_wanted)(const char *path), size_t most, struct string_list *found)
{
	AUTO_FREE char *real = realpath(folder, NULL);
	struct cskit_error ignored;
	AUTO(file_tree) files = file_tree_open_live(&ignored);
	AUTO_CLEAR(file_list) list = { 0 };

	if (real && files)
		file_tree_list(files, real, ".", &list);
	vector_foreach(entry, &list.entries) {
		char path[PATH_MAX];

		if (found->count < most &&
		    text_format(path, sizeof(path), "%s/%s", folder, entry->name) &&
		    is_wanted(path) && !add_real_path(arena, path, found))
			return false;
	}
	return files;
}

static bool add_records_at(struct arena *arena, const char *folder, struct string_list *found)
{
	return (!folder_has_record(folder) || add_real_path(arena, folder, found)) &&
	       add_entries(arena, folder, folder_has_record, SIZE_MAX, found);
}

/* Skips network file systems, since a dead server would hang the search. A VM's host is safe. */
static bool is_local(const struct mntent *mount)
{
	return text_starts_with(mount->mnt_fsname, "/dev/") ||
	       text_equal(mount->mnt_type, "ubifs") || text_equal(mount->mnt_type, "9p") ||
	       text_equal(mount->mnt_type, "virtiofs");
}

static bool add_records_of_mounts(struct arena *arena, struct string_list *found)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool had_memory = true;
	struct mntent mount;
	char line[2 * PATH_MAX];

	while (mounts && had_memory && getmntent_r(mounts, &mount, line, sizeof(line)))
		had_memory = !is_local(&mount) || add_records_at(arena, mount.mnt_dir, found);
	if (mounts)
		endmntent(mounts);
	return had_memory;
}

/*
 * Lists armed folders: the latest, and those beside @output, in the current folder, or at the top
 * of a local file system. Returns false when memory runs out.
 */
static bool find_records(struct arena *arena, const char *output, struct string_list *found)
{
	char *copy = arena_strdup(arena, output);

	return copy &&
	       (!folder_has_record(LATEST_RECORD) || add_real_path(arena, LATEST_RECORD, found)) &&
	       add_records_at(arena, dirname(copy), found) && add_records_at(arena, ".", found) &&
	       add_records_of_mounts(arena, found);
}

/* Lists the first few .ko files that are beside @folder. */
static bool find_modules_beside(struct arena *arena, const char *folder, struct string_list *found)
{
	char *copy = arena_strdup(arena, folder);

	return copy && add_entries(arena, dirname(copy), is_module_path, MOST_MODULES, found);
}

/* Finds the newest copy of an earlier panic's trace in @folder; "" if there is none. */
static void find_earlier_copy(const char *folder, char path[PATH_MAX])
{
	AUTO_CLOSEDIR DIR *entries = folder_open(AT_FDCWD, folder);
	time_t latest = 0;
	struct stat status;

	path[0] = '\0';
	folder_foreach(entry, entries) {
		if (text_starts_with(entry->d_name, EARLIER_PREFIX) &&
		    fstatat(dirfd(entries), entry->d_name, &status, 0) == 0 &&
		    status.st_mtime >= latest) {
			latest = status.st_mtime;
			text_format(path, PATH_MAX, "%s/%s", folder, entry->d_name);
		}
	}
}

static int explain_no_trace(const struct recovery_request *request,
			    const struct cskit_topology *topology, struct cskit_error *error)
{
	AUTO_CLEAR(armed_record) record = { 0 };
	const char *armed = request->armed ? request->armed : request->output;
	struct cskit_error ignored;
	char earlier[PATH_MAX];

	if (require_panic_sink(topology, error) < 0) {
		error->code = -ENODATA;
		return error_prefix(error, "there is no saved trace");
	}
	record_read(&record, armed, &ignored);
	if (record.is_of_this_boot)
		error_set(error, -ENODATA, "recover after the panic and the reboot",
			  "there is no saved trace: %s was armed in this boot", record.folder);
	else
		error_set(
			error, -ENODATA,
			"if the board has been armed again since, give the copy that was made then, with --saved DIR/" EARLIER_PREFIX
			"XXXXXX",
			"there is no saved trace. The kernel saves one only at a panic while it is armed, "
			"and RAM must outlast the reset. At a watchdog reset, only firmware can");
	find_earlier_copy(armed, earlier);
	if (earlier[0])
		error_suggest(error,
			      "for the panic before this arming, cskit recover --saved %s -o NEW",
			      earlier);
	return error->code;
}

static int read_saved(const struct recovery_request *request, struct saved_traces *saved,
		      struct cskit_error *error)
{
	AUTO(cskit_topology) topology = NULL;

	if (request->saved)
		return saved_traces_read_copy(saved, request->saved, error);
	topology = cskit_topology_open(NULL, error);
	if (!topology || topology_require_probed(topology, error) < 0 ||
	    saved_traces_read_board(saved, topology, error) < 0)
		return error->code;
	return saved->list.count ? 0 : explain_no_trace(request, topology, error);
}

static bool list_records(const struct recovery_request *request, struct arena *arena,
			 struct string_list *folders)
{
	if (request->armed)
		return string_list_add(arena, folders, request->armed);
	if (request->saved && folder_has_record(request->saved))
		return string_list_add(arena, folders, request->saved);
	if (folder_has_record(request->output))
		return string_list_add(arena, folders, request->output);
	return find_records(arena, request->output, folders);
}

static bool kernel_has_not_moved(const struct armed_record *record)
{
	static const char *const first_symbol[] = { "_stext" };
	uint64_t now;

	kernel_find_symbols(first_symbol, &now, 1);
	return now == record->kernel_start;
}

/* Without KASLR, the records of several boots can fit. */
static int refuse_ambiguity(struct recovery *recovery, const struct string_list *folders,
			    size_t first, struct cskit_error *error)
{
	for (size_t i = first; i < folders->count; i++) {
		AUTO_CLEAR(joined_capture) other = { 0 };

		if (join_capture(&other, folders->items[i], &recovery->saved, error) == 0)
			return error_set(error, -ESTALE, "choose one with --armed",
					 "both %s and %s fit the saved trace",
					 recovery->joined.record.folder, folders->items[i]);
	}
	return 0;
}

static int choose_record(const struct recovery_request *request, struct recovery *recovery,
			 struct cskit_error *error)
{
	struct string_list folders = { 0 };
	struct cskit_error later;

	if (!list_records(request, &recovery->arena, &folders))
		return error_no_memory(error);
	error_set(error, -ENOENT,
		  "give the folder that 'capture --stop-on panic' had, with --armed",
		  "%s has a trace, but no armed record was found to decode it with",
		  recovery->saved.list.items[0].origin);
	for (size_t i = 0; i < folders.count; i++) {
		if (join_capture(&recovery->joined, folders.items[i], &recovery->saved,
				 i ? &later : error) == 0) {
			recovery->is_guess = kernel_has_not_moved(&recovery->joined.record);
			return recovery->is_guess
				       ? refuse_ambiguity(recovery, &folders, i + 1, error)
				       : 0;
		}
		joined_capture_clear(&recovery->joined);
	}
	if (folders.count > 1)
		text_append(error->cause, sizeof(error->cause),
			    "; nor does any other of the %zu records fit", folders.count);
	return error->code;
}

/* A file that is not a module is skipped. */
static bool carry_modules_nearby(struct recovery *recovery)
{
	struct joined_capture *joined = &recovery->joined;
	struct string_list nearby = { 0 };
	struct cskit_error ignored;

	if (!find_modules_beside(&recovery->arena, joined->record.folder, &nearby))
		return false;
	vector_foreach_item(path, &nearby) {
		if (!carries_module(&joined->manifest, path))
			carry_module(&joined->record.bundle, &joined->manifest, path, &ignored);
	}
	return true;
}

static bool has_used(const struct cskit_trace *trace, const char *path)
{
	vector_foreach_item(given, &trace->library.given) {
		if (text_equal(given->path, path))
			return given->is_used;
	}
	return false;
}

/* The log refers to images by number, but never to those from @first on, so they can be removed. */
static void drop_unused_modules(struct recovery *recovery, size_t first)
{
	struct manifest *manifest = &recovery->joined.manifest;
	size_t count = first;

	for (size_t i = first; i < manifest->images.count; i++) {
		if (has_used(recovery->trace, manifest->images.items[i].path))
			manifest->images.items[count++] = manifest->images.items[i];
		else
			bundle_forget(&recovery->joined.record.bundle,
				      manifest->images.items[i].file);
	}
	manifest->images.count = count;
}

/* Opening the trace shows which of the nearby modules have run. */
static int open_with_modules(const struct recovery_request *request, struct recovery *recovery,
			     struct cskit_error *error)
{
	struct joined_capture *joined = &recovery->joined;
	struct trace_options options = { .bundle = &joined->record.bundle };
	size_t wanted;

	for (size_t i = 0; i < request->modules.count; i++) {
		if (carry_module(&joined->record.bundle, &joined->manifest,
				 request->modules.items[i], error) < 0)
			return error->code;
	}
	wanted = joined->manifest.images.count;
	if (!request->modules.count && !carry_modules_nearby(recovery))
		return error_no_memory(error);
	if (joined_capture_update(joined, error) < 0)
		return error->code;
	recovery->trace = trace_open(request->output, &options, error);
	if (!recovery->trace)
		return error->code;
	drop_unused_modules(recovery, wanted);
	return joined_capture_update(joined, error);
}

static bool has_same_trace(const char *folder, const struct joined_capture *joined)
{
	vector_foreach_item(buffer, &joined->manifest.buffers) {
		struct file_name name = buffer_file_name(buffer->name, 0);
		AUTO_CLEAR(bytes) there = { 0 };
		const struct file_map *ours;

		ours = bundle_find(&joined->record.bundle, name.text);
		if (!ours ||
		    file_source_read((struct file_source){ .folder = folder }, name.text,
				     ours->size, &there) < 0 ||
		    there.size != ours->size ||
		    (there.size && memcmp(there.data, ours->data, there.size) != 0))
			return false;
	}
	return folder_is_capture(folder);
}

int recover(const struct recovery_request *request, struct recovery *recovery,
	    struct cskit_error *error)
{
	struct joined_capture *joined = &recovery->joined;
	struct output output = { request->output, request->force, .is_for_panic = true };

	if (read_saved(request, &recovery->saved, error) < 0 ||
	    choose_record(request, recovery, error) < 0)
		return error->code;
	if (has_same_trace(output.path, joined)) {
		recovery->was_there = !request->force && !request->modules.count;
		output.may_replace = true;
	}
	if (recovery->was_there) {
		recovery->trace = trace_open(output.path, &(struct trace_options){ 0 }, error);
		return recovery->trace ? 0 : error->code;
	}
	if (recovery->is_guess && !string_list_add(&joined->record.bundle.arena,
						   &joined->manifest.warnings, NO_KASLR_WARNING))
		return error_no_memory(error);
	if (open_with_modules(request, recovery, error) < 0)
		return error->code;
	return output_try_save(output, &joined->record.bundle, error);
}

void recovery_clear(struct recovery *recovery)
{
	cskit_trace_free(TAKE(recovery->trace));
	joined_capture_clear(&recovery->joined);
	saved_traces_clear(&recovery->saved);
	arena_clear(&recovery->arena);
}
