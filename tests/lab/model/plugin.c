/*
 * A QEMU plugin that plays the CoreSight hardware of a four-core board. It takes no locks, so it
 * needs "-accel tcg,thread=single". docs/lab.md describes it.
 */
#include <stdio.h>
#include <string.h>

#include "access_log.h"
#include "bits.h"
#include "cpu.h"
#include "fault_switch.h"
#include "guest_ram.h"
#include "hooks.h"
#include "qemu_api.h"
#include "soc.h"

const int qemu_plugin_version = QEMU_API_VERSION;

static const struct argument {
	const char *prefix;
	int (*apply)(const char *value);
	const char *expects;
} arguments[] = {
	{ "ram=", guest_ram_map, "the file that backs the guest's RAM" },
	{ "access-log=", access_log_open, "a file that can be written" },
	{ "dead=", soc_cut_power, "the name of a component in soc.c" },
	{ "fault-file=", fault_switch_watch, "a shorter path" },
};

static int apply_argument(const char *text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++) {
		const struct argument *argument = &arguments[i];
		size_t prefix_length = strlen(argument->prefix);

		if (strncmp(text, argument->prefix, prefix_length) != 0)
			continue;
		if (argument->apply(text + prefix_length) == 0)
			return 0;
		fprintf(stderr, "model: %s: expected %s\n", text, argument->expects);
		return -1;
	}
	if (fault_switch_add_lasting(text) == 0)
		return 0;
	fprintf(stderr, "model: %s: unknown argument or fault\n", text);
	return -1;
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	for (int i = 0; i < argc; i++) {
		if (apply_argument(argv[i]) < 0)
			return -1;
	}
	if (soc_build() < 0) {
		fputs("model: ram= must name RAM that covers the register windows\n", stderr);
		return -1;
	}
	soc_power_on();
	fault_switch_start();
	for (unsigned int cpu = 0; cpu < SOC_CPU_COUNT; cpu++)
		cpu_attach_etm(cpu, soc_etm_of_cpu(cpu));
	hooks_install(plugin);
	return 0;
}
