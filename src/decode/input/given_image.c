/* Code that the user names: an ELF file, or bare instructions and their address. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "common/number.h"
#include "common/text.h"
#include "decode/input/open.h"
#include "image/elf_file.h"

static int add_segments(struct cskit_trace *trace, const char *path, struct file_map file,
			const struct elf_facts *facts, const uint64_t *address,
			struct cskit_error *error)
{
	uint64_t bias = address ? *address - facts->lowest_address : 0;

	if (!facts->is_arm)
		return error_set(error, -ENOEXEC, NULL, "not built for an Arm CPU");
	if (!facts->segment_count)
		return error_set(error, -ENOEXEC,
				 "give the linked program, not an object or debug file",
				 "it has no executable segment");
	if (!address && facts->is_movable)
		trace_warn(trace,
			   "%s is position-independent, and is taken to be at 0x%" PRIx64
			   "; give the address of its first mapping as %s@ADDRESS",
			   path, facts->lowest_address, path);
	for (size_t i = 0; i < facts->segment_count; i++) {
		const struct elf_segment *segment = &facts->segments[i];

		if (!address_space_add(&trace->arena, &trace->given_code, segment->address + bias,
				       file, segment->offset, segment->size, SPACE_ANY))
			return error_no_memory(error);
	}
	return 0;
}

static int add_image(struct cskit_trace *trace, const char *path, const uint64_t *address,
		     struct cskit_error *error)
{
	struct elf_facts facts;
	struct file_map file;
	int ret = trace_map_file(trace, AT_FDCWD, path, &file);

	if (ret < 0)
		return error_set(error, ret, NULL, "%s", file_strerror(ret));
	if (elf_read_facts(file, &facts))
		return add_segments(trace, path, file, &facts, address, error);
	if (file.size >= 4 && memcmp(file.data, "\177ELF", 4) == 0)
		return error_set(error, -ENOEXEC, NULL, "a damaged or truncated ELF file");
	if (!address)
		return error_set(error, -ENOEXEC,
				 "for a dump of memory, give its address: FILE@ADDRESS",
				 "not an ELF file");
	if (!address_space_add(&trace->arena, &trace->given_code, *address, file, 0, WHOLE_FILE,
			       SPACE_ANY))
		return error_no_memory(error);
	return 0;
}

int read_given_image(struct cskit_trace *trace, const char *argument, struct cskit_error *error)
{
	const char *at = strrchr(argument, '@');
	char path[PATH_MAX];
	uint64_t address;
	bool has_address = at && access(argument, F_OK) < 0 && parse_hex(at + 1, &address);

	text_format(path, sizeof(path), "%.*s", has_address ? (int)(at - argument) : PATH_MAX - 1,
		    argument);
	if (add_image(trace, path, has_address ? &address : NULL, error) < 0)
		return error_prefix(error, "--image %s", path);
	return 0;
}
