#include "mem/live/proc.h"

#include <dirent.h>
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/number.h"
#include "common/text.h"

#define MAX_MAPS_SIZE (64 * MIB)

bool proc_list(struct arena *arena, pid_t pid, struct task_ids *ids)
{
	bool had_memory = true;
	char path[32] = "/proc";
	uint64_t id;
	DIR *folder;

	if (pid >= 0)
		text_format(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	if (!folder)
		return true;
	for (const struct dirent *entry; had_memory && (entry = readdir(folder));)
		had_memory =
			!parse_number(entry->d_name, &id) || vector_push(arena, ids, (pid_t)id);
	closedir(folder);
	return had_memory;
}

static char *read_task_file(pid_t tid, const char *name, struct bytes *contents)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/%d/%s", tid, name);
	return file_read_regular(AT_FDCWD, path, MAX_MAPS_SIZE, contents) == 0 ? contents->data
									       : NULL;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *line, struct task_event *map)
{
	const char *start = strsep(&line, "-"), *end = strsep(&line, " ");
	const char *permissions = strsep(&line, " "), *offset = strsep(&line, " ");

	strsep(&line, " ");
	strsep(&line, " ");
	if (!offset || !parse_hex(start, &map->address) || !parse_hex(end, &map->length) ||
	    !parse_hex(offset, &map->offset))
		return false;
	map->length -= map->address;
	map->is_data = !strchr(permissions, 'x');
	map->name = line ? line + strspn(line, " ") : "";
	return true;
}

static bool read_process(struct mem_names *names, pid_t pid)
{
	struct task_event event = { .type = TASK_RENAME, .pid = (uint32_t)pid };
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO_CLEAR(bytes) maps = { 0 };
	struct task_ids threads = { 0 };

	if (!proc_list(&arena, pid, &threads))
		return false;
	vector_foreach(tid, &threads) {
		AUTO_CLEAR(bytes) name = { 0 };

		if (!read_task_file(*tid, "comm", &name))
			continue;
		event.tid = (uint32_t)*tid;
		event.name = text_trim(name.data);
		names_apply(names, &event, NULL);
	}
	event.type = TASK_MAP;
	for (char *rest = read_task_file(pid, "maps", &maps); rest;) {
		if (parse_mapping(strsep(&rest, "\n"), &event))
			names_apply(names, &event, NULL);
	}
	return true;
}

bool proc_read_names(struct mem_names *names, pid_t pid)
{
	AUTO_CLEAR(arena) arena = { 0 };
	struct task_ids processes = { 0 };

	if (pid >= 0)
		return read_process(names, pid);
	if (!proc_list(&arena, -1, &processes))
		return false;
	vector_foreach(process, &processes) {
		if (!read_process(names, *process))
			return false;
	}
	return true;
}
