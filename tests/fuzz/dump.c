/* A board's files, through doctor. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const lines[] = {
		"doctor INPUT",
		"doctor --json --registers INPUT",
		"topology INPUT",
		"diff INPUT examples/board.yaml",
		"decode --board INPUT examples/capture/tmc_etr0.bin",
	};

	set_input_files(data, size);
	run_one_of(lines, size);
	return 0;
}
