#include "topology/open.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/number.h"
#include "topology/read/readers.h"
#include "topology/tree/folder.h"

static const char board_forms[] = "give a DTB, a /proc/device-tree-style folder, or a folder "
				  "that holds a copy of /sys";

static int attach_tree(struct cskit_topology *topology, struct bytes *blob,
		       struct cskit_error *error)
{
	topology->tree = devicetree_new(blob, error);
	if (!topology->tree)
		return error->code;
	topology->uses =
		arena_alloc(&topology->arena, topology->tree->nodes.count, sizeof(*topology->uses));
	return topology->uses ? 0 : error_no_memory(error);
}

static int attach_tree_folder(struct cskit_topology *topology, const struct file_tree *files,
			      const char *folder, struct cskit_error *error)
{
	AUTO_CLEAR(bytes) blob = { 0 };

	if (dt_flatten_folder(files, folder, &blob, error) < 0)
		return error->code;
	return attach_tree(topology, &blob, error);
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

struct cskit_topology *topology_from_dtb(const char *source, struct bytes *blob,
					 struct cskit_error *error)
{
	AUTO_CLEAR(bytes) taken = { TAKE(blob->data), blob->size };
	AUTO(cskit_topology) topology = topology_new(source, error);

	if (!topology || attach_tree(topology, &taken, error) < 0 || fill(topology, error) < 0)
		return NULL;
	return TAKE(topology);
}

/* @source is NULL for the running machine. */
static struct cskit_topology *open_folder(const char *source, struct cskit_error *error)
{
	AUTO(file_tree) files =
		source ? file_tree_open_folder(source, error) : file_tree_open_live(error);
	AUTO(cskit_topology) topology = files ? topology_new(source, error) : NULL;
	int ret = 0;

	if (!topology)
		return NULL;
	if (!source || file_tree_has(files, "/sys", "bus")) {
		if (file_tree_has(files, SYSFS_TREE, "."))
			ret = attach_tree_folder(topology, files, SYSFS_TREE, error);
		topology->files = TAKE(files);
	} else if (file_tree_has(files, "/", "#address-cells") ||
		   file_tree_has(files, "/", "compatible") || file_tree_has(files, "/", "cpus")) {
		ret = attach_tree_folder(topology, files, "", error);
	} else {
		ret = error_set(error, -EINVAL, board_forms,
				"this folder holds neither a device tree nor a copy of /sys");
	}
	return ret < 0 || fill(topology, error) < 0 ? NULL : TAKE(topology);
}

static struct cskit_topology *open_file(const char *path, struct cskit_error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLEAR(bytes) contents = { 0 };
	int ret = fd < 0 ? negative_errno() : file_read_all(fd, DT_MAX_SIZE, &contents);

	if (ret == -EFBIG)
		error_set(error, ret, NULL, "larger than the limit of %s",
			  format_size(DT_MAX_SIZE).text);
	else if (ret < 0)
		error_set(error, ret, NULL, "%s", strerror(-ret));
	else if (!contents.size)
		error_set(error, -EINVAL, board_forms, "the file is empty");
	else if (!devicetree_has_magic(&contents))
		error_set(error, -EINVAL, board_forms, "not a device tree: no DTB magic number");
	else
		return topology_from_dtb(path, &contents, error);
	return NULL;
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

struct cskit_topology *cskit_topology_open(const char *path, struct cskit_error *error)
{
	AUTO(cskit_topology) topology = NULL;
	struct stat status;

	if (!path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
		topology = open_folder(path, error);
	else
		topology = open_file(path, error);

	if (!topology && path)
		error_prefix(error, "%s", path);
	if (topology && !path && !topology->devices.count) {
		explain_no_coresight(topology, error);
		return NULL;
	}
	return TAKE(topology);
}
