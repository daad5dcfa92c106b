/* Runs the rules over a board. */
#include "dtcheck/checker.h"
#include "dtcheck/traits.h"

static void checker_clear(struct checker *checker)
{
	arena_clear(&checker->scratch);
}

static void note_naming(struct checker *checker, const struct endpoint *endpoint)
{
	struct endpoint_marks *marks = endpoint_marks_of(checker, endpoint->remote);
	const struct endpoint **namer =
		endpoint->direction == OUTPUT ? &marks->named_by_output : &marks->named_by_input;
	bool is_mutual = endpoint->remote->remote == endpoint;

	if (!*namer || !device_is_enabled((*namer)->owner) ||
	    (is_mutual && device_is_enabled(endpoint->owner)))
		*namer = endpoint;
}

static bool prepare(struct checker *checker)
{
	const struct cskit_topology *topology = checker->topology;

	checker->devices =
		checker_alloc(checker, topology->devices.count, sizeof(*checker->devices));
	checker->cpus_explained = checker_alloc(checker, topology->cpus.count, sizeof(bool));
	checker->endpoints =
		checker_alloc(checker, topology->tree ? topology->tree->nodes.count : 0,
			      sizeof(*checker->endpoints));
	if (checker->out_of_memory)
		return false;
	vector_foreach_item(device, &topology->devices) {
		if (!device->described)
			continue;
		vector_foreach_item(endpoint, &device->described->endpoints) {
			if (endpoint->remote)
				note_naming(checker, endpoint);
		}
	}
	return true;
}

static void run_rule(struct checker *checker, const struct rule *rule)
{
	checker->rule = rule;
	if (rule->check_board)
		rule->check_board(checker);
	vector_foreach_item(device, &checker->topology->devices) {
		if (!(rule->check_device || rule->check_endpoint) ||
		    !is_subject_to_rules(checker->topology, device))
			continue;
		if (rule->check_device)
			rule->check_device(checker, device);
		vector_foreach_item(endpoint, &device->described->endpoints) {
			if (rule->check_endpoint &&
			    !endpoint_marks_of(checker, endpoint)->explained)
				rule->check_endpoint(checker, endpoint);
		}
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct cskit_finding *a = *(struct cskit_finding *const *)left;
	const struct cskit_finding *b = *(struct cskit_finding *const *)right;

	if (a->severity != b->severity)
		return COMPARE(b->severity, a->severity);
	return COMPARE(a->sequence, b->sequence);
}

struct cskit_report *cskit_check_tree(const struct cskit_topology *topology,
				      struct cskit_error *error)
{
	AUTO(cskit_report) report = calloc(1, sizeof(*report));
	AUTO_CLEAR(checker) checker = { .topology = topology, .report = report };
	const struct rule *rule;

	if (!topology->tree) {
		error_set(error, -ENOTSUP, "'cskit topology' shows what has probed",
			  "%s has no device tree to check: ACPI describes it",
			  topology_title(topology));
		return NULL;
	}
	if (!report || !prepare(&checker))
		return out_of_memory(error);
	report->topology = topology;
	for (size_t i = 0; topology->devices.count && (rule = rule_at(i)); i++)
		run_rule(&checker, rule);
	if (checker.out_of_memory)
		return out_of_memory(error);
	vector_sort(&report->findings, compare_findings);
	return TAKE(report);
}
