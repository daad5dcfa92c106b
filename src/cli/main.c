#include "cli/command.h"
#include "cli/messages.h"
#include "common/file.h"
#include "common/text.h"

static const struct cli_command *const commands[] = {
	&dtcheck_command, &topology_command, &doctor_command, &dump_command,
	&diff_command,	  &capture_command,  &reset_command,  &smoke_command,
	&decode_command,  &export_command,   &mem_command,    &explain_command,
};

static void print_overview(FILE *out)
{
	fputs("Usage: cskit COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Checks, captures and decodes Arm CoreSight trace.\n\n"
	      "Commands:\n",
	      out);
	array_foreach(command, commands)
		fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'cskit COMMAND --help' describes one, and 'cskit --version' this build.\n", out);
}

static void print_version(void)
{
	printf("cskit %s\nBuilt with OPENCSD=%d UDEV=%d ARCHIVE=%d ZSTD=%d DEMANGLE=%d DISASM=%d\n",
	       CSKIT_VERSION, WITH_OPENCSD, WITH_UDEV, WITH_ARCHIVE, WITH_ZSTD, WITH_DEMANGLE,
	       WITH_DISASM);
}

static enum exit_status dispatch(int argc, char **argv)
{
	bool wants_help = argc > 1 && (text_equal(argv[1], "help") || text_equal(argv[1], "-h") ||
				       text_equal(argv[1], "--help"));
	const char *name = argc > 1 ? argv[wants_help ? 2 : 1] : NULL;

	if (!name) {
		print_overview(wants_help ? stdout : stderr);
		return wants_help ? STATUS_OK : STATUS_USAGE;
	}
	if (text_equal(name, "--version")) {
		print_version();
		return STATUS_OK;
	}
	array_foreach(command, commands) {
		if (!text_equal(name, (*command)->name))
			continue;
		if (!wants_help)
			return cli_run(*command, argc - 1, argv + 1);
		cli_print_help(*command, stdout);
		return STATUS_OK;
	}
	return usage_error(NULL, "unknown command '%s'", name);
}

int main(int argc, char **argv)
{
	enum exit_status status = dispatch(argc, argv);
	struct cskit_error error;
	int ret = file_finish(stdout);

	if (ret < 0) {
		error_system(&error, ret, "cannot write the output");
		fprintf(stderr, "cskit: %s\n", error.cause);
		return STATUS_FAILED;
	}
	return (int)status;
}
