#include "cli/checks.h"

#include "cli/messages.h"
#include "dtcheck/check.h"
#include "dtcheck/print/print.h"

struct check_run {
	struct arena arena;
	const struct check_arguments *arguments;
	struct cskit_topology *expected;
	bool as_doctor;
	VECTOR(struct waiver) waivers;
	const struct report_format *format;
	struct report_writer writer;
};

static void check_run_clear(struct check_run *run)
{
	json_document_clear(&run->writer.document);
	cskit_topology_free(run->expected);
	arena_clear(&run->arena);
}

static int read_ignored(struct check_run *run, struct cskit_error *error)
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

static int read_expected(struct check_run *run, struct cskit_error *error)
{
	const char *path = run->arguments->expect;
	const struct board_options options = { .tree.include_folders =
						       run->arguments->board.tree.include_folders };

	run->expected = path ? topology_open(path, &options, error) : NULL;
	return path && !run->expected ? error->code : 0;
}

static struct cskit_report *make_report(const struct check_run *run,
					const struct cskit_topology *topology,
					struct cskit_error *error)
{
	const struct check_options options = { run->as_doctor, run->expected };
	AUTO(cskit_report) report = NULL;

	if (topology->files && !topology->tree && !run->as_doctor && !run->expected) {
		error_set(error, -ENOTSUP, "'cskit doctor' checks what sysfs shows",
			  "%s has no device tree to check", topology_title(topology));
		return NULL;
	}
	report = check_board(topology, &options, error);
	if (!report || report_waive_listed(report, topology, error) < 0 ||
	    (run->expected && report_waive_listed(report, run->expected, error) < 0))
		return NULL;
	vector_foreach(waiver, &run->waivers)
		report_waive(report, waiver);
	return TAKE(report);
}

static void check_one(struct check_run *run, const char *path)
{
	struct cskit_error error;
	AUTO(cskit_topology) topology = topology_open(path, &run->arguments->board, &error);
	AUTO(cskit_report) report = topology ? make_report(run, topology, &error) : NULL;

	if (!report) {
		failure(&error);
		run->writer.totals.unreadable++;
		if (run->format->add_failure)
			run->format->add_failure(&run->writer, path ? path : THIS_MACHINE, &error);
		return;
	}
	report_totals_add(&run->writer.totals, report);
	run->format->add_board(&run->writer, report);
}

enum exit_status run_checks(const struct cli_call *call, bool as_doctor)
{
	AUTO_CLEAR(check_run) run = {
		.arguments = call->arguments,
		.as_doctor = as_doctor,
		.format = cli_wants(call, "json")    ? &json_report
			  : cli_wants(call, "sarif") ? &sarif_report
						     : &text_report,
		.writer = { .out = stdout, .terminal = terminal_of(stdout) },
	};
	const struct report_totals *totals = &run.writer.totals;
	struct cskit_error error;

	if (read_ignored(&run, &error) < 0) {
		failure(&error);
		return STATUS_USAGE;
	}
	if (read_expected(&run, &error) < 0 ||
	    (run.expected && report_waive_listed(NULL, run.expected, &error) < 0))
		return failure(&error);
	if (run.format->begin)
		run.format->begin(&run.writer);
	for (size_t i = 0; i < MAX(call->operand_count, 1) && results_flush(); i++)
		check_one(&run, call->operands[i]);
	if (run.format->finish(&run.writer, &error) < 0)
		return failure(&error);
	if (totals->unreadable)
		return STATUS_FAILED;
	return totals->errors || (run.arguments->strict && totals->warnings) ? STATUS_NEGATIVE
									     : STATUS_OK;
}
