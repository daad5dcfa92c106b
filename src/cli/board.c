#include "cli/board.h"

#include "cli/messages.h"

const char *store_linux_version(const char *text, void *field)
{
	return linux_parse(text, field) ? NULL : "a version such as 5.10";
}

struct cskit_topology *open_board(const char *path, const struct board_options *options,
				  struct cskit_error *error)
{
	struct board_options lenient = *options;
	struct cskit_topology *topology;
	struct cskit_error why_empty;

	lenient.may_be_empty = true;
	topology = topology_open(path, &lenient, error);
	if (topology && !path && !topology->devices.count && !options->may_be_empty &&
	    topology_require_probed(topology, &why_empty) < 0)
		failure(&why_empty);
	return topology;
}
