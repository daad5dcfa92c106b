#include "capture/sysfs/refusal.h"

#include "common/text.h"

static const struct refusal {
	const char *attribute;
	int code;
	const char *meaning, *fix;
} refusals[] = {
	{ "enable_source", -EBUSY, "a device on its path is in use, or does not answer",
	  "stop any 'perf record -e cs_etm', any reader of the sink in /dev and any external "
	  "debugger; failing that, check the clocks and power of the path" },
	{ "enable_source", -ENOMEM, "there is no room for the sink's buffer",
	  "give a smaller --buffer-size, or boot with a larger cma=" },
	{ "enable_source", -ENXIO, "its CPU has gone offline",
	  "bring it online, or leave it out with --cpu" },
	{ "enable_source", -ETIME, "it stayed idle when it was started",
	  "check its power domain, and that firmware allows tracing" },
	{ "enable_source", -EINVAL, "the kernel found no usable path, or no free trace ID",
	  "run 'cskit dtcheck', and look at the end of dmesg" },
	{ "enable_source", -ENODEV, "the kernel found no path to the sink",
	  "run 'cskit dtcheck', and look at the end of dmesg" },
	{ "buffer_size", -EINVAL, "the size is not a whole number of pages",
	  "give a multiple of 64K" },
};

int explain_refusal(const struct setting *step, int code, struct cskit_error *error)
{
	const char *name = step->device->probed->name;

	array_foreach(refusal, refusals) {
		if (refusal->code == code && text_equal(refusal->attribute, step->attribute))
			return error_set(error, code, refusal->fix, "%s refused %s=%s (%s): %s",
					 name, step->attribute, step->value, strerror(-code),
					 refusal->meaning);
	}
	return error_set(error, code, "look at the end of dmesg", "%s refused %s=%s: %s", name,
			 step->attribute, step->value, strerror(-code));
}
