/* SPE packets, bare or in a perf.data, and perf's other samples. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const lines[] = {
		"mem report --sort data,code INPUT",
		"mem report --sharing INPUT",
		"mem report --samples --format csv INPUT",
		"mem report --json --sort line,level,thread INPUT",
		"mem report --sharing --json INPUT",
	};

	set_input(data, size);
	run_one_of(lines, size);
	return 0;
}
