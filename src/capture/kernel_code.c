#include "capture/kernel_code.h"

#include <fcntl.h>
#include <gelf.h>

#include "capture/file_name.h"
#include "common/cleanup.h"
#include "common/text.h"

#define KCORE "/proc/kcore"
#define KALLSYMS "/proc/kallsyms"
#define FOLDER "kernel/"
#define MAX_LIST_SIZE (256 * MIB)
#define PAGE (4 * KIB)

static int explain_hidden_addresses(struct cskit_error *error)
{
	return error_set(error, -EPERM, "run as root, after: sysctl kernel.kptr_restrict=1",
			 KALLSYMS " hides the kernel's addresses");
}

static int open_kcore(struct cskit_error *error)
{
	int fd = open(KCORE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	error_system(error, -errno, "cannot read the kernel's code from " KCORE);
	return error_suggest(error, error->code == -ENOENT
					    ? "build the kernel with CONFIG_PROC_KCORE"
					    : "run as root, on a kernel that is not locked down");
}

int kernel_code_check_access(struct cskit_error *error)
{
	AUTO_CLOSE int kcore_fd = open_kcore(error);
	AUTO_CLOSE int fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC);
	char start[64] = "";

	if (kcore_fd < 0)
		return kcore_fd;
	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0)
		return error_set(error, -errno, "build the kernel with CONFIG_KALLSYMS",
				 "cannot read " KALLSYMS ": %s", strerror(errno));
	return start[strspn(start, "0")] == ' ' ? explain_hidden_addresses(error) : 0;
}

/* A module's code is a run of its functions, with its PLT after them. */
static bool add_module_code(struct kernel_code *code, const struct symbol *symbol)
{
	struct kernel_region *last = vector_last(&code->regions);
	struct kernel_region region = { symbol->start / PAGE * PAGE, symbol->end, symbol->module };

	if (last->module && text_equal(last->module, symbol->module) && region.start <= last->end) {
		last->end = MAX(last->end, symbol->end);
		return true;
	}
	if (last->module && last->end > region.start)
		last->end = region.start = MAX(region.start, last->start);
	return vector_push(&code->arena, &code->regions, region);
}

int kernel_code_survey(struct kernel_code *code, struct cskit_error *error)
{
	struct kernel_region image = { 0 };
	int ret = file_read_regular(AT_FDCWD, KALLSYMS, MAX_LIST_SIZE, &code->kallsyms);
	struct file_map text = { (const uint8_t *)code->kallsyms.data, code->kallsyms.size };

	if (ret < 0)
		return error_system(error, ret, "cannot read " KALLSYMS);
	if (!symbols_read_kallsyms(&code->arena, text, &code->symbols))
		return error_no_memory(error);
	vector_foreach(symbol, &code->symbols.symbols) {
		if (!symbol->module && text_equal(symbol->name, "_stext"))
			image.start = symbol->start;
		if (!symbol->module && text_equal(symbol->name, "_etext"))
			image.end = symbol->start;
	}
	if (!image.start || image.end <= image.start)
		return explain_hidden_addresses(error);
	if (!vector_push(&code->arena, &code->regions, image))
		return error_no_memory(error);
	vector_foreach(symbol, &code->symbols.symbols) {
		if (symbol->module && symbol->is_code && !add_module_code(code, symbol))
			return error_no_memory(error);
	}
	return 0;
}

/* Returns how much of the region it could read. */
static size_t read_region(int fd, Elf *core, const struct kernel_region *region, uint8_t *out)
{
	size_t done = 0;
	GElf_Phdr segment;

	for (int i = 0; !done && gelf_getphdr(core, i, &segment); i++) {
		uint64_t within = region->start - segment.p_vaddr;
		size_t size = (size_t)MIN(region->end - region->start, segment.p_filesz - within);

		if (segment.p_type != PT_LOAD || within >= segment.p_filesz)
			continue;
		for (ssize_t length = 1; done < size && length > 0; done += (size_t)MAX(length, 0))
			length = pread(fd, out + done, size - done,
				       (off_t)(segment.p_offset + within + done));
	}
	return done;
}

static bool save_region(int fd, Elf *core, const struct kernel_region *region,
			struct bundle *bundle, struct manifest *manifest)
{
	struct arena *arena = &bundle->arena;
	const char *name = region->module ? region->module : "kernel";
	uint8_t *text = arena_reserve(arena, (size_t)(region->end - region->start));
	size_t size = text ? read_region(fd, core, region, text) : 0;
	struct mapping mapping = { region->start, region->start + size, 0, manifest->images.count };
	struct manifest_image image = {
		.path = arena_printf(arena, "[%s]", name),
		.file = arena_printf(arena, FOLDER "%02zu-%s", mapping.image,
				     plain_file_name(name).text),
	};

	if (!text || !size)
		return text;
	return image.path && image.file &&
	       bundle_lend(bundle, image.file, (struct file_map){ text, size }) &&
	       vector_push(arena, &manifest->images, image) &&
	       vector_push(arena, &manifest->kernel.mappings, mapping);
}

static bool print_bytes(FILE *out, const void *subject)
{
	const struct bytes *bytes = subject;

	return fwrite(bytes->data, 1, bytes->size, out) == bytes->size;
}

static bool save_lists(const struct kernel_code *code, struct bundle *bundle,
		       struct manifest_kernel *listed)
{
	AUTO_CLEAR(bytes) modules = { 0 };

	listed->symbols = FOLDER "kallsyms";
	if (file_read_regular(AT_FDCWD, "/proc/modules", MAX_LIST_SIZE, &modules) == 0)
		listed->modules = FOLDER "modules";
	return bundle_print(bundle, listed->symbols, print_bytes, &code->kallsyms) &&
	       (!listed->modules || bundle_print(bundle, listed->modules, print_bytes, &modules));
}

int kernel_code_save(struct bundle *bundle, struct manifest *manifest, struct cskit_error *error)
{
	AUTO_CLEAR(kernel_code) code = { 0 };
	AUTO_CLOSE int fd = open_kcore(error);
	bool saved;
	Elf *core;

	if (fd < 0 || kernel_code_survey(&code, error) < 0)
		return error->code;
	elf_version(EV_CURRENT);
	core = elf_begin(fd, ELF_C_READ, NULL);
	saved = save_lists(&code, bundle, &manifest->kernel);
	vector_foreach(region, &code.regions)
		saved = saved && save_region(fd, core, region, bundle, manifest);
	elf_end(core);
	if (!saved)
		return error_no_memory(error);
	return manifest->kernel.mappings.count
		       ? 0
		       : error_set(error, -EIO, NULL, KCORE " does not have the kernel's code");
}

void kernel_code_clear(struct kernel_code *code)
{
	bytes_clear(&code->kallsyms);
	arena_clear(&code->arena);
}
