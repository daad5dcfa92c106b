/* Without a tree, a described device that has not probed shows only on its own bus. */
#include "common/text.h"
#include "topology/read/readers.h"

bool has_bus_name(const struct cskit_device *device, const char *name)
{
	size_t length = strlen(name);

	/* A TRBE's ID goes on with its CPU. */
	return text_starts_with(device->id, name) &&
	       (!device->id[length] || text_starts_with(device->id + length, ":cpu"));
}

static bool is_known(const struct cskit_topology *topology, const char *name)
{
	vector_foreach_item(device, &topology->devices) {
		if (has_bus_name(device, name))
			return true;
	}
	return false;
}

static int read_bus(struct cskit_topology *topology, const char *folder, struct cskit_error *error)
{
	AUTO_CLEAR(file_list) list = { 0 };

	file_tree_list(topology->files, folder, ".", &list);
	vector_foreach(entry, &list.entries) {
		struct identity identity = identity_from_acpi_name(entry->name);
		const char *id = arena_strdup(&topology->arena, entry->name);
		struct cskit_device *device;

		id = id ? text_printable(&topology->arena, id) : NULL;
		if (identity.kind == KIND_UNKNOWN || (id && is_known(topology, id)))
			continue;
		device = topology_add_device(topology, id, error);
		if (!device)
			return error->code;
		device->kind = identity.kind;
		device->variant = identity.variant;
	}
	return 0;
}

int read_sysfs_acpi(struct cskit_topology *topology, struct cskit_error *error)
{
	if (read_bus(topology, "/sys/bus/amba/devices", error) < 0)
		return error->code;
	return read_bus(topology, "/sys/bus/platform/devices", error);
}
