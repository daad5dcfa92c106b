#include "mem/live/proc.h"

#include <sys/stat.h>

#include "capture/machine.h"
#include "common/cleanup.h"
#include "common/number.h"
#include "common/text.h"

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

static bool read_process(struct mem_names *names, uint32_t pid)
{
	struct task_event event = { .type = TASK_RENAME, .pid = pid };
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO_CLEAR(bytes) maps = { 0 };
	struct id_list threads = { 0 };

	if (!list_threads(&arena, pid, &threads))
		return false;
	vector_foreach(tid, &threads) {
		AUTO_CLEAR(bytes) name = { 0 };

		if (!read_process_file(*tid, "comm", &name))
			continue;
		event.tid = *tid;
		event.name = text_trim(name.data);
		names_apply(names, &event, NULL);
	}
	event.type = TASK_MAP;
	read_process_file(pid, "maps", &maps);
	for (char *rest = maps.data; rest;) {
		if (parse_mapping(strsep(&rest, "\n"), &event))
			names_apply(names, &event, NULL);
	}
	return true;
}

/* In a container, a path means another file than it does to us. */
static bool follow_root(struct image_library *library, pid_t pid)
{
	struct stat own, theirs;
	char path[64];

	text_format(path, sizeof(path), "/proc/%d/ns/mnt", pid);
	if (library->roots.count || stat("/proc/self/ns/mnt", &own) < 0 ||
	    stat(path, &theirs) < 0 || own.st_ino == theirs.st_ino)
		return true;
	text_format(path, sizeof(path), "/proc/%d/root", pid);
	return string_list_add(&library->arena, &library->roots, path);
}

bool proc_read_names(struct mem_names *names, pid_t pid)
{
	AUTO_CLEAR(arena) arena = { 0 };
	struct id_list processes = { 0 };

	if (pid >= 0)
		return follow_root(&names->library, pid) && read_process(names, (uint32_t)pid);
	if (!list_processes(&arena, &processes))
		return false;
	vector_foreach(process, &processes) {
		if (!read_process(names, *process))
			return false;
	}
	return true;
}
