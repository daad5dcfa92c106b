#include "dtcheck/report.h"

#include "common/text.h"
#include "topology/lookup.h"

static bool names(const struct cskit_finding *finding, const char *name)
{
	return text_equal(finding->node, name) || text_equal(text_basename(finding->node), name) ||
	       string_list_has(&finding->related, name);
}

static void drop_findings(struct cskit_report *report, const struct rule *rule, const char *name)
{
	size_t kept = 0;

	vector_foreach_item(finding, &report->findings) {
		if (finding->rule == rule && (!name || names(finding, name)))
			report->ignored++;
		else
			report->findings.items[kept++] = finding;
	}
	report->findings.count = kept;
}

void report_waive(struct cskit_report *report, const struct waiver *waiver)
{
	drop_findings(report, waiver->rule, waiver->node);
	vector_foreach_item(device, &report->topology->devices) {
		if (waiver->node && device_answers_to(device, waiver->node))
			drop_findings(report, waiver->rule, device->id);
	}
}

size_t report_count(const struct cskit_report *report, enum cskit_severity severity)
{
	size_t count = 0;

	vector_foreach_item(finding, &report->findings)
		count += finding->severity == severity;
	return count;
}

void cskit_report_free(struct cskit_report *report)
{
	if (!report)
		return;
	arena_clear(&report->arena);
	free(report);
}

const struct cskit_finding *cskit_report_finding(const struct cskit_report *report, size_t index)
{
	return index < report->findings.count ? report->findings.items[index] : NULL;
}

const char *cskit_finding_rule(const struct cskit_finding *finding)
{
	return finding->rule->name;
}

enum cskit_severity cskit_finding_severity(const struct cskit_finding *finding)
{
	return finding->severity;
}

const char *cskit_finding_node(const struct cskit_finding *finding)
{
	return finding->node;
}

const char *cskit_finding_message(const struct cskit_finding *finding)
{
	return finding->message;
}

const char *cskit_finding_fix(const struct cskit_finding *finding)
{
	return finding->fix;
}

int report_waive_listed(struct cskit_report *report, const struct cskit_topology *file,
			struct cskit_error *error)
{
	vector_foreach(listed, &file->waivers) {
		struct waiver waiver = { rule_find(listed->rule, error), listed->node };

		if (!waiver.rule)
			return error_prefix(error, "%s: line %u, column %u", file->source,
					    listed->line, listed->column);
		if (report)
			report_waive(report, &waiver);
	}
	return 0;
}
