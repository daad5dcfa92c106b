#include "topology/kernel_files.h"

#include "common/files/archive.h"
#include "common/text.h"

#define MAX_CONFIG_SIZE (4 * MIB)

struct kernel_paths kernel_paths_of(const struct file_tree *files)
{
	static const char banner[] = "Linux version ";
	struct kernel_paths paths = { 0 };
	char text[512];

	file_tree_read_text(files, "/proc", "version", text, sizeof(text));
	if (text_starts_with(text, banner))
		text_format(paths.release, sizeof(paths.release), "%.*s",
			    (int)strcspn(text + strlen(banner), " /"), text + strlen(banner));
	text_format(paths.config, sizeof(paths.config), "config-%s", paths.release);
	text_format(paths.modules, sizeof(paths.modules), "/lib/modules/%s", paths.release);
	return paths;
}

int read_kernel_config(const struct file_tree *files, struct bytes *config)
{
	AUTO_CLEAR(bytes) packed = { 0 };

	if (file_tree_read(files, "/proc", "config.gz", MAX_CONFIG_SIZE, &packed) == 0 &&
	    gzip_expand(&packed, MAX_CONFIG_SIZE, config) == 0)
		return 0;
	return file_tree_read(files, "/boot", kernel_paths_of(files).config, MAX_CONFIG_SIZE,
			      config);
}
