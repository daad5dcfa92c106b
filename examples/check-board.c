/*
 * Prints the errors in a board's device tree, and fails if there are any.
 *
 *	cc check-board.c -lcskit -o check-board
 *	./check-board examples/first-board.dts
 */
#include <stdio.h>
#include <stdlib.h>

#include <cskit/findings.h>

static int print_errors(const struct cskit_report *report)
{
	const struct cskit_finding *finding;
	int status = EXIT_SUCCESS;

	for (size_t i = 0; (finding = cskit_report_finding(report, i)); i++) {
		if (cskit_finding_severity(finding) != CSKIT_SEVERITY_ERROR)
			continue;
		printf("%s [%s]\n  %s\n  fix: %s\n", cskit_finding_node(finding),
		       cskit_finding_rule(finding), cskit_finding_message(finding),
		       cskit_finding_fix(finding));
		status = EXIT_FAILURE;
	}
	return status;
}

int main(int argc, char **argv)
{
	struct cskit_error error;
	/* With no path, this is the running machine. */
	struct cskit_topology *topology = cskit_topology_open(argc > 1 ? argv[1] : NULL, &error);
	struct cskit_report *report = topology ? cskit_check_tree(topology, &error) : NULL;
	int status = EXIT_FAILURE;

	if (report)
		status = print_errors(report);
	else
		fprintf(stderr, "%s\n", error.cause);
	cskit_report_free(report);
	cskit_topology_free(topology);
	return status;
}
