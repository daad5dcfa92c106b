#include "capture/machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/number.h"
#include "common/text.h"

#define MAX_PROC_FILE (64 * MIB)
#define INITIAL_PID_NAMESPACE 0xeffffffcu

static bool list_numbers(struct arena *arena, const char *path, struct id_list *ids)
{
	DIR *folder = opendir(path);
	bool had_memory = true;
	int number;

	for (struct dirent *entry; folder && had_memory && (entry = readdir(folder));) {
		if (parse_numbered_name(entry->d_name, "", &number))
			had_memory = vector_push(arena, ids, (uint32_t)number);
	}
	if (folder)
		closedir(folder);
	return had_memory;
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

bool in_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE;
}

bool proc_is_of_another_namespace(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) != getpid();
}

uint64_t memory_figure(const char *name)
{
	AUTO_CLEAR(bytes) text = { 0 };
	const char *line = file_read_regular(AT_FDCWD, "/proc/meminfo", MIB, &text) == 0
				   ? strstr(text.data, name)
				   : NULL;

	return line ? strtoull(line + strlen(name) + strlen(":"), NULL, 10) * KIB : 0;
}

uint32_t timer_frequency(void)
{
	uint64_t hz = 0;

#ifdef __aarch64__
	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
#endif
	return (uint32_t)hz;
}
