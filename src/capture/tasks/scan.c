/* Reads /proc, for the processes that perf has told us nothing about. Any can end meanwhile. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>

#include "capture/tasks/log.h"
#include "common/cleanup.h"
#include "common/number.h"
#include "common/text.h"

#define MAX_PROC_FILE (64 * MIB)

static bool read_proc(uint32_t pid, const char *name, struct bytes *contents)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/%u/%s", pid, name);
	return file_read_regular(AT_FDCWD, path, MAX_PROC_FILE, contents) == 0 && contents->size;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_executable_mapping(char *line, struct task_event *map)
{
	enum {
		START,
		END,
		PERMISSIONS,
		OFFSET,
		DEVICE,
		INODE,
		FIELD_COUNT
	};
	const char *fields[FIELD_COUNT];
	uint64_t end;

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		fields[i] = strsep(&line, i == START ? "-" : " ");
		if (!line)
			return false;
	}
	if (!strchr(fields[PERMISSIONS], 'x') || !parse_hex(fields[START], &map->address) ||
	    !parse_hex(fields[END], &end) || !parse_hex(fields[OFFSET], &map->offset) ||
	    !parse_number(fields[INODE], &map->inode))
		return false;
	map->length = end - map->address;
	map->name = line + strspn(line, " ");
	return true;
}

/* A thread that never leaves its CPU gives no switch event. */
static bool is_running(uint32_t pid, uint32_t tid)
{
	AUTO_CLEAR(bytes) stat = { 0 };
	const char *after_name;
	char name[32];

	text_format(name, sizeof(name), "task/%u/stat", tid);
	after_name = read_proc(pid, name, &stat) ? strrchr(stat.data, ')') : NULL;
	return after_name && text_starts_with(after_name, ") R");
}

static bool next_id(DIR *folder, uint32_t *id)
{
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		int number;

		if (parse_numbered_name(entry->d_name, "", &number)) {
			*id = (uint32_t)number;
			return true;
		}
	}
	if (folder)
		closedir(folder);
	return false;
}

static void scan_threads(struct task_log *log, uint32_t pid)
{
	struct task_event thread = { .type = TASK_FORK, .pid = pid, .parent_pid = pid };
	char path[32];
	DIR *folder;

	text_format(path, sizeof(path), "/proc/%u/task", pid);
	for (folder = opendir(path); next_id(folder, &thread.tid);) {
		if (thread.tid != pid)
			task_log_add(log, &thread);
		if (is_running(pid, thread.tid))
			task_log_add(log, &(struct task_event){ .type = TASK_SWITCH, .pid = pid });
	}
}

void task_log_scan_process(struct task_log *log, uint32_t pid)
{
	struct task_event event = { .type = TASK_EXEC, .pid = pid, .tid = pid };
	AUTO_CLEAR(bytes) maps = { 0 };
	AUTO_CLEAR(bytes) name = { 0 };
	char *rest;

	/* A kernel thread has no mappings. */
	if (!read_proc(pid, "maps", &maps) || !read_proc(pid, "comm", &name))
		return;
	event.name = text_trim(name.data);
	task_log_add(log, &event);

	event.type = TASK_MAP;
	for (rest = maps.data; rest;) {
		if (parse_executable_mapping(strsep(&rest, "\n"), &event))
			task_log_add(log, &event);
	}
	scan_threads(log, pid);
}

void task_log_scan_all(struct task_log *log)
{
	uint32_t pid;

	for (DIR *folder = opendir("/proc"); next_id(folder, &pid);)
		task_log_scan_process(log, pid);
}
