/* The links that the kernel has made, from each device's connections/ folder. */
#include "common/number.h"
#include "common/text.h"
#include "topology/read/readers.h"

/* The device that @device's connections/@name leads to, or NULL. */
static struct cskit_device *follow(const struct cskit_topology *topology,
				   const struct cskit_device *device, const char *name)
{
	char link[PATH_MAX], target[PATH_MAX];

	text_format(link, sizeof(link), "connections/%s", name);
	if (file_tree_resolve(topology->files, device->probed->path, link, target) < 0)
		return NULL;
	vector_foreach_item(other, &topology->devices) {
		if (other->probed && text_equal(other->probed->path, target))
			return other;
	}
	return NULL;
}

static bool input_is_known(const struct cskit_device *device, int port)
{
	vector_foreach_item(link, &device->inputs) {
		if (link->to_port == port)
			return true;
	}
	return false;
}

static int64_t find_input_port(const struct cskit_topology *topology, const struct link *link)
{
	AUTO_CLEAR(file_list) list = { 0 };
	int port;

	file_tree_list(topology->files, link->to->probed->path, "connections", &list);
	vector_foreach(entry, &list.entries) {
		if (parse_numbered_name(entry->name, "in:", &port) &&
		    !input_is_known(link->to, port) &&
		    follow(topology, link->to, entry->name) == link->from)
			return port;
	}
	return NO_PORT;
}

/* Marks the tree's link as made, or adds one that the tree does not have. */
static int note_link(struct cskit_topology *topology, struct link link, struct cskit_error *error)
{
	vector_foreach_item(known,
			    link.type == LINK_TRACE ? &link.from->outputs : &link.from->triggers) {
		if (known->to == link.to && known->from_port == link.from_port) {
			known->probed = true;
			return 0;
		}
	}
	link.probed = true;
	link.to_port = link.type == LINK_TRACE ? find_input_port(topology, &link) : NO_PORT;
	return topology_add_link(topology, link, error) ? 0 : error->code;
}

static int read_connections(struct cskit_topology *topology, struct cskit_device *device,
			    struct cskit_error *error)
{
	AUTO_CLEAR(file_list) list = { 0 };
	int ret = file_tree_list(topology->files, device->probed->path, "connections", &list);

	if (ret < 0 && ret != -ENOENT)
		return error_system(error, ret, "cannot list %s/connections", device->probed->path);
	vector_foreach(entry, &list.entries) {
		struct link link = { .from = device, .from_port = NO_PORT };
		int port;

		/* A CTI's associations are named after the peer, and both ends list them. */
		if (parse_numbered_name(entry->name, "out:", &port))
			link.from_port = port;
		else if (device->kind == KIND_CTI)
			link.type = LINK_TRIGGER;
		else
			continue;
		link.to = follow(topology, device, entry->name);
		if (link.to && note_link(topology, link, error) < 0)
			return error->code;
	}
	return 0;
}

bool kernel_shows_links(const struct cskit_topology *topology)
{
	bool any_probed = false;

	vector_foreach_item(device, &topology->devices) {
		if (!device->probed)
			continue;
		if (file_tree_has(topology->files, device->probed->path, "connections"))
			return true;
		any_probed = true;
	}
	return !any_probed;
}

int read_sysfs_links(struct cskit_topology *topology, struct cskit_error *error)
{
	/* Before Linux 5.8, take it that a link exists once both of its ends do. */
	if (!kernel_shows_links(topology)) {
		vector_foreach_item(link, &topology->links)
			link->probed = link->from->probed && link->to->probed;
		return 0;
	}
	vector_foreach_item(device, &topology->devices) {
		if (device->probed && read_connections(topology, device, error) < 0)
			return error->code;
	}
	return 0;
}
