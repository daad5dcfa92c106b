#include "capture/stm/policy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <linux/mount.h>

#include "common/cleanup.h"
#include "common/files/folder.h"
#include "common/text.h"

#define OUR_NAME "cskit"

/*
 * A detached mount ends with its last descriptor, so a kill leaves none behind. The policies belong
 * to the kernel, and outlast the mount. fsmount() needs Linux 5.2.
 */
static int mount_privately(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "configfs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static int open_policies(struct cskit_error *error)
{
	int fd = open(CONFIGFS "/" POLICIES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int root = fd < 0 ? mount_privately() : -1;

	if (root >= 0)
		fd = openat(root, POLICIES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	error_system(error, -errno, "cannot reach the STMs' policies in configfs");
	return error_suggest(error, "mount -t configfs none " CONFIGFS);
}

static bool is_loaded(const char *module)
{
	char path[64];

	text_format(path, sizeof(path), "/sys/module/%s", module);
	return access(path, F_OK) == 0;
}

/*
 * A built-in protocol driver does not show in /sys/module, so assume that the basic one is there.
 */
bool policy_choose_new(struct arena *arena, struct stm_route *stm)
{
	bool only_sys_t = !is_loaded("stm_p_basic") && is_loaded("stm_p_sys_t");

	stm->protocol = only_sys_t ? STM_PROTOCOL_SYS_T : STM_PROTOCOL_BASIC;
	stm->policy = arena_printf(arena, "%s%s." OUR_NAME, stm->device->probed->name,
				   only_sys_t ? ":p_sys-t" : "");
	stm->makes_policy = stm->makes_default = true;
	return stm->policy;
}

/* Returns "" if the attribute cannot be read. */
static const char *read_attribute(int parent, const char *folder, const char *attribute,
				  struct bytes *text)
{
	char path[2 * NAME_MAX];

	bytes_clear(text);
	text_format(path, sizeof(path), "%s/%s", folder, attribute);
	return file_read_regular(parent, path, KIB, text) == 0 ? text_trim(text->data) : "";
}

static unsigned long count_channels(const struct cskit_device *stm)
{
	AUTO_CLEAR(bytes) text = { 0 };
	char folder[PATH_MAX];

	text_format(folder, sizeof(folder), "/sys/class/stm/%s", stm->probed->name);
	return strtoul(read_attribute(AT_FDCWD, folder, "channels", &text), NULL, 10);
}

/* A node that is added to an existing policy takes only the unused channels, if there are any. */
static bool find_free_channels(struct arena *arena, DIR *policy, struct stm_route *stm)
{
	unsigned long first_free = 0, count = count_channels(stm->device);
	AUTO_CLEAR(bytes) text = { 0 };

	folder_foreach(node, policy) {
		const char *last =
			strchr(read_attribute(dirfd(policy), node->d_name, "channels", &text), ' ');

		stm->makes_default &= !text_equal(node->d_name, DEFAULT_NODE);
		if (last)
			first_free = MAX(first_free, strtoul(last, NULL, 10) + 1);
	}
	if (!stm->makes_default || !first_free || first_free >= count)
		return true;
	stm->channels = arena_printf(arena, "%lu %lu", first_free, count - 1);
	return stm->channels;
}

/* Before Linux 4.20 a policy named no protocol, and framed messages as the basic one does. */
static enum stm_protocol protocol_named(const char *name)
{
	for (unsigned int i = 0; stm_protocol_names[i]; i++) {
		if (text_equal(name, stm_protocol_names[i]))
			return i;
	}
	return name[0] ? STM_PROTOCOL_NONE : STM_PROTOCOL_BASIC;
}

static int adopt(struct arena *arena, int policies, const char *name, struct stm_route *stm,
		 struct cskit_error *error)
{
	AUTO_CLOSEDIR DIR *policy = folder_open(policies, name);
	AUTO_CLEAR(bytes) text = { 0 };

	if (!policy)
		return error_system(error, -errno, "cannot read the policy %s", name);
	stm->makes_policy = false;
	stm->policy = arena_strdup(arena, name);
	stm->protocol = protocol_named(read_attribute(policies, name, "protocol", &text));
	return find_free_channels(arena, policy, stm) && stm->policy ? 0 : error_no_memory(error);
}

int policy_adopt(struct arena *arena, struct stm_route *stm, struct cskit_error *error)
{
	AUTO_CLOSE int policies = open_policies(error);
	AUTO_CLEAR(bytes) text = { 0 };
	AUTO_CLOSEDIR DIR *folder = NULL;
	int ret = 0;

	if (policies < 0)
		return policies;
	folder = folder_open(policies, ".");
	if (!folder)
		return error_system(error, -errno, "cannot list the STMs' policies");
	folder_foreach(entry, folder) {
		if (text_equal(read_attribute(policies, entry->d_name, "device", &text),
			       stm->device->probed->name))
			ret = adopt(arena, policies, entry->d_name, stm, error);
	}
	return ret;
}

static int make_folder(int policies, const char *path, struct step_logger logger)
{
	log_step(logger, "making " POLICIES "/%s", path);
	return mkdirat(policies, path, 0755) < 0 ? negative_errno() : 0;
}

static int write_channels(int policies, const struct stm_route *stm, struct step_logger logger)
{
	AUTO_CLOSE int fd = -1;
	char path[2 * NAME_MAX];

	text_format(path, sizeof(path), "%s/" DEFAULT_NODE "/channels", stm->policy);
	log_step(logger, "writing %s to " POLICIES "/%s", stm->channels, path);
	fd = openat(policies, path, O_WRONLY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : file_write_all(fd, stm->channels, strlen(stm->channels));
}

int policy_make(const struct stm_route *stm, struct step_logger logger, struct cskit_error *error)
{
	AUTO_CLOSE int policies = open_policies(error);
	char node[2 * NAME_MAX];
	int ret = 0;

	if (policies < 0)
		return policies;
	text_format(node, sizeof(node), "%s/" DEFAULT_NODE, stm->policy);
	if (stm->makes_policy)
		ret = make_folder(policies, stm->policy, logger);
	/*
	 * stp_policy_make() gives this if it finds no protocol driver (stm/policy.c, Linux 6.12).
	 */
	if (ret == -ENODEV)
		return error_set(
			error, -EPROTONOSUPPORT,
			"modprobe stm_p_basic; Debian 12's kernels lack it, and need CONFIG_STM_PROTO_BASIC",
			"no program can write to %s: the kernel has no STM protocol driver",
			stm->device->probed->name);
	if (ret == 0 && stm->makes_default)
		ret = make_folder(policies, node, logger);
	if (ret == 0 && stm->channels)
		ret = write_channels(policies, stm, logger);
	return ret < 0 ? error_system(error, ret, "cannot set up the policy %s", stm->policy) : 0;
}

static int remove_folder(int policies, const char *path, struct step_logger logger,
			 struct cskit_error *error)
{
	log_step(logger, "removing " POLICIES "/%s", path);
	if (unlinkat(policies, path, AT_REMOVEDIR) == 0 || errno == ENOENT)
		return 0;
	return error_system(error, -errno, "cannot remove " POLICIES "/%s from configfs", path);
}

int policy_remove(const struct stm_route *stm, struct step_logger logger, struct cskit_error *error)
{
	AUTO_CLOSE int policies = -1;
	char node[2 * NAME_MAX];

	if (!stm->makes_default)
		return 0;
	policies = open_policies(error);
	text_format(node, sizeof(node), "%s/" DEFAULT_NODE, stm->policy);
	if (policies < 0 || remove_folder(policies, node, logger, error) < 0)
		return error->code;
	return stm->makes_policy ? remove_folder(policies, stm->policy, logger, error) : 0;
}
