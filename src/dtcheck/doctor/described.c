/* Devices that the kernel never hears of. */
#include "dtcheck/doctor/casualties.h"
#include "dtcheck/traits.h"

static size_t count_tracers(const struct checker *checker, bool enabled)
{
	size_t count = 0;

	vector_foreach_item(device, &checker->topology->devices)
		count += device_is_tracer(device) && device_is_enabled(device) == enabled &&
			 (!device->described || is_subject_to_rules(checker->topology, device));
	return count;
}

static void check_described(struct checker *checker)
{
	const struct cskit_topology *topology = checker->topology;

	if (count_tracers(checker, true) || count_tracers(checker, false))
		return;
	if (topology->tree) {
		report_board(checker,
			     "The device tree that this machine booted with describes no %s, so no "
			     "kernel option or module will help.",
			     topology->devices.count ? "CPU tracer" : "CoreSight");
		return;
	}
	report_board(checker, "This machine has no device tree, and its firmware describes no %s.",
		     topology->devices.count ? "CPU tracer" : "CoreSight");
	suggest(checker,
		"on an Arm server, look for a firmware setting or update that enables "
		"CoreSight; with no board, 'make lab' in cskit's source boots a virtual one");
}

/* Other rules speak of a disabled tracer among enabled ones, and of a disabled node that is fed. */
static bool is_quietly_disabled(const struct cskit_device *device, bool any_tracer_enabled)
{
	if (device_is_enabled(device) || (device_is_tracer(device) && any_tracer_enabled))
		return false;
	vector_foreach_item(link, &device->inputs) {
		if (device_is_enabled(link->from))
			return false;
	}
	return true;
}

static void check_disabled(struct checker *checker)
{
	bool any_tracer_enabled = count_tracers(checker, true);
	bool all_tracers_disabled = !any_tracer_enabled && count_tracers(checker, false);
	const struct cskit_device *first = NULL;
	struct name_list names = { 0 };

	vector_foreach_item(device, &checker->topology->devices) {
		if (!is_quietly_disabled(device, any_tracer_enabled))
			continue;
		name_list_add(&names, device_node_name(device));
		if (!first || (device_is_tracer(device) && !device_is_tracer(first)))
			first = device;
	}
	if (!first)
		return;
	report_node(checker, first->described->node, "The device tree disables %s.%s",
		    name_list_join(&names).text,
		    all_tracers_disabled ? " That includes every CPU's tracer." : "");
	if (first->described->disabled_by != first->described->node)
		add_sentence(checker, "The status is that of their ancestor %s.",
			     first->described->disabled_by->name);
	if (!all_tracers_disabled)
		soften(checker, NOTE);
	vector_foreach_item(device, &checker->topology->devices) {
		if (is_quietly_disabled(device, any_tracer_enabled))
			relate(checker, device->id);
	}
}

static bool by_bus(const struct checker *checker, const struct cskit_device *a,
		   const struct cskit_device *b)
{
	return absence_of(checker, a)->bus == absence_of(checker, b)->bus;
}

static void report_unpopulated(struct checker *checker, const struct casualties *casualties)
{
	const struct dt_node *bus = casualties->absence->bus;
	const char *compatible = dt_string(bus->compatible, 0);

	report(checker, casualties->first,
	       "Linux has made no device for %s. Only the driver of their ancestor %s (\"%s\") would, "
	       "and at a guess that has not probed.",
	       casualties->names.text, bus->name, compatible ? compatible : "");
	relate(checker, dt_path(&checker->report->arena, bus));
}

static void check_populated(struct checker *checker)
{
	report_casualties(checker, ABSENT_BUS_UNPOPULATED, by_bus, report_unpopulated);
}

/* A message is about one node. */
static bool by_message(const struct checker *checker, const struct cskit_device *a,
		       const struct cskit_device *b)
{
	return absence_of(checker, a)->message == absence_of(checker, b)->message;
}

static void report_no_device(struct checker *checker, const struct casualties *casualties)
{
	const char *message = casualties->absence->message;

	report(checker, casualties->first, "Linux has made no device for %s.",
	       casualties->names.text);
	if (message)
		add_sentence(checker, "It logged \"%s\".", message);
	if (message && strstr(message, "(-16)")) {
		add_sentence(checker, "Something else has claimed those addresses.");
		suggest(checker, "look for the address in /proc/iomem, and correct the \"reg\" of "
				 "whichever is wrong");
	} else if (kernel_is_before(checker, LINUX(6, 1))) {
		add_sentence(checker,
			     "This kernel adds a device only once it has read its ID, so at a "
			     "guess the block has no clock or power, or firmware hides it.");
		suggest(checker, "check its clock and power domain, and that firmware allows debug "
				 "access");
	}
}

static void check_created(struct checker *checker)
{
	report_casualties(checker, ABSENT_NO_DEVICE, by_message, report_no_device);
}

static const struct rule rules[] = {
	{ .name = "not-described",
	  .severity = ERROR,
	  .summary = "The firmware describes no CPU tracer",
	  .explanation =
		  "Linux does not search for CoreSight: it drives only what the device tree or "
		  "ACPI lists. If you have changed the tree, check that the boot loader really "
		  "loads the new one: 'cskit diff new.dtb' compares it with the running one.",
	  .fix = "add the SoC's CoreSight nodes to the tree, and check with 'cskit diff new.dtb' that "
		 "the board boots with it",
	  .check_board = check_described },
	{ .name = "disabled",
	  .severity = ERROR,
	  .summary = "The device tree disables components",
	  .explanation =
		  "Many trees ship with CoreSight disabled, because production firmware can "
		  "block access to it, and the board then hangs at boot. This is only a note "
		  "while some CPU has an enabled tracer.",
	  .fix = "set status = \"okay\" on each node of the path from the tracers to a sink",
	  .check_board = check_disabled },
	{ .name = "parent-not-probed",
	  .severity = ERROR,
	  .summary = "The bus above a component has not made devices of its children",
	  .explanation =
		  "Linux looks into a \"simple-bus\" by itself. The children of any other node "
		  "are left to that node's driver.",
	  .fix = "load or build the ancestor's driver, or add \"simple-bus\" to its compatible",
	  .check_board = check_populated },
	{ .name = "no-device",
	  .severity = ERROR,
	  .summary = "An enabled node has no AMBA or platform device",
	  .explanation = "Linux makes these early in boot, before any driver is involved, and logs "
			 "\"amba_device_add() failed\" if it cannot.",
	  .fix = "check its \"reg\" against /proc/iomem, and look for \"amba\" in the boot log",
	  .check_board = check_created },
};

const struct rule_group described_rules = BOARD_RULE_GROUP("doctor: before any driver", rules);
