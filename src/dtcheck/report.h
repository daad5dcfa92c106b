#ifndef DTCHECK_REPORT_H
#define DTCHECK_REPORT_H

#include "common/name_list.h"
#include "dtcheck/doctor/reach.h"
#include "dtcheck/doctor/spe.h"
#include "dtcheck/rule.h"
#include "topology/tree/location.h"

struct cskit_finding {
	const struct rule *rule;
	enum cskit_severity severity;
	size_t sequence;
	const char *node;
	struct string_list related;
	VECTOR(const struct cskit_device *) devices; /* those at fault: a ring has several */
	struct name_list alike;			     /* further devices with the same fault */
	struct dt_location location;
	const char *message, *fix;
};

struct cskit_report {
	struct arena arena;
	const struct cskit_topology *topology;
	VECTOR(struct cskit_finding *) findings;
	size_t ignored;

	/* doctor's */
	bool by_doctor;
	struct string_list unseen; /* what it could not check, and why */
	struct reach_table reach;
	struct spe_diagnosis spe; /* has no cause without the files of a board that has run */
};

DEFINE_CLEANUP(cskit_report);

/* A finding that the user has accepted. */
struct waiver {
	const struct rule *rule;
	const char *node; /* a path, or any name of a device; NULL for every node */
};

/* Drops the findings of that rule that name that node, as the one at fault or a related one. */
void report_waive(struct cskit_report *report, const struct waiver *waiver);
/* Applies the waivers of a board file. With @report NULL, it only checks that each names a rule. */
int report_waive_listed(struct cskit_report *report, const struct cskit_topology *file,
			struct cskit_error *error);
size_t report_count(const struct cskit_report *report, enum cskit_severity severity);

#endif
