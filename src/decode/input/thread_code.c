/*
 * The code of each thread that a manifest lists. A thread that called exec is in two processes,
 * and is given the code of both. If they differ at some address, it also gets an epoch for each.
 */
#include <inttypes.h>

#include "decode/input/snapshot_input.h"
#include "image/elf_file.h"
#include "image/mappings.h"

#define MAX_REGIONS (4 * MIB)

struct membership {
	uint32_t thread;
	size_t process; /* an index */
};

struct thread_reader {
	struct snapshot_input *input;
	struct arena scratch;
	VECTOR(struct membership) memberships;
	const struct address_space **by_process; /* shared by threads that are only in that one */
	size_t region_count;
};

static int compare_memberships(const void *left, const void *right)
{
	const struct membership *a = left, *b = right;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return COMPARE(a->process, b->process);
}

static bool list_memberships(struct thread_reader *reader)
{
	const struct manifest *manifest = &reader->input->manifest;

	for (size_t i = 0; i < manifest->processes.count; i++) {
		vector_foreach(thread, &manifest->processes.items[i]->threads) {
			if (!vector_push(&reader->scratch, &reader->memberships,
					 (struct membership){ *thread, i }))
				return false;
		}
	}
	vector_sort(&reader->memberships, compare_memberships);
	return true;
}

static struct file_map file_of(const struct snapshot_input *input, const struct mapping *mapping)
{
	return code_file(input, input->manifest.images.items[mapping->image].file);
}

static bool add_mappings(struct snapshot_input *input, const struct mapping_list *mappings,
			 struct address_space *space)
{
	vector_foreach(mapping, mappings) {
		if (!address_space_add(&input->trace->arena, space, mapping->start,
				       file_of(input, mapping), mapping->offset,
				       mapping->end - mapping->start, SPACE_ANY))
			return false;
	}
	return true;
}

static const struct address_space *build_space(struct thread_reader *reader,
					       const struct membership *first, size_t count,
					       bool *has_conflict)
{
	struct snapshot_input *input = reader->input;
	struct address_space *space = arena_alloc(&input->trace->arena, 1, sizeof(*space));
	const struct manifest_process *process = NULL;
	AUTO_CLEAR(arena) scratch = { 0 };
	struct mapping_list all = { 0 };
	struct flat_mappings flat;

	for (size_t i = 0; i < count; i++) {
		process = input->manifest.processes.items[first[i].process];
		reader->region_count += process->mappings.count;
		if (reader->region_count > MAX_REGIONS) {
			error_set(input->error, -E2BIG, NULL,
				  MANIFEST_FILE ": more mappings than the limit of %zu",
				  MAX_REGIONS);
			return NULL;
		}
		if (!mappings_append(&scratch, &all, &process->mappings))
			return out_of_memory(input->error);
	}
	if (!space || !mappings_flatten(&scratch, &all, &flat))
		return out_of_memory(input->error);
	space->fallback = &input->trace->given_code;
	*has_conflict = flat.has_conflict;
	if (flat.has_conflict && count == 1)
		trace_warn(input->trace,
			   "%s had different code at 0x%" PRIx64
			   " at different times, so that is not decoded",
			   process->name, flat.first_conflict);
	return add_mappings(input, &flat.mappings, space) ? space : out_of_memory(input->error);
}

/* At an exec, the kernel maps the program first and its loader next. */
static void find_entries(const struct snapshot_input *input, const struct mapping_list *mappings,
			 struct code_epoch *epoch)
{
	size_t found = 0;

	vector_foreach(mapping, mappings) {
		struct elf_facts facts;
		uint64_t offset;

		if (found < ARRAY_SIZE(epoch->entries) &&
		    elf_read_facts(file_of(input, mapping), &facts) &&
		    elf_offset_of(&facts, facts.entry, &offset) &&
		    offset - mapping->offset < mapping->end - mapping->start)
			epoch->entries[found++] = mapping->start + offset - mapping->offset;
	}
}

static int add_epochs(struct thread_reader *reader, const struct membership *first, size_t count,
		      struct trace_thread *thread)
{
	struct snapshot_input *input = reader->input;

	input->trace->has_epochs = true;
	for (size_t i = 0; i < count; i++) {
		bool has_conflict;
		struct code_epoch epoch = { .code = build_space(reader, &first[i], 1,
								&has_conflict) };

		if (!epoch.code)
			return input->error->code;
		find_entries(input, &input->manifest.processes.items[first[i].process]->mappings,
			     &epoch);
		if (!vector_push(&input->trace->arena, &thread->epochs, epoch))
			return error_no_memory(input->error);
	}
	return 0;
}

static int add_thread(struct thread_reader *reader, const struct membership *first, size_t count)
{
	struct snapshot_input *input = reader->input;
	const struct address_space **shared = &reader->by_process[first->process];
	bool has_conflict = false;
	struct trace_thread thread = {
		.id = first->thread,
		.name = input->manifest.processes.items[first[count - 1].process]->name,
		.code = count == 1 && *shared ? *shared
					      : build_space(reader, first, count, &has_conflict),
	};

	if (!thread.code ||
	    (has_conflict && count > 1 && add_epochs(reader, first, count, &thread) < 0))
		return input->error->code;
	if (count == 1)
		*shared = thread.code;
	if (!vector_push(&input->trace->arena, &input->trace->threads, thread))
		return error_no_memory(input->error);
	return 0;
}

static int add_threads(struct thread_reader *reader)
{
	const struct membership *all = reader->memberships.items;

	for (size_t first = 0, end = 0; first < reader->memberships.count; first = end) {
		while (end < reader->memberships.count && all[end].thread == all[first].thread)
			end++;
		if (add_thread(reader, &all[first], end - first) < 0)
			return reader->input->error->code;
	}
	return 0;
}

int read_thread_code(struct snapshot_input *input)
{
	const struct manifest_request *request = &input->manifest.request;
	struct thread_reader reader = { .input = input };
	int ret;

	input->trace->thread_ids = input->manifest.thread_ids;
	input->trace->follows_command = !request->all && (request->command.count || request->pid);
	if (!add_mappings(input, &input->manifest.kernel.mappings, &input->trace->given_code))
		return error_no_memory(input->error);
	reader.by_process = arena_alloc(&reader.scratch, input->manifest.processes.count,
					sizeof(*reader.by_process));
	ret = reader.by_process && list_memberships(&reader) ? add_threads(&reader)
							     : error_no_memory(input->error);
	arena_clear(&reader.scratch);
	return ret;
}
