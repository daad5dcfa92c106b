#include "topology/open.h"

#include <sys/stat.h>

#include "common/text.h"
#include "topology/read/readers.h"
#include "topology/tree/folder.h"

static const char board_forms[] = "give a DTB, a DTS, a /proc/device-tree-style folder, or a "
				  "folder that holds a copy of /sys";

static int attach_tree(struct cskit_topology *topology, struct bytes *contents,
		       const struct board_options *options, struct cskit_error *error)
{
	topology->tree = tree_load(topology->source, contents, &options->tree, error);
	if (!topology->tree)
		return error->code;
	topology->uses =
		arena_alloc(&topology->arena, topology->tree->nodes.count, sizeof(*topology->uses));
	return topology->uses ? 0 : error_no_memory(error);
}

static int attach_tree_folder(struct cskit_topology *topology, const struct file_tree *files,
			      const char *folder, const struct board_options *options,
			      struct cskit_error *error)
{
	AUTO_CLEAR(bytes) blob = { 0 };

	if (dt_flatten_folder(files, folder, &blob, error) < 0)
		return error->code;
	return attach_tree(topology, &blob, options, error);
}

static void read_linux_version(struct cskit_topology *topology)
{
	static const char banner[] = "Linux version ";
	char text[512];

	file_tree_read_text(topology->files, "/proc", "version", text, sizeof(text));
	if (text_starts_with(text, banner))
		linux_parse(text + strlen(banner), &topology->linux_version);
}

static int fill(struct cskit_topology *topology, struct cskit_error *error)
{
	if (topology->tree && read_tree_cpus(topology, error) < 0)
		return error->code;
	if (topology->files && read_sysfs_cpus(topology, error) < 0)
		return error->code;
	if (topology->tree &&
	    (read_tree_devices(topology, error) < 0 || read_tree_links(topology, error) < 0))
		return error->code;
	if (topology->files &&
	    (read_sysfs_devices(topology, error) < 0 || read_sysfs_links(topology, error) < 0))
		return error->code;
	return pair_per_cpu_sinks(topology, error);
}

/* Takes @files. */
static int attach_files(struct cskit_topology *topology, struct file_tree *files,
			const struct board_options *options, struct cskit_error *error)
{
	topology->files = files;
	read_linux_version(topology);
	if (!file_tree_has(files, SYSFS_TREE, "."))
		return 0;
	return attach_tree_folder(topology, files, SYSFS_TREE, options, error);
}

static int attach_folder(struct cskit_topology *topology, const struct board_options *options,
			 struct cskit_error *error)
{
	const char *source = topology->source;
	AUTO(file_tree) files =
		source ? file_tree_open_folder(source, error) : file_tree_open_live(error);

	if (!files)
		return error->code;
	if (!source || file_tree_has(files, "/sys", "bus"))
		return attach_files(topology, TAKE(files), options, error);
	if (file_tree_has(files, "/", "#address-cells") ||
	    file_tree_has(files, "/", "compatible") || file_tree_has(files, "/", "cpus"))
		return attach_tree_folder(topology, files, "", options, error);
	return error_set(error, -EINVAL, board_forms,
			 "this folder holds neither a device tree nor a copy of /sys");
}

static int attach_file(struct cskit_topology *topology, const struct board_options *options,
		       struct cskit_error *error)
{
	AUTO_CLEAR(bytes) contents = { 0 };

	if (read_input_file(topology->source, DT_MAX_SIZE, &contents, error) < 0)
		return error->code;
	if (tree_is_recognised(&contents))
		return attach_tree(topology, &contents, options, error);
	return error_set(error, -EINVAL, board_forms,
			 "not a device tree: it has no DTB magic number, and is not source");
}

static int explain_no_coresight(const struct cskit_topology *topology, struct cskit_error *error)
{
	static const char elsewhere[] = "Without a board, give a DTB to 'cskit topology' or 'cskit "
					"dtcheck', or run 'make lab' in cskit's source folder for "
					"a virtual one.";
	const char *modules = "modprobe -a coresight-etm4x coresight-funnel coresight-replicator "
			      "coresight-tmc";

	if (!file_tree_has(topology->files, "/sys", "bus"))
		return error_set(error, -ENODEV, "mount -t sysfs sysfs /sys",
				 "cannot look for CoreSight: /sys is not mounted");
	if (topology->tree && !topology->devices.count) {
		error_set(error, -ENODEV, NULL,
			  "this machine has no CoreSight: its device tree describes none");
		return error_suggest(error,
				     "boot with a tree that has the SoC's CoreSight nodes. %s",
				     elsewhere);
	}
	if (topology->devices.count) {
		error_set(error, -ENODEV, NULL,
			  "no CoreSight device has probed, though the tree describes %zu",
			  topology->devices.count);
		return error_suggest(error, "load the drivers with '%s', then run 'cskit dtcheck'",
				     modules);
	}
	error_set(error, -ENODEV, NULL, "this machine has no CoreSight: " SYSFS_DEVICES " is %s",
		  file_tree_has(topology->files, SYSFS_DEVICES, ".") ? "empty" : "missing");
	return error_suggest(error, "on an Arm board, load the drivers with '%s'. %s", modules,
			     elsewhere);
}

int topology_require_probed(const struct cskit_topology *topology, struct cskit_error *error)
{
	vector_foreach_item(device, &topology->devices) {
		if (device->probed)
			return 0;
	}
	return explain_no_coresight(topology, error);
}

struct cskit_topology *topology_open(const char *path, const struct board_options *options,
				     struct cskit_error *error)
{
	AUTO(cskit_topology) topology = topology_new(path, error);
	struct stat status;
	bool is_folder = !path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));

	if (!topology)
		return NULL;
	if ((is_folder ? attach_folder : attach_file)(topology, options, error) < 0 ||
	    fill(topology, error) < 0) {
		if (path)
			error_prefix(error, "%s", path);
		return NULL;
	}
	if (!path && !topology->devices.count) {
		explain_no_coresight(topology, error);
		return NULL;
	}
	if (options->linux_version != LINUX_UNKNOWN)
		topology->linux_version = options->linux_version;
	return TAKE(topology);
}

struct cskit_topology *cskit_topology_open(const char *path, struct cskit_error *error)
{
	return topology_open(path, &(struct board_options){ 0 }, error);
}
