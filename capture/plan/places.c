#include "capture/plan/places.h"

#include <fcntl.h>
#include <inttypes.h>

#include "capture/kernel_code.h"
#include "capture/tasks/log.h"
#include "common/cleanup.h"
#include "common/number.h"
#include "common/process.h"
#include "common/spelling.h"
#include "common/text.h"
#include "image/ifunc.h"

#define KERNEL_NAME "vmlinux"

struct finder {
	struct arena *arena, scratch;
	const struct capture_request *request;
	struct task_log process;
	struct kernel_code kernel; /* read when it is first needed */
	struct cskit_error *error;
	bool out_of_memory;
	int pid;
	struct places *places;

	/* The name that is being looked up. */
	const char *text, *symbol, *file; /* one of the last two may be NULL */
	uint64_t addend;
	bool is_point;
	const char *near_miss;
	bool symbol_exists, is_unresolved, is_misaligned;
	struct place_list *found;
};

static void finder_clear(struct finder *finder)
{
	task_log_clear(&finder->process);
	kernel_code_clear(&finder->kernel);
	arena_clear(&finder->scratch);
}

static void add(struct finder *finder, struct place place)
{
	place.text = finder->text;
	if (finder->is_point) {
		place.size = 1;
		place.end = place.end ? place.start + 1 : 0;
	}
	vector_foreach(known, finder->found) {
		if (known->text == place.text && known->start == place.start &&
		    known->offset == place.offset)
			return;
	}
	if ((place.path && !(place.path = arena_strdup(finder->arena, place.path))) ||
	    !vector_push(finder->arena, finder->found, place))
		finder->out_of_memory = true;
}

static void add_addresses(struct finder *finder, uint64_t start, uint64_t end)
{
	add(finder, (struct place){ .start = start, .end = end, .size = end - start });
}

/* One file of code, and where it is: @map is NULL if it has not been loaded. */
struct candidate {
	const char *path;
	struct file_map contents;
	const struct elf_facts *facts;
	const struct sideband_record *map;
};

/* @address is as the file was linked. */
static void add_in_file(struct finder *finder, const struct candidate *file, uint64_t address,
			uint64_t size)
{
	struct place place = { .path = file->path,
			       .size = size,
			       .is_movable = file->facts->is_movable };
	const struct sideband_record *map = file->map;

	if (!elf_offset_of(file->facts, address, &place.offset) ||
	    (map && place.offset - map->offset >= map->end - map->start))
		return;
	if (map || !place.is_movable) {
		place.start = map ? map->start + place.offset - map->offset : address;
		place.end = place.start + size;
	}
	add(finder, place);
}

/* Returns the load bias: how far from its linked addresses a file has been loaded. */
static uint64_t bias_of(const struct candidate *file)
{
	uint64_t address = 0;

	elf_address_of(file->facts, file->map->offset, &address);
	return file->map->start - address;
}

/*
 * An IFUNC such as gettimeofday() can resolve into the vDSO. The functions there call each other,
 * so a filter covers all of it.
 */
static bool add_vdso(struct finder *finder, uint64_t target)
{
	vector_foreach(map, &finder->process.records) {
		uint64_t start = finder->is_point ? target + finder->addend : map->start;

		if (map->type == SIDEBAND_MAP && target >= map->start && target < map->end &&
		    text_equal(((const struct stored_code *)map->file)->path, "[vdso]")) {
			add_addresses(finder, start, map->end);
			return true;
		}
	}
	return false;
}

/* Until its first call, a lazily bound slot points into the PLT of its own file. */
static bool add_target(struct finder *finder, const struct candidate *file,
		       const struct symbol_table *table, uint64_t pointer)
{
	uint64_t target = pointer & ~(uint64_t)1, address = target - bias_of(file), end;
	const struct symbol *symbol = symbols_at(table, address);

	if (target < file->map->start || target >= file->map->end || (symbol && symbol->is_stub))
		return add_vdso(finder, target);
	end = symbol && symbol->start == address ? symbol->end
						 : ifunc_find_end(file->contents, address);
	if (end > address)
		add_in_file(finder, file, address + finder->addend, end - address);
	return end > address;
}

static bool add_choice_in(struct finder *finder, const struct candidate *file,
			  const struct symbol_table *table, const struct symbol *resolver,
			  const struct candidate *user)
{
	struct slot_list slots = { 0 };

	finder->out_of_memory |=
		!ifunc_find_slots(&finder->scratch, user->contents, resolver->name,
				  user->map == file->map ? resolver->start : 0, &slots);
	vector_foreach(slot, &slots) {
		if (add_target(finder, file, table,
			       read_process_word((uint32_t)finder->pid, *slot + bias_of(user))))
			return true;
	}
	return false;
}

/* An IFUNC's target depends on the CPU, so read it from where the process has stored it. */
static void add_choice(struct finder *finder, const struct candidate *file,
		       const struct symbol_table *table, const struct symbol *resolver)
{
	struct slot_list own = { 0 };

	if (!file->map) {
		finder->is_unresolved = true;
		return;
	}
	vector_foreach(known, &finder->places->resolved) {
		if (known->resolver == resolver->start + resolver->is_t32 + bias_of(file)) {
			finder->is_unresolved |= !add_target(finder, file, table, known->target);
			return;
		}
	}
	vector_foreach(map, &finder->process.records) {
		const struct stored_code *code = map->type == SIDEBAND_MAP ? map->file : NULL;
		struct elf_facts facts;

		if (code && elf_read_facts(code->contents, &facts) &&
		    add_choice_in(finder, file, table, resolver,
				  &(struct candidate){ code->path, code->contents, &facts, map }))
			return;
	}
	ifunc_find_slots(&finder->scratch, file->contents, "", resolver->start, &own);
	finder->is_unresolved = true;
	finder->places->unresolved =
		(struct ifunc_choice){ resolver->start + resolver->is_t32 + bias_of(file),
				       .slot = own.count ? own.items[0] + bias_of(file) : 0 };
}

/* No instruction starts at an offset that is not a multiple of @alignment. */
static bool is_wanted(struct finder *finder, const struct symbol *symbol, unsigned int alignment)
{
	if (!symbol->is_code)
		return false;
	if (!finder->near_miss && is_misspelling_of(finder->symbol, symbol->name))
		finder->near_miss = symbol->name;
	if (!text_equal(symbol->name, finder->symbol))
		return false;
	finder->symbol_exists = true;
	finder->is_misaligned = finder->addend % alignment;
	return !finder->is_misaligned;
}

static void search_file(struct finder *finder, const struct candidate *file)
{
	struct symbol_table table = { 0 };

	if (!finder->symbol) {
		for (size_t i = 0; i < file->facts->segment_count; i++)
			add_in_file(finder, file, file->facts->segments[i].address,
				    file->facts->segments[i].size);
		return;
	}
	finder->out_of_memory |=
		!symbols_read_elf(&finder->scratch, file->contents, NULL, &table) ||
		!symbols_read_plt(&finder->scratch, file->contents, &table);
	vector_foreach(symbol, &table.symbols) {
		if (!is_wanted(finder, symbol, symbol->is_t32 ? 2 : 4))
			continue;
		if (symbol->is_ifunc)
			add_choice(finder, file, &table, symbol);
		else
			add_in_file(finder, file, symbol->start + finder->addend,
				    symbol->end - symbol->start);
	}
}

/* "libc" and "libc.so.6" both name /lib/libc.so.6, as does any path that leads there. */
static bool names_file(const char *name, const char *path)
{
	AUTO_FREE char *real = strchr(name, '/') ? realpath(name, NULL) : NULL;
	const char *base = text_basename(path);

	return text_equal(real ? real : name, path) ||
	       (text_starts_with(base, name) && strchr(".-", base[strlen(name)]));
}

static void search_process(struct finder *finder)
{
	vector_foreach(map, &finder->process.records) {
		const struct stored_code *code = map->type == SIDEBAND_MAP ? map->file : NULL;
		struct elf_facts facts;

		if (code && (!finder->file || names_file(finder->file, code->path)) &&
		    elf_read_facts(code->contents, &facts))
			search_file(finder,
				    &(struct candidate){ code->path, code->contents, &facts, map });
	}
}

static void search_disk(struct finder *finder)
{
	AUTO_FREE char *path = finder->file ? realpath(finder->file, NULL) : NULL;
	AUTO_CLEAR(file_map) contents = { 0 };
	struct elf_facts facts;

	if (path && file_map_open(AT_FDCWD, path, &contents) == 0 &&
	    elf_read_facts(contents, &facts))
		search_file(finder, &(struct candidate){ path, contents, &facts, NULL });
}

static bool is_in_module(const struct finder *finder, const char *module)
{
	return !finder->file || text_equal(finder->file, module ? module : KERNEL_NAME);
}

static int search_kernel(struct finder *finder)
{
	if (!finder->kernel.regions.count && kernel_code_read(&finder->kernel, finder->error) < 0)
		return finder->error->code;
	if (!finder->symbol) {
		vector_foreach(region, &finder->kernel.regions) {
			if (is_in_module(finder, region->module))
				add_addresses(finder, region->start, region->end);
		}
		return 0;
	}
	vector_foreach(symbol, &finder->kernel.symbols.symbols) {
		/* kallsyms does not say whether a 32-bit kernel is T32. */
		if (is_in_module(finder, symbol->module) &&
		    is_wanted(finder, symbol, symbol->start > UINT32_MAX ? 4 : 2))
			add_addresses(finder, symbol->start + finder->addend,
				      symbol->end + finder->addend);
	}
	return 0;
}

static int search(struct finder *finder)
{
	size_t before = finder->found->count;

	if (request_traces_user(finder->request)) {
		search_process(finder);
		if (finder->found->count == before && !finder->is_unresolved)
			search_disk(finder);
	}
	if (finder->found->count == before && finder->request->kernel && search_kernel(finder) < 0)
		return finder->error->code;
	return finder->found->count > before;
}

static void take_addresses(struct finder *finder, uint64_t start, uint64_t end)
{
	struct place place = { .start = start, .end = end, .size = end - start };

	vector_foreach(map, &finder->process.records) {
		if (map->type == SIDEBAND_MAP && start >= map->start && start < map->end) {
			place.path = ((const struct stored_code *)map->file)->path;
			place.offset = start - map->start + map->offset;
		}
	}
	add(finder, place);
}

static int explain_unknown(const struct finder *finder)
{
	const struct capture_request *request = finder->request;

	if (finder->is_unresolved)
		return error_set(
			finder->error, -ENOENT,
			request->dry_run && request->command
				? "a dry run runs no code, so give --pid, or name the whole file"
				: "use --pid once the process has called it, or name the whole file",
			"%s is an indirect function, and no process has yet chosen its code",
			finder->text);
	if (finder->is_misaligned)
		return error_set(finder->error, -EINVAL, "give the offset in bytes",
				 "%s is in the middle of an instruction", finder->text);
	if (finder->symbol_exists && finder->addend)
		return error_set(finder->error, -ERANGE, "give the offset in bytes",
				 "%s is past the end of its file's code", finder->text);
	error_set(finder->error, -ENOENT, NULL, "no %s is called %s%s",
		  finder->is_point ? "function" : "function or file of code", finder->text,
		  !request_traces_user(request) ? " in the kernel"
		  : request->kernel		? ""
						: " in user space");
	if (finder->near_miss)
		return error_suggest(finder->error, "did you mean %s?", finder->near_miss);
	return error_suggest(
		finder->error,
		"name the file too, as SYMBOL@/PATH, and check that it is not stripped%s",
		request->kernel ? "; a module must be loaded first"
				: "; for the kernel's, add --kernel");
}

static int take_name(struct finder *finder, const char *text)
{
	char *copy = arena_strdup(&finder->scratch, text), *addend;
	uint64_t start, end;
	int found = 0;

	if (!copy)
		return error_no_memory(finder->error);
	finder->text = text;
	finder->near_miss = NULL;
	finder->symbol_exists = finder->is_unresolved = finder->is_misaligned = false;
	finder->addend = 0;
	if (parse_addresses(text, finder->is_point, &start, &end)) {
		take_addresses(finder, start, end);
		return 0;
	}

	addend = strsep(&copy, "@");
	finder->file = copy;
	finder->symbol = finder->is_point ? strsep(&addend, "+") : TAKE(addend);
	if (!strchr(finder->symbol, '/') && (!addend || parse_number(addend, &finder->addend)))
		found = search(finder);
	if (!found && !finder->is_point) {
		finder->symbol = NULL;
		finder->file = text;
		found = search(finder);
	}
	return found && !(found > 0 && finder->is_unresolved) ? MIN(found, 0)
							      : explain_unknown(finder);
}

static int take_names(struct finder *finder, const struct word_list *names, bool are_points,
		      struct place_list *found)
{
	finder->is_point = are_points;
	finder->found = found;
	for (size_t i = 0; i < names->count; i++) {
		if (take_name(finder, names->items[i]) < 0)
			return finder->error->code;
	}
	return finder->out_of_memory ? error_no_memory(finder->error) : 0;
}

int places_find(struct arena *arena, const struct capture_request *request, int pid,
		struct places *places, struct cskit_error *error)
{
	AUTO_CLEAR(finder) finder = {
		.arena = arena, .request = request, .error = error, .pid = pid, .places = places
	};

	*places = (struct places){ .resolved = places->resolved };
	if (pid && request_names_code(request))
		task_log_scan_process(&finder.process, (uint32_t)pid);
	if (take_names(&finder, &request->filters, false, &places->ranges) < 0 ||
	    take_names(&finder, &request->start_at, true, &places->starts) < 0 ||
	    take_names(&finder, &request->stop_on.calls, true, &places->triggers) < 0)
		return error->code;
	return take_names(&finder, &request->stop_at, true, &places->stops);
}

const struct place *places_search(const struct places *places, bool (*test)(const struct place *))
{
	const struct place_list *lists[] = { &places->ranges, &places->starts, &places->stops,
					     &places->triggers };

	array_foreach(list, lists) {
		vector_foreach(place, *list) {
			if (test(place))
				return place;
		}
	}
	return NULL;
}

bool places_name_file(const struct places *places, const char *path)
{
	const struct place_list *lists[] = { &places->ranges, &places->starts, &places->stops };

	array_foreach(list, lists) {
		vector_foreach(place, *list) {
			if (place->path && text_equal(place->path, path))
				return true;
		}
	}
	return false;
}

/*
 * etm_addr_filters_sync() gives the comparator the start plus the size (coresight-etm-perf.c, Linux
 * 6.12). An ETMv4's range includes its upper address, and would take in the next function's start.
 */
static uint64_t size_for_perf(const struct place *range)
{
	return range->size < 2 ? range->size : range->size - 1;
}

const char *places_perf_filter(struct arena *arena, const struct places *places)
{
	const struct {
		const struct place_list *list;
		const char *action;
	} kinds[] = { { &places->ranges, "filter" },
		      { &places->starts, "start" },
		      { &places->stops, "stop" } };
	const char *text = "";

	array_foreach(kind, kinds) {
		vector_foreach(place, kind->list) {
			char size[24] = "";

			if (kind->list == &places->ranges)
				text_format(size, sizeof(size), "/0x%" PRIx64,
					    size_for_perf(place));
			text = arena_printf(arena, "%s%s%s 0x%" PRIx64 "%s%s%s", text,
					    text[0] ? "," : "", kind->action,
					    place->path ? place->offset : place->start, size,
					    place->path ? "@" : "", place->path ? place->path : "");
			if (!text)
				return NULL;
		}
	}
	return text;
}
