/* What a capture needs to know about an ELF file. */
#ifndef IMAGE_ELF_FILE_H
#define IMAGE_ELF_FILE_H

#include <stdbool.h>

#include "common/file.h"

#define MAX_BUILD_ID_BYTES 64

#define MAX_CODE_SEGMENTS 16

struct elf_segment {
	uint64_t address, offset, size;
};

struct elf_facts {
	bool is_arm, is_movable;
	uint64_t entry;
	uint64_t lowest_address; /* of the page at which its first mapping starts */
	struct elf_segment segments[MAX_CODE_SEGMENTS]; /* the executable ones */
	size_t segment_count;
	uint64_t code_start, code_end; /* the file offsets that executable segments span */
	char build_id[2 * MAX_BUILD_ID_BYTES + 1]; /* in hex; empty if it has none */
};

/* Returns false if @file is not ELF. */
bool elf_read_facts(struct file_map file, struct elf_facts *facts);
/* Where the code at @address, as linked, is in the file. False if there is none. */
bool elf_offset_of(const struct elf_facts *facts, uint64_t address, uint64_t *offset);

#endif
