/* A perf.data with trace in it, as a file or in the form of a pipe. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const lines[] = {
		"decode -j1 INPUT",
		"decode --view calls INPUT",
		"decode --view profile INPUT",
	};

	set_input(data, size);
	run_one_of(lines, size);
	return 0;
}
