/* A capture as a list of writes to sysfs, worked out from the request and the graph alone. */
#ifndef CAPTURE_PLAN_H
#define CAPTURE_PLAN_H

#include "capture/route.h"

/* A value for one of a device's files. */
struct setting {
	const struct cskit_device *device;
	const char *attribute;
	char value[40];
	bool optional; /* some hardware refuses it, and traces well enough without */
};

struct setting_list {
	struct setting *items;
	size_t count, capacity;
};

struct plan {
	struct arena arena;
	struct routing routing;
	/* To read beforehand, and to write back in this order after the tracers' reset. */
	struct setting_list saved;
	struct setting_list steps; /* the last of them enable the tracers */
};

int plan_make(struct plan *plan, const struct cskit_topology *topology,
	      const struct capture_request *request, struct cskit_error *error);
void plan_clear(struct plan *plan);

#endif
