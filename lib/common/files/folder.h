/* Reading the names in a folder on disk. */
#ifndef COMMON_FILES_FOLDER_H
#define COMMON_FILES_FOLDER_H

#include <dirent.h>
#include <fcntl.h>

#define AUTO_CLOSEDIR __attribute__((cleanup(cleanup_closedir)))

/* Visits every entry but "." and "..". A @folder that is NULL has none. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared */
#define folder_foreach(entry, folder)                                                              \
	for (const struct dirent *entry; (entry = folder_next(folder));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* opendir(), relative to @parent_fd. Returns NULL with errno set. */
DIR *folder_open(int parent_fd, const char *path);
/* Returns NULL at the end, where errno is 0 unless reading failed. */
const struct dirent *folder_next(DIR *folder);
void cleanup_closedir(DIR **folder);

#endif
