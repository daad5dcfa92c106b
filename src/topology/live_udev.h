/* The libudev half of live.c. These return 0 or a negative errno. */
#ifndef TOPOLOGY_LIVE_UDEV_H
#define TOPOLOGY_LIVE_UDEV_H

#include "topology/live.h"

#if WITH_UDEV

int live_udev_list_devices(struct arena *arena, struct string_list *folders);
int live_udev_find_misc_device(const char *name, struct device_node *node);

#else

#define live_udev_list_devices(arena, folders) (-ENOSYS)
#define live_udev_find_misc_device(name, node) (-ENOSYS)

#endif

#endif
