/* A board file, alone and against another. */
#include "topology/read/board_file.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const lines[] = {
		"topology INPUT",
		"topology --format yaml INPUT",
		"dtcheck INPUT",
		"diff --json INPUT examples/board.yaml",
		"dtcheck --expect INPUT examples/board.yaml",
	};

	AUTO_FREE char *text = calloc(size + 1, 1);

	/* Anything else could be a DTS, which cpp and dtc read. */
	if (!text || !board_file_is_recognised(&(struct bytes){ memcpy(text, data, size), size }))
		return 0;
	set_input(data, size);
	run_one_of(lines, size);
	return 0;
}
