#include "image/image.h"

#if WITH_DEMANGLE
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

#include "common/cleanup.h"
#include "image/library.h"

/* The demangler recurses, and its output can double with every few bytes. */
#define LONGEST_MANGLED_NAME 2048

static struct file_map debug_file_of(struct image *image)
{
	if (!image->has_sought_debug_file)
		image->debug_file = library_find_debug_file(image->library, image);
	image->has_sought_debug_file = true;
	return image->debug_file;
}

const struct symbol_table *image_symbols(struct image *image)
{
	struct arena *arena = &image->library->arena;

	image = image->named_by ? image->named_by : image;
	if (!image->has_read_symbols && image->is_kallsyms)
		symbols_read_kallsyms(arena, image->contents, &image->symbols);
	if (!image->has_read_symbols && image->is_elf) {
		symbols_read_elf(arena, debug_file_of(image), &image->symbols);
		if (!image->symbols.symbols.count)
			symbols_read_elf(arena, image->contents, &image->symbols);
		symbols_read_plt(arena, image->contents, &image->symbols);
	}
	image->has_read_symbols = true;
	return &image->symbols;
}

const struct line_table *image_lines(struct image *image)
{
	struct cskit_error error;

	if (!image->has_read_lines && image->is_elf &&
	    lines_read(&image->library->arena,
		       debug_file_of(image).size ? image->debug_file : image->contents,
		       &image->lines, &error) < 0)
		library_warn(image->library, "%s has no source lines: %s", image->path,
			     error.cause);
	if (!image->has_read_lines && image->lines.has_mixed_rows)
		library_warn(
			image->library,
			"the first functions of %s have no source lines, since those of code that "
			"the linker dropped lie over them; link it with -no-pie, or without --gc-sections",
			image->path);
	image->has_read_lines = true;
	return &image->lines;
}

struct file_map image_code_at(const struct image *image, uint64_t address)
{
	struct file_map file = image->contents;
	uint64_t offset;

	if (!image->is_elf || !elf_offset_of(&image->facts, address, &offset) ||
	    offset >= file.size)
		return (struct file_map){ 0 };
	return (struct file_map){ file.data + offset, file.size - (size_t)offset };
}

/* NULL if it is not mangled. What follows an "@" is no part of the mangling. */
static const char *demangle(struct image_library *library, const char *name)
{
	size_t length = strcspn(name, "@");

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || length > LONGEST_MANGLED_NAME)
		return NULL;
#if WITH_DEMANGLE
	AUTO_FREE char *mangled = strndup(name, length);
	AUTO_FREE char *plain = mangled ? cplus_demangle(mangled, DMGL_AUTO) : NULL;

	return plain ? arena_printf(&library->arena, "%s%s", plain, name + length) : NULL;
#else
	library_warn(library, "names are not demangled: this cskit was built with DEMANGLE=0");
	return NULL;
#endif
}

const char *image_symbol_name(struct image *image, const struct symbol *symbol)
{
	struct symbol *own = (struct symbol *)symbol;

	if (!own->shown_as)
		own->shown_as = demangle(image->library, own->name);
	if (!own->shown_as)
		own->shown_as = own->name;
	return own->shown_as;
}
