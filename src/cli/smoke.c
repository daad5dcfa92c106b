#include <strings.h>
#include <termios.h>

#include "cli/messages.h"
#include "cli/signals.h"
#include "common/number.h"
#include "smoke/format/format.h"

struct smoke_arguments {
	struct smoke_options options;
	const char *junit;
};

struct printer {
	struct smoke_listener listener;
	const struct smoke *smoke;
	const struct smoke_format *running; /* for a document, text on standard error */
	FILE *out, *junit;
	size_t count;
};

/* The next test may hang the board, so what has been said must have left a serial port. */
static void send_off(FILE *out)
{
	fflush(out);
	tcdrain(fileno(out));
}

/* Written anew for each test, so that a hang leaves the rest as failures. A pipe gets the last. */
static void write_junit(const struct printer *printer, bool is_last)
{
	struct cskit_error unused;

	if (!printer->junit || (ftruncate(fileno(printer->junit), 0) < 0 && !is_last))
		return;
	fseek(printer->junit, 0, SEEK_SET);
	smoke_as_junit.finish(printer->smoke, printer->junit, &unused);
	fflush(printer->junit);
	fdatasync(fileno(printer->junit));
}

static void announce(struct smoke_listener *listener, const struct smoke_test *test)
{
	const struct printer *printer = (struct printer *)listener;

	write_junit(printer, false);
	printer->running->announce(test, printer->out);
	send_off(printer->out);
}

static void conclude(struct smoke_listener *listener, const struct smoke_test *test)
{
	struct printer *printer = (struct printer *)listener;

	printer->running->conclude(test, ++printer->count, printer->out);
	send_off(printer->out);
}

static const struct smoke_format *format_of(const struct cli_call *call)
{
	return cli_wants(call, "tap")	  ? &smoke_as_tap
	       : cli_wants(call, "lava")  ? &smoke_as_lava
	       : cli_wants(call, "junit") ? &smoke_as_junit
	       : cli_wants(call, "json")  ? &smoke_as_json
					  : &smoke_as_text;
}

static int run_and_print(const struct cli_call *call, struct smoke *smoke,
			 struct cskit_error *error)
{
	const char *junit = ((const struct smoke_arguments *)call->arguments)->junit;
	const struct smoke_format *format = format_of(call);
	struct printer printer = { { announce, conclude },
				   smoke,
				   format->begin ? format : &smoke_as_text,
				   .out = format->begin ? stdout : stderr };
	AUTO_CLEAR(held_signals) signals = { 0 };
	int ret, closed;

	if (signals_hold(&signals, false, error) < 0)
		return error->code;
	if (junit && !(printer.junit = fopen(junit, "we")))
		return error_system(error, -errno, "cannot write %s", junit);
	printer.running->begin(smoke, printer.out);
	send_off(printer.out);
	ret = smoke_run(smoke, signals.sources.interrupt_fd, &printer.listener, error);
	if (ret == 0 && printer.running != format)
		ret = printer.running->finish(smoke, printer.out, error);
	ret = ret < 0 ? ret : format->finish(smoke, stdout, error);
	write_junit(&printer, true);
	closed = junit ? file_finish(printer.junit) : 0;
	return ret == 0 && closed < 0 ? error_system(error, closed, "cannot write %s", junit) : ret;
}

static enum exit_status run(const struct cli_call *call)
{
	const struct smoke_arguments *arguments = call->arguments;
	AUTO_CLEAR(smoke) smoke = { 0 };
	struct smoke_totals totals;
	struct cskit_error error;

	if (smoke_plan(&smoke, &arguments->options, &error) < 0 ||
	    run_and_print(call, &smoke, &error) < 0)
		return failure(&error);
	totals = smoke_totals(&smoke);
	if (totals.failed)
		return STATUS_NEGATIVE;
	vector_foreach_item(test, &smoke.tests) {
		if (test->kind == TEST_PATH && test_has_passed(test))
			return STATUS_OK;
	}
	return STATUS_SKIPPED;
}

static const char *store_repeats(const char *text, void *field)
{
	uint64_t count;

	if (!parse_number(text, &count) || !count || count > MAX_REPEATS)
		return "a number from 1 to 1000";
	*(unsigned int *)field = (unsigned int)count;
	return NULL;
}

static const char *store_backend(const char *text, void *field)
{
	*(bool *)field = strcasecmp(text, "perf") == 0;
	return *(bool *)field || strcasecmp(text, "sysfs") == 0 ? NULL : "sysfs or perf";
}

#define FIELD(name) offsetof(struct smoke_arguments, name)

static const struct option_row options[] = {
	{ "idle", 0, NULL, store_true, FIELD(options.idle),
	  "also test that each tracer survives deep idle" },
	{ "hotplug", 0, NULL, store_true, FIELD(options.hotplug),
	  "also take each CPU offline and back while it is traced" },
	{ "repeat", 0, "N", store_repeats, FIELD(options.repeat),
	  "run each test this many times, to find flaky paths" },
	{ "skip", 0, "DEVICE", append_word, FIELD(options.skipped),
	  "leave out every path through this device; may be repeated" },
	{ "expect", 0, "FILE", store_string, FIELD(options.expect),
	  "fail on any departure from this board file, and apply its waivers" },
	{ "require", 0, NULL, store_true, FIELD(options.require),
	  "fail, and do not skip, where a CPU cannot be traced" },
	{ "backend", 0, "NAME", store_backend, FIELD(options.through_perf),
	  "sysfs (the default, except for a TRBE) or perf" },
	{ "timeout", 0, "TIME", store_milliseconds, FIELD(options.timeout_ms),
	  "the limit for one run of one test; the default is 30s" },
	{ "junit", 0, "FILE", store_string, FIELD(junit), "also write JUnit XML to this file" },
	{ "artifacts", 0, "DIR", store_string, FIELD(options.artifacts),
	  "keep a dump of the board, and each failing capture, in this folder" },
};

const struct cli_command smoke_command = {
	.name = "smoke",
	.summary = "prove every path from a CPU to a sink, by decoding a known program",
	.usage = "[OPTION...]",
	.description =
		"Runs doctor's checks, then traces a built-in program over each path, with all "
		"tracers at once, through a wrap, and with timestamps. It names the part that "
		"the failing paths share, and leaves the board as it found it. Exits with 1 if a "
		"test fails, and with 77 if there is nothing to test. Needs root.",
	.formats = { "text", "json", "tap", "junit", "lava" },
	CLI_OPTIONS(options, struct smoke_arguments),
	.run = run,
};
