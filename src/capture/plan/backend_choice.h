/* --backend auto */
#ifndef CAPTURE_PLAN_BACKEND_CHOICE_H
#define CAPTURE_PLAN_BACKEND_CHOICE_H

#include "capture/plan/route.h"

/* Why sysfs cannot do this job and perf can, or NULL. */
const char *why_only_perf(const struct cskit_topology *topology,
			  const struct capture_request *request, bool in_pid_namespace);

#endif
