#include "common/process.h"

#include <fcntl.h>

#include "common/cleanup.h"
#include "common/files/folder.h"
#include "common/number.h"
#include "common/text.h"

#define MAX_PROC_FILE (64 * MIB)

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
#define FIELD_NAME 2
#define FIELD_STATE 3
#define FIELD_PARENT 4
#define FIELD_START_TIME 22

static bool list_numbers(struct arena *arena, const char *path, struct id_list *ids)
{
	AUTO_CLOSEDIR DIR *folder = folder_open(AT_FDCWD, path);
	int number;

	folder_foreach(entry, folder) {
		if (parse_numbered_name(entry->d_name, "", &number) &&
		    !vector_push(arena, ids, (uint32_t)number))
			return false;
	}
	return true;
}

bool list_processes(struct arena *arena, struct id_list *pids)
{
	return list_numbers(arena, "/proc", pids);
}

bool list_threads(struct arena *arena, uint32_t pid, struct id_list *threads)
{
	char path[32];

	text_format(path, sizeof(path), "/proc/%u/task", pid);
	return list_numbers(arena, path, threads);
}

bool read_process_file(uint32_t pid, const char *name, struct bytes *contents)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/%u/%s", pid, name);
	return file_read_regular(AT_FDCWD, path, MAX_PROC_FILE, contents) == 0 && contents->size;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *line, struct process_mapping *mapping)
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
		if (!fields[i])
			return false;
	}
	if (!parse_hex(fields[START], &mapping->start) || !parse_hex(fields[END], &end) ||
	    !parse_hex(fields[OFFSET], &mapping->offset) ||
	    !parse_number(fields[INODE], &mapping->inode))
		return false;
	mapping->length = end - mapping->start;
	mapping->is_code = strchr(fields[PERMISSIONS], 'x');
	mapping->is_writable = strchr(fields[PERMISSIONS], 'w');
	mapping->name = line ? line + strspn(line, " ") : "";
	return true;
}

uint64_t read_process_word(uint32_t pid, uint64_t address)
{
	AUTO_CLOSE int fd = -1;
	uintptr_t word = 0;
	char path[64];

	text_format(path, sizeof(path), "/proc/%u/mem", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, &word, sizeof(word), (off_t)address) == sizeof(word) ? word : 0;
}

bool read_thread_status(uint32_t tid, struct thread_status *status)
{
	AUTO_CLEAR(bytes) stat = { 0 };
	char name[32], *rest;

	text_format(name, sizeof(name), "task/%u/stat", tid);
	rest = read_process_file(tid, name, &stat) ? strrchr(stat.data, ')') : NULL;
	*status = (struct thread_status){ 0 };
	for (int field = FIELD_NAME; rest && field <= FIELD_START_TIME; field++) {
		const char *word = strsep(&rest, " ");

		status->is_running |= field == FIELD_STATE && word[0] == 'R';
		if (field == FIELD_PARENT)
			status->parent_pid = (uint32_t)strtoul(word, NULL, 10);
		if (field == FIELD_START_TIME && parse_number(word, &status->start_seconds))
			status->start_seconds /= (uint64_t)sysconf(_SC_CLK_TCK);
	}
	return rest;
}

bool next_process_mapping(char **rest, struct process_mapping *mapping)
{
	while (*rest) {
		if (parse_mapping(strsep(rest, "\n"), mapping))
			return true;
	}
	return false;
}
