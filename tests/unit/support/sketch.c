#include "sketch.h"

#include "common/number.h"
#include "common/text.h"
#include "testing.h"
#include "topology/device.h"

static void identify(struct cskit_topology *topology, struct cskit_device *device)
{
	struct identity identity = identity_from_sysfs_name(device->id);
	struct cskit_error error;
	int cpu;

	if (identity.kind == KIND_ETM)
		identity.variant = VARIANT_ETM4;
	if (text_starts_with(device->id, "ptm"))
		identity = (struct identity){ KIND_ETM, VARIANT_ETM3 };
	device->kind = identity.kind;
	device->variant = identity.variant;
	if (device_is_tracer(device) && parse_numbered_name(device->id + strlen("etm"), "", &cpu))
		device->cpu = topology_add_cpu(topology, cpu, &error);
}

static struct cskit_device *mention(struct cskit_topology *topology, const char *word)
{
	size_t length = strcspn(word, "*?");
	const char *name = arena_strndup(&topology->arena, word, length);
	struct cskit_device *device;
	struct cskit_error error;

	vector_foreach_item(known, &topology->devices) {
		if (text_equal(known->id, name))
			return known;
	}
	device = topology_add_device(topology, name, &error);
	identify(topology, device);
	if (word[length] == '?')
		return device;
	device->probed = arena_alloc(&topology->arena, 1, sizeof(*device->probed));
	*device->probed = (struct probe){ .name = name,
					  .path = name,
					  .role = device_role(device),
					  .active = word[length] == '*' };
	return device;
}

static void add_chain(struct cskit_topology *topology, char *chain)
{
	struct cskit_device *from = mention(topology, strsep(&chain, ">"));

	while (chain) {
		struct cskit_device *to = mention(topology, strsep(&chain, ">"));
		struct link link = { .from = from,
				     .to = to,
				     .from_port = (int64_t)from->outputs.count,
				     .to_port = (int64_t)to->inputs.count,
				     .described = true,
				     .probed = from->probed && to->probed };
		struct cskit_error error;

		assert_non_null(topology_add_link(topology, link, &error));
		from = to;
	}
}

struct cskit_topology *topology_from_sketch(const char *text)
{
	struct cskit_error error;
	struct cskit_topology *topology = topology_new(NULL, &error);

	for (char *rest = arena_strdup(&topology->arena, text); rest;)
		add_chain(topology, strsep(&rest, " "));
	return topology;
}
