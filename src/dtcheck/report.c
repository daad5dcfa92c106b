#include "dtcheck/report.h"

#include "common/text.h"
#include "topology/lookup.h"

static bool names(const struct cskit_finding *finding, const char *path)
{
	return text_equal(finding->node, path) || string_list_has(&finding->related, path);
}

static bool concerns(const struct cskit_topology *topology, const struct cskit_finding *finding,
		     const char *name)
{
	if (names(finding, name) || text_equal(text_basename(finding->node), name))
		return true;
	vector_foreach_item(device, &topology->devices) {
		if (device_answers_to(device, name) && names(finding, device->id))
			return true;
	}
	return false;
}

void report_waive(struct cskit_report *report, const struct waiver *waiver)
{
	size_t kept = 0;

	vector_foreach_item(finding, &report->findings) {
		if (finding->rule == waiver->rule &&
		    (!waiver->node || concerns(report->topology, finding, waiver->node)))
			report->ignored++;
		else
			report->findings.items[kept++] = finding;
	}
	report->findings.count = kept;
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
