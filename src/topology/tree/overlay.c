#include "topology/tree/overlay.h"

#include <libfdt.h>

#include "topology/tree/node.h"

/* Each label of the overlay is stored again with its new, longer path. */
#define ROOM_FOR_LABELS MIB

bool devicetree_is_overlay(const struct devicetree *tree)
{
	dt_foreach_child(fragment, tree->nodes.items[0]) {
		if (dt_child(fragment, "__overlay__"))
			return true;
	}
	return false;
}

/* libfdt would say only FDT_ERR_NOTFOUND. */
static int check_targets(const struct devicetree *base, const struct devicetree *overlay,
			 struct cskit_error *error)
{
	const struct dt_node *wanted = devicetree_find_path(overlay, "/__fixups__");
	const struct dt_node *labels = devicetree_find_path(base, "/__symbols__");
	const char *name;

	for (int at = -1; wanted && (name = dt_next_property(wanted, &at));) {
		if (!labels)
			return error_set(error, -EINVAL, "compile the base with 'dtc -@'",
					 "it refers to &%s, but the base tree keeps no labels",
					 name);
		if (!dt_has(labels, name))
			return error_set(error, -EINVAL, NULL, "the base tree has no label %s",
					 name);
	}
	dt_foreach_child(fragment, overlay->nodes.items[0]) {
		name = dt_string(dt_get(fragment, "target-path"), 0);
		if (name && fdt_path_offset(base->blob.data, name) < 0)
			return error_set(error, -EINVAL, NULL, "the base tree has no node %s",
					 name);
	}
	return 0;
}

struct devicetree *devicetree_apply_overlay(const struct devicetree *base,
					    struct devicetree *overlay, struct cskit_error *error)
{
	size_t room = base->blob.size + overlay->blob.size + ROOM_FOR_LABELS;
	AUTO_CLEAR(bytes) merged = { 0 };
	int ret;

	if (!devicetree_is_overlay(overlay)) {
		error_set(error, -EINVAL, "an overlay's source has /plugin/; after /dts-v1/;",
			  "not an overlay: it has no fragment");
		return NULL;
	}
	if (check_targets(base, overlay, error) < 0)
		return NULL;
	merged.data = calloc(room + 1, 1);
	if (!merged.data)
		return out_of_memory(error);
	ret = fdt_open_into(base->blob.data, merged.data, (int)room);
	ret = ret < 0 ? ret : fdt_overlay_apply(merged.data, overlay->blob.data);
	ret = ret < 0 ? ret : fdt_pack(merged.data);
	if (ret < 0) {
		error_set(error, -EINVAL, NULL, "cannot be applied (%s)", fdt_strerror(ret));
		return NULL;
	}
	merged.size = fdt_totalsize(merged.data);
	return devicetree_new(&merged, error);
}
