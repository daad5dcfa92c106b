/* Where a board keeps what is known of its kernel and its devices. */
#ifndef TOPOLOGY_KERNEL_FILES_H
#define TOPOLOGY_KERNEL_FILES_H

#include "common/files/file_tree.h"

#define SYSFS_DEVICES "/sys/bus/coresight/devices"
#define AMBA_DEVICES "/sys/bus/amba/devices"
#define SYSFS_CPUS "/sys/devices/system/cpu"
#define SYSFS_PMU "/sys/bus/event_source/devices/cs_etm"
#define SYSFS_TREE "/sys/firmware/devicetree/base"
#define DEBUGFS "/sys/kernel/debug"
#define DEFERRED_LIST "devices_deferred"

struct kernel_paths {
	char release[96];  /* empty if it is not known */
	char config[128];  /* a name in /boot */
	char modules[128]; /* a folder */
};

struct kernel_paths kernel_paths_of(const struct file_tree *files);
/* From /proc/config.gz, or else from /boot. Returns 0 or a negative errno. */
int read_kernel_config(const struct file_tree *files, struct bytes *config);

#endif
