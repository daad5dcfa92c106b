#include "cli/messages.h"
#include "topology/draw/draw.h"

static enum exit_status run(const struct cli_call *call)
{
	struct cskit_error error;
	AUTO(cskit_topology) topology = cskit_topology_open(call->operands[0], &error);

	if (!topology)
		return failure(&error);
	if ((cli_wants(call, "json") ? draw_json : draw_text)(topology, stdout, &error) < 0)
		return failure(&error);
	return topology->devices.count ? STATUS_OK : STATUS_NEGATIVE;
}

const struct cli_command topology_command = {
	.name = "topology",
	.summary = "show the trace devices and how they are wired",
	.usage = "[OPTION...] [BOARD]",
	.description = "Shows the CoreSight graph of BOARD, or of the running machine, where it "
		       "also shows what has probed. BOARD is a DTB or a /proc/device-tree-style "
		       "folder. No CoreSight register is touched.",
	.formats = { "text", "json" },
	.most_operands = 1,
	.run = run,
};
