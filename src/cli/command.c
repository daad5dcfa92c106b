#include "cli/command.h"

#include <getopt.h>
#include <strings.h>

#include "cli/help.h"
#include "cli/messages.h"
#include "common/cleanup.h"
#include "common/text.h"

/* What getopt_long() returns for options without a letter. */
enum {
	KEY_HELP = 'h',
	KEY_FORMAT = 256,
	KEY_JSON,
	KEY_FIRST_ROW
};

struct getopt_tables {
	struct option names[MAX_OPTIONS + 4];
	char letters[2 * MAX_OPTIONS + 4];
};

static int key_of(const struct cli_command *command, size_t row)
{
	return command->options[row].letter ? command->options[row].letter
					    : KEY_FIRST_ROW + (int)row;
}

static void fill_tables(const struct cli_command *command, struct getopt_tables *tables)
{
	struct option *name = tables->names;

	text_format(tables->letters, sizeof(tables->letters), "%s:h",
		    command->runs_program ? "+" : "");
	*name++ = (struct option){ "help", no_argument, NULL, KEY_HELP };
	*name++ = (struct option){ "format", required_argument, NULL, KEY_FORMAT };
	*name++ = (struct option){ "json", no_argument, NULL, KEY_JSON };
	for (size_t row = 0; row < MIN(command->option_count, MAX_OPTIONS); row++) {
		const struct option_row *option = &command->options[row];

		*name++ = (struct option){ option->name,
					   option_needs_value(option) ? required_argument
					   : option->value	      ? optional_argument
								      : no_argument,
					   NULL, key_of(command, row) };
		if (option->letter)
			text_append(tables->letters, sizeof(tables->letters), "%c%s",
				    option->letter, option_needs_value(option) ? ":" : "");
	}
}

static enum exit_status take_format(struct cli_call *call, const char *name)
{
	char choices[64];

	for (const char *const *format = call->command->formats; *format; format++) {
		if (strcasecmp(name, *format) == 0) {
			call->format = *format;
			return STATUS_OK;
		}
	}
	cli_list_formats(call->command, choices, sizeof(choices));
	return usage_error(call->command, "--format takes %s, not '%s'", choices, name);
}

static enum exit_status take_option(struct cli_call *call, int key, const char *word)
{
	const struct cli_command *command = call->command;

	if (key == KEY_FORMAT || key == KEY_JSON)
		return take_format(call, key == KEY_JSON ? "json" : optarg);
	if (key == ':')
		return usage_error(command, "%s needs a value", word);
	for (size_t row = 0; row < command->option_count; row++) {
		const struct option_row *option = &command->options[row];
		const char *expected;

		if (key != key_of(command, row))
			continue;
		call->given |= BIT(row);
		expected = option->parse(optarg, (char *)call->arguments + option->offset);
		if (expected)
			return usage_error(command, "--%s takes %s, not '%s'", option->name,
					   expected, optarg);
		return STATUS_OK;
	}
	if (optopt > 0 && optopt < KEY_FORMAT && !text_starts_with(word, "--"))
		return usage_error(command, "unknown option -%c", optopt);
	return usage_error(command, "unknown option %s", word);
}

enum exit_status cli_run(const struct cli_command *command, int argc, char **argv)
{
	AUTO_FREE void *arguments = calloc(1, command->arguments_size + 1);
	struct cli_call call = { .command = command,
				 .arguments = arguments,
				 .format = command->formats[0] };
	struct getopt_tables tables = { 0 };
	struct cskit_error error;
	int key;

	if (!arguments) {
		error_no_memory(&error);
		return failure(&error);
	}
	fill_tables(command, &tables);
	optind = 0; /* starts afresh */
	while ((key = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1) {
		if (key == KEY_HELP) {
			cli_print_help(command, stdout);
			return STATUS_OK;
		}
		if (take_option(&call, key, argv[optind - 1]) != STATUS_OK)
			return STATUS_USAGE;
	}
	call.operands = argv + optind;
	call.operand_count = (size_t)(argc - optind);
	if (call.operand_count > command->most_operands)
		return usage_error(command, "unexpected argument '%s'",
				   call.operands[command->most_operands]);
	return command->run(&call);
}

const char *cli_last_word(const struct cli_command *command)
{
	const char *space = strrchr(command->name, ' ');

	return space ? space + 1 : command->name;
}

bool cli_wants(const struct cli_call *call, const char *format)
{
	return text_equal(call->format, format);
}
