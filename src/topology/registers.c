#include "topology/registers.h"

#include "common/number.h"

static const struct register_file {
	const char *name, *attribute;
	bool optional;
} register_files[] = {
	{ "TRCCONFIGR", "mgmt/trcconfig", false },
	{ "TRCTRACEIDR", "mgmt/trctraceid", false },
	{ "TRCAUTHSTATUS", "mgmt/trcauthstatus", true },
	{ "TRCDEVARCH", "mgmt/trcdevarch", true },
	{ "TRCIDR0", "trcidr/trcidr0", false },
	{ "TRCIDR1", "trcidr/trcidr1", false },
	{ "TRCIDR2", "trcidr/trcidr2", false },
	{ "TRCIDR8", "trcidr/trcidr8", false },
	{ "TRCIDR9", "trcidr/trcidr9", true },
	{ "TRCIDR10", "trcidr/trcidr10", true },
	{ "TRCIDR11", "trcidr/trcidr11", true },
	{ "TRCIDR12", "trcidr/trcidr12", true },
	{ "TRCIDR13", "trcidr/trcidr13", true },
};

struct snapshot_source *read_tracer_registers(struct arena *arena,
					      const struct cskit_topology *topology,
					      const struct cskit_device *tracer,
					      struct cskit_error *error)
{
	struct snapshot_source *source = arena_alloc(arena, 1, sizeof(*source));

	if (source)
		source->name = arena_strdup(arena, tracer->probed->name);
	if (!source || !source->name)
		return out_of_memory(error);
	source->type = tracer->kind == KIND_ETE ? "ETE" : "ETM4";
	array_foreach(file, register_files) {
		struct snapshot_register saved = { .name = file->name };
		char text[32];
		int ret = file_tree_read_text(topology->files, tracer->probed->path,
					      file->attribute, text, sizeof(text));

		if (ret == 0 && !parse_hex(text, &saved.value))
			ret = -EPROTO;
		if (ret < 0 && file->optional)
			continue;
		if (ret < 0) {
			error_system(error, ret, "cannot read %s of %s, which a decoder needs",
				     file->attribute, tracer->probed->name);
			return NULL;
		}
		if (!vector_push(arena, &source->registers, saved))
			return out_of_memory(error);
	}
	return source;
}
