#include "cli/board.h"
#include "cli/messages.h"
#include "dtcheck/print/print.h"

struct dtcheck_arguments {
	struct board_options board;
	struct string_list ignored;
	bool strict;
};

struct check_run {
	struct arena arena;
	const struct dtcheck_arguments *arguments;
	VECTOR(struct waiver) waivers;
	const struct report_format *format;
	struct report_writer writer;
};

static void check_run_clear(struct check_run *run)
{
	json_document_clear(&run->writer.document);
	arena_clear(&run->arena);
}

static int read_waivers(struct check_run *run, struct cskit_error *error)
{
	vector_foreach_item(text, &run->arguments->ignored) {
		char *node = arena_strdup(&run->arena, text), *rule = strsep(&node, ":");
		struct waiver waiver = { .node = node };

		if (!rule)
			return error_no_memory(error);
		waiver.rule = rule_find(rule, error);
		if (!waiver.rule)
			return error_prefix(error, "--ignore");
		if (!vector_push(&run->arena, &run->waivers, waiver))
			return error_no_memory(error);
	}
	return 0;
}

static void check_board(struct check_run *run, const char *path)
{
	struct cskit_error error;
	AUTO(cskit_topology) topology = topology_open(path, &run->arguments->board, &error);
	AUTO(cskit_report) report = topology ? cskit_check_tree(topology, &error) : NULL;

	if (!report) {
		failure(&error);
		run->writer.totals.unreadable++;
		if (run->format->add_failure)
			run->format->add_failure(&run->writer, path ? path : THIS_MACHINE, &error);
		return;
	}
	vector_foreach(waiver, &run->waivers)
		report_waive(report, waiver);
	report_totals_add(&run->writer.totals, report);
	run->format->add_board(&run->writer, report);
}

static enum exit_status run_checks(const struct cli_call *call)
{
	AUTO_CLEAR(check_run) run = {
		.arguments = call->arguments,
		.format = cli_wants(call, "json")    ? &json_report
			  : cli_wants(call, "sarif") ? &sarif_report
						     : &text_report,
		.writer = { .out = stdout, .terminal = terminal_of(stdout) },
	};
	const struct report_totals *totals = &run.writer.totals;
	struct cskit_error error;

	if (read_waivers(&run, &error) < 0) {
		failure(&error);
		return STATUS_USAGE;
	}
	if (run.format->begin)
		run.format->begin(&run.writer);
	for (size_t i = 0; i < MAX(call->operand_count, 1); i++)
		check_board(&run, call->operands[i]);
	if (run.format->finish(&run.writer, &error) < 0)
		return failure(&error);
	if (totals->unreadable)
		return STATUS_FAILED;
	return totals->errors || (run.arguments->strict && totals->warnings) ? STATUS_NEGATIVE
									     : STATUS_OK;
}

static const struct cli_option options[] = {
	BOARD_OPTIONS(struct dtcheck_arguments),
	{ "strict", 0, NULL, store_true, offsetof(struct dtcheck_arguments, strict),
	  "exit with 1 on warnings too" },
	{ "ignore", 0, "RULE[:NODE]", append_string, offsetof(struct dtcheck_arguments, ignored),
	  "drop the findings of this rule, or those of them that name this node; may be repeated" },
};

const struct cli_command dtcheck_command = {
	.name = "dtcheck",
	.summary = "check the CoreSight part of device trees",
	.usage = "[OPTION...] [BOARD...]",
	.description =
		"Checks each BOARD's CoreSight nodes as one graph, and says what Linux will do "
		"about each fault. " BOARD_FORMS " Exits with 1 if there are errors, and with "
		"3 if a board could not be read. 'cskit explain' lists the rules.",
	.formats = { "text", "json", "sarif" },
	CLI_OPTIONS(options, struct dtcheck_arguments),
	.most_operands = ANY_OPERANDS,
	.run = run_checks,
};
