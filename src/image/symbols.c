#include "image/symbols.h"

#include <endian.h>

#include <gelf.h>

#include "common/cleanup.h"
#include "common/number.h"
#include "common/number_map.h"
#include "common/text.h"

/* The kernel's list has no sizes, and nothing bounds the last symbol of a module. */
#define LONGEST_GUESS (64 * KIB)
#define NESTING_SEARCHED 8
#define STP_X16_X30 0xa9bf7bf0
#define BTI_C 0xd503245f

/* Until the table is sorted, @end is only a bound for a symbol that has no size. */
struct candidate {
	struct symbol symbol;
	bool has_size;
};

struct candidates {
	struct arena arena;
	VECTOR(struct candidate) list;
};

static void candidates_clear(struct candidates *candidates)
{
	arena_clear(&candidates->arena);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *first = left, *second = right;
	const struct symbol *a = &first->symbol, *b = &second->symbol;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (first->has_size != second->has_size)
		return COMPARE(first->has_size, second->has_size);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	if (a->is_global != b->is_global)
		return COMPARE(a->is_global, b->is_global);
	return strcmp(b->name, a->name);
}

static bool fill_table(struct arena *arena, struct candidates *found, struct symbol_table *table)
{
	uint64_t next_start = UINT64_MAX;

	vector_foreach(earlier, &table->symbols) {
		if (!vector_push(&found->arena, &found->list, (struct candidate){ *earlier, true }))
			return false;
	}
	vector_sort(&found->list, compare_candidates);
	table->symbols.items = arena_alloc(arena, found->list.count, sizeof(struct symbol));
	if (!table->symbols.items)
		return false;
	table->symbols.count = table->symbols.capacity = found->list.count;
	for (size_t i = found->list.count; i--;) {
		struct symbol *symbol = &table->symbols.items[i];

		*symbol = found->list.items[i].symbol;
		if (i + 1 < found->list.count && symbol[1].start > symbol->start)
			next_start = symbol[1].start;
		if (!found->list.items[i].has_size)
			symbol->end = MIN(symbol->end, next_start);
	}
	return true;
}

/* False for what names no place: a section, a file, an import, or one of Arm's "$x" marks. */
static bool read_symbol(Elf *elf, const GElf_Sym *entry, const char *name, struct candidate *found)
{
	int type = GELF_ST_TYPE(entry->st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t start = entry->st_value;
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!name || !name[0] || name[0] == '$' || entry->st_shndx == SHN_UNDEF ||
	    (!is_function && type != STT_OBJECT && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return false;
	if (is_function && gelf_getehdr(elf, &header) && header.e_machine == EM_ARM)
		start &= ~(uint64_t)1; /* it marks T32 code */
	*found = (struct candidate){ { .start = start,
				       .end = entry->st_size ? start + entry->st_size
							     : section.sh_addr + section.sh_size,
				       .name = name,
				       .is_code = type != STT_OBJECT &&
						  section.sh_flags & SHF_EXECINSTR,
				       .is_global = GELF_ST_BIND(entry->st_info) != STB_LOCAL },
				     entry->st_size };
	return found->symbol.end > start;
}

/* The full table has all that the dynamic one has. */
static Elf_Scn *find_table(Elf *elf, GElf_Shdr *header)
{
	Elf_Scn *best = NULL;
	GElf_Shdr seen;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &seen) &&
		    (seen.sh_type == SHT_SYMTAB || (seen.sh_type == SHT_DYNSYM && !best))) {
			best = section;
			*header = seen;
		}
	}
	return best;
}

static bool read_table(struct arena *arena, Elf *elf, struct candidates *found)
{
	GElf_Shdr header = { 0 };
	Elf_Data *data = elf_getdata(find_table(elf, &header), NULL);
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		struct candidate candidate;
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);

		if (!read_symbol(elf, &entry, name, &candidate))
			continue;
		/* A version follows the "@". */
		candidate.symbol.name = arena_strndup(arena, name, strcspn(name, "@"));
		if (!candidate.symbol.name || !vector_push(&found->arena, &found->list, candidate))
			return false;
	}
	return true;
}

bool symbols_read_elf(struct arena *arena, struct file_map file, struct symbol_table *table)
{
	AUTO_CLEAR(candidates) found = { 0 };
	bool had_memory;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = file.size ? elf_memory((char *)file.data, file.size) : NULL;
	had_memory = !elf || read_table(arena, elf, &found);
	elf_end(elf);
	return had_memory && fill_table(arena, &found, table);
}

/* The name of what the loader puts in each slot of the global offset table. */
static bool read_slots(struct arena *arena, Elf *elf, Elf_Scn *section, struct number_map *slots)
{
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols;
	GElf_Shdr header, table;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &table))
		return true;
	symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		char *name = gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)
				     ? elf_strptr(elf, table.sh_link, symbol.st_name)
				     : NULL;

		if (name && name[0] && !number_map_put(arena, slots, relocation.r_offset, name))
			return false;
	}
	return true;
}

static uint32_t opcode_at(const Elf_Data *code, size_t offset)
{
	uint32_t opcode = 0;

	if (offset < code->d_size && code->d_size - offset >= sizeof(opcode))
		memcpy(&opcode, (const char *)code->d_buf + offset, sizeof(opcode));
	return le32toh(opcode);
}

/* Whatever the linker, a stub loads its slot with "adrp x16, page; ldr x17, [x16, offset]". */
static bool find_slot(const Elf_Data *code, size_t offset, uint64_t address, uint64_t *slot)
{
	uint32_t adrp = opcode_at(code, offset), ldr = opcode_at(code, offset + 4);
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	*slot = (((address >> 12) + (pages ^ BIT(20)) - BIT(20)) << 12) + (ldr >> 10 & 0xfff) * 8;
	return (adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211;
}

static bool read_stubs(struct arena *arena, Elf_Scn *section, const struct number_map *slots,
		       struct candidates *found)
{
	const Elf_Data *code = elf_getdata(section, NULL);
	GElf_Shdr header;
	uint64_t slot;

	if (!code || !code->d_buf || !gelf_getshdr(section, &header))
		return true;
	for (size_t at = 0; at < code->d_size; at += 4) {
		struct symbol stub = { .start = header.sh_addr + at,
				       .end = header.sh_addr + code->d_size,
				       .is_code = true,
				       .is_stub = true };
		const char *name;

		if (!find_slot(code, at, stub.start, &slot))
			continue;
		/* The stub that calls the loader starts with a store, and any may with a BTI. */
		for (size_t back = at; back && (opcode_at(code, back - 4) == STP_X16_X30 ||
						opcode_at(code, back - 4) == BTI_C);
		     back -= 4)
			stub.start -= 4;
		name = number_map_get(slots, slot);
		stub.name = name ? arena_printf(arena, "%s@plt", name) : "[plt]";
		if (!stub.name ||
		    !vector_push(&found->arena, &found->list, (struct candidate){ stub, false }))
			return false;
	}
	return true;
}

static Elf_Scn *section_named(Elf *elf, const char *wanted)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	while (elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section))) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && text_equal(name, wanted))
			break;
	}
	return section;
}

bool symbols_read_plt(struct arena *arena, struct file_map file, struct symbol_table *table)
{
	AUTO_CLEAR(candidates) found = { 0 };
	struct number_map slots = { 0 };
	bool had_memory;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory((char *)file.data, file.size);
	had_memory = read_slots(&found.arena, elf, section_named(elf, ".rela.plt"), &slots) &&
		     read_stubs(arena, section_named(elf, ".plt"), &slots, &found) &&
		     read_stubs(arena, section_named(elf, ".iplt"), &slots, &found);
	elf_end(elf);
	return had_memory && (!found.list.count || fill_table(arena, &found, table));
}

/* "ffff800080010000 T name", and perhaps "\t[module]". Hidden addresses are all zeros. */
static bool parse_line(char *line, struct symbol *symbol)
{
	char *rest;
	const char *address = strtok_r(line, " \t\r", &rest),
		   *type = strtok_r(NULL, " \t\r", &rest);

	symbol->name = strtok_r(NULL, " \t\r", &rest);
	symbol->module = strtok_r(NULL, " \t\r[]", &rest);
	if (!symbol->name || symbol->name[0] == '$' || !parse_hex(address, &symbol->start))
		return false;
	symbol->end = symbol->start + MIN(LONGEST_GUESS, UINT64_MAX - symbol->start);
	symbol->is_code = strchr("tTwW", type[0]);
	symbol->is_global = type[0] < 'a';
	return symbol->start && !strchr("aAuU", type[0]);
}

bool symbols_read_kallsyms(struct arena *arena, struct file_map text, struct symbol_table *table)
{
	AUTO_CLEAR(candidates) found = { 0 };
	char *rest = arena_strndup(arena, text.size ? (const char *)text.data : "", text.size);

	if (!rest)
		return false;
	while (rest) {
		struct candidate candidate = { 0 };

		if (parse_line(strsep(&rest, "\n"), &candidate.symbol) &&
		    !vector_push(&found.arena, &found.list, candidate))
			return false;
	}
	return fill_table(arena, &found, table);
}

static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items;
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t symbols_next_start(const struct symbol_table *table, uint64_t address)
{
	size_t next = count_up_to(table, address);

	return next < table->symbols.count ? table->symbols.items[next].start : UINT64_MAX;
}

const struct symbol *symbols_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items;
	size_t low = count_up_to(table, address);

	/* A small symbol can lie within a larger one. */
	for (size_t back = 1; back <= MIN(low, NESTING_SEARCHED); back++) {
		if (address < symbols[low - back].end)
			return &symbols[low - back];
	}
	return NULL;
}
