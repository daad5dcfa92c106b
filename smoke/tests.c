/* What each kind of test does. */
#include <poll.h>
#include <pthread.h>

#include "capture/sysfs/attribute.h"
#include "common/number.h"
#include "common/text.h"
#include "smoke/artifacts.h"
#include "smoke/cpus.h"
#include "smoke/stm.h"
#include "smoke/verify.h"
#include "topology/triggers.h"

#define MARKERS_ON_A_PATH 4
#define FIRST_WRAP_MARKERS 384
#define MOST_WRAP_MARKERS 48000
#define IDLE_MS 1000

/* For a trigger to cross the chip, and a sink to flush. */
#define SETTLING_MS 5
#define TRIES_THROUGH_PERF 3

struct attempt {
	const struct smoke *smoke;
	const struct smoke_test *test;
	struct test_run run;
	int cpu; /* the first of the run's CPUs */
};

static const struct route *route_of(const struct test_run *run)
{
	return &run->capture->plan.routing.routes.items[0];
}

/*
 * Returns the status of the furthest device that the trigger reaches: the sink, or the tracer's
 * CTI.
 */
static const struct trigger_status *furthest_status(const struct test_run *run)
{
	const struct plan *plan = &run->capture->plan;
	const struct cskit_device *sink = route_of(run)->sink;

	vector_foreach(status, &plan->trigger.statuses) {
		if ((status->device == sink) == plan->trigger.reaches_sinks)
			return status;
	}
	return NULL;
}

/* Marker 0 was sent before the trace was to stop, and this sends marker 1 after that. */
static struct verdict verify_stop(struct test_run *run, int cpu, const char *failure)
{
	test_run_send(run, cpu, 1, 1);
	if (test_run_end(run) < 0)
		return test_run_error_verdict(run);
	return test_run_source(run, cpu)->fresh.count > 1
		       ? verdict_of(DIAGNOSIS_NO_TRIGGER, "%s", failure)
		       : verify_tracer(run, cpu, 1);
}

static struct verdict try_sending(struct test_run *run, int cpu)
{
	const struct trigger_status *status = furthest_status(run);
	struct verdict verdict;
	bool has_arrived;

	test_run_send(run, cpu, 0, 1);
	if (trigger_status_is_set(status))
		return verdict_of(DIAGNOSIS_NO_TRIGGER, "%s has a trigger before any was sent",
				  status->device->probed->name);
	marker_trigger_point();
	poll(NULL, 0, SETTLING_MS);
	has_arrived = trigger_status_is_set(status);
	verdict = verify_stop(run, cpu, "the trace went on after the trigger");
	if (verdict.diagnosis != DIAGNOSIS_CORRECT && verdict.diagnosis != DIAGNOSIS_NO_TRIGGER)
		return verdict;
	if (!test_run_source(run, cpu)->triggers) {
		verdict =
			verdict_of(DIAGNOSIS_NO_TRIGGER, "the tracer did not fire at its address");
		cpu_mask_add(&verdict.suspect_cpus, cpu);
	} else if (!has_arrived) {
		verdict = verdict_of(DIAGNOSIS_NO_TRIGGER, "the tracer fired, and %s saw nothing",
				     status->device->probed->name);
	} else if (status->device->kind == KIND_CTI && verdict.diagnosis == DIAGNOSIS_CORRECT) {
		return verdict_of(DIAGNOSIS_CORRECT, "as far as %s, since the sink has no CTI",
				  status->device->probed->name);
	}
	return verdict;
}

/* A pulse on the channel stands in for the trigger of another CPU. */
static struct verdict try_receiving(struct test_run *run, int cpu)
{
	const struct plan *plan;
	struct trigger_pin pin;
	int ret;

	test_run_restart(run);
	if (test_run_begin(run) < 0)
		return test_run_error_verdict(run);
	plan = &run->capture->plan;
	pin = find_trigger_pin(plan->topology, route_of(run)->tracer, TRIGGER_ETM_EXTIN);
	test_run_send(run, cpu, 0, 1);
	ret = attribute_write(pin.link->from, "channels/chan_pulse",
			      format_count(plan->trigger.channel).text);
	if (ret < 0)
		return verdict_of(DIAGNOSIS_ENABLE_FAILED, "cannot pulse a channel of %s: %s",
				  pin.link->from->probed->name, strerror(-ret));
	poll(NULL, 0, SETTLING_MS);
	return verify_stop(run, cpu, "a pulse on its CTI's channel did not stop the tracer");
}

/* @run must have its sink, and only that one CPU. */
static struct verdict try_trigger(struct test_run *run, int cpu)
{
	const struct trigger *trigger;
	struct verdict sent, received;

	run->options.needs_sysfs = run->options.has_trigger = true;
	if (test_run_begin(run) < 0)
		return test_run_error_verdict(run);
	trigger = &run->capture->plan.trigger;
	if (!trigger_uses_ctis(trigger))
		return verdict_of(DIAGNOSIS_SKIPPED, "%s", trigger->limitation);
	sent = try_sending(run, cpu);
	if (sent.diagnosis != DIAGNOSIS_CORRECT || trigger->method != TRIGGER_STOPS_TRACERS)
		return sent;
	received = try_receiving(run, cpu);
	return received.diagnosis == DIAGNOSIS_CORRECT ? sent : received;
}

static struct verdict skip_forbidden_cpu(int cpu)
{
	return verdict_of(DIAGNOSIS_SKIPPED, "this process may not run on CPU %d", cpu);
}

/* Every CPU sends, so that a tracer that follows the wrong one shows which. */
static struct verdict try_path_once(struct attempt *attempt)
{
	struct test_run *run = &attempt->run;

	test_run_restart(run);
	if (test_run_begin(run) < 0)
		return test_run_error_verdict(run);
	vector_foreach_item(cpu, &attempt->smoke->topology->cpus) {
		if (cpu->number != NO_CPU &&
		    !test_run_send(run, cpu->number, 0, MARKERS_ON_A_PATH) &&
		    cpu->number == attempt->cpu)
			return skip_forbidden_cpu(cpu->number);
	}
	return test_run_end(run) < 0 ? test_run_error_verdict(run)
				     : verify_tracer(run, attempt->cpu, MARKERS_ON_A_PATH);
}

static bool sink_has_been_used(const struct attempt *attempt)
{
	vector_foreach_item(test, &attempt->smoke->tests) {
		if (test->sink == attempt->test->sink && test->most_bytes)
			return true;
	}
	return false;
}

/*
 * A sink that always returns its first trace passes once, so the first path into it is run twice.
 */
static struct verdict try_path(struct attempt *attempt)
{
	struct verdict verdict = try_path_once(attempt);

	return verdict.diagnosis != DIAGNOSIS_CORRECT || sink_has_been_used(attempt)
		       ? verdict
		       : try_path_once(attempt);
}

struct sender {
	const struct test_run *run;
	pthread_rwlock_t *gate;
	pthread_t thread;
	int cpu;
};

static void *send_with_the_others(void *context)
{
	const struct sender *sender = context;

	move_to_cpu(sender->cpu);
	pthread_rwlock_rdlock(sender->gate);
	pthread_rwlock_unlock(sender->gate);
	test_run_send(sender->run, sender->cpu, 0, MARKERS_ON_A_PATH);
	return NULL;
}

/*
 * This thread sends for the first CPU, and never sleeps, so it is the last to leave the sink. Two
 * threads that left at once could lose the trace (see capture/perf/shared_sink.h).
 */
static struct verdict try_together_once(struct attempt *attempt)
{
	struct test_run *run = &attempt->run;
	size_t others = cpu_mask_count(&run->cpus) - 1, count = 0;
	struct sender *senders = arena_alloc(&run->arena, others + 1, sizeof(*senders));
	pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

	if (!others)
		return verdict_of(DIAGNOSIS_SKIPPED, "only one path into this sink works");
	if (test_run_begin(run) < 0)
		return test_run_error_verdict(run);
	pthread_rwlock_wrlock(&gate);
	for (int cpu = 0; senders && cpu < MAX_CPUS; cpu++) {
		senders[count] = (struct sender){ .run = run, .gate = &gate, .cpu = cpu };
		if (cpu != attempt->cpu && cpu_mask_has(&run->cpus, cpu) &&
		    pthread_create(&senders[count].thread, NULL, send_with_the_others,
				   &senders[count]) == 0)
			count++;
	}
	move_to_cpu(attempt->cpu);
	pthread_rwlock_unlock(&gate);
	test_run_send(run, attempt->cpu, 0, MARKERS_ON_A_PATH);
	for (size_t i = 0; i < count; i++) {
		while (pthread_tryjoin_np(senders[i].thread, NULL) == EBUSY)
			continue;
	}
	if (count < others)
		return verdict_of(DIAGNOSIS_NOT_RUN, "cannot start a thread for each CPU");
	return test_run_end(run) < 0 ? test_run_error_verdict(run)
				     : verify_all_tracers(run, MARKERS_ON_A_PATH);
}

/*
 * Through perf, a thread that joins the sink just as another leaves it finds it stopped (see
 * is_duplicate() in capture/perf/backend.c). That race is the kernel's, so a failure must repeat.
 */
static struct verdict try_together(struct attempt *attempt)
{
	struct test_run *run = &attempt->run;

	for (int tries = 1;; tries++) {
		struct verdict verdict = try_together_once(attempt);

		if (verdict.diagnosis <= DIAGNOSIS_SKIPPED || !run->files.files.count ||
		    !run->capture->plan.routing.through_perf || tries == TRIES_THROUGH_PERF)
			return verdict;
		test_run_restart(run);
	}
}

/* The size of a buffer on the chip is not known without touching its registers. */
static struct verdict try_wrap(struct attempt *attempt)
{
	struct test_run *run = &attempt->run;

	run->cpus = (struct cpu_mask){ 0 };
	cpu_mask_add(&run->cpus, attempt->cpu);
	run->options.wants_small_buffer = true;
	for (unsigned int count = FIRST_WRAP_MARKERS; count <= MOST_WRAP_MARKERS; count *= 5) {
		struct verdict unwrapped;

		test_run_restart(run);
		if (test_run_begin(run) < 0)
			return test_run_error_verdict(run);
		test_run_send(run, attempt->cpu, 0, count);
		if (test_run_end(run) < 0)
			return test_run_error_verdict(run);
		if (run->wrapped)
			return verify_wrap(run, attempt->cpu, count);
		unwrapped = verify_tracer(run, attempt->cpu, count);
		if (unwrapped.diagnosis != DIAGNOSIS_CORRECT)
			return unwrapped;
	}
	return verdict_of(DIAGNOSIS_SKIPPED, "the sink is too large to fill");
}

/* A wrap takes the ETR through each of the buffer's pages, and back to the first. */
static struct verdict try_buffer_mode(struct attempt *attempt)
{
	attempt->run.options.needs_sysfs = true;
	attempt->run.options.buffer_mode = attempt->test->buffer_mode;
	return try_wrap(attempt);
}

static struct verdict try_trigger_path(struct attempt *attempt)
{
	return try_trigger(&attempt->run, attempt->cpu);
}

static struct verdict try_stm_path(struct attempt *attempt)
{
	struct verdict verdict = try_stm(attempt->smoke, attempt->test, &attempt->run.files);

	attempt->run.bytes = verdict.bytes;
	return verdict;
}

static struct verdict try_timestamps(struct attempt *attempt)
{
	struct test_run *run = &attempt->run;

	run->options.timestamps = true;
	if (test_run_begin(run) < 0)
		return test_run_error_verdict(run);
	for (unsigned int round = 0; round < 2; round++) {
		for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
			if (cpu_mask_has(&run->cpus, cpu))
				test_run_send(run, cpu, round, 1);
		}
	}
	return test_run_end(run) < 0 ? test_run_error_verdict(run) : verify_timestamps(run);
}

/* Marker 0 was sent before the @disruption, and this sends marker 1 after it. */
static struct verdict verify_survival(struct attempt *attempt, const char *disruption)
{
	struct test_run *run = &attempt->run;
	struct verdict verdict;

	test_run_send(run, attempt->cpu, 1, 1);
	if (test_run_end(run) < 0)
		return test_run_error_verdict(run);
	verdict = verify_tracer(run, attempt->cpu, 2);
	if (verdict.diagnosis == DIAGNOSIS_LOSS || verdict.diagnosis == DIAGNOSIS_NO_DATA) {
		verdict = verdict_of(DIAGNOSIS_LOSS, "the tracer stopped when its CPU %s",
				     disruption);
		cpu_mask_add(&verdict.suspect_cpus, attempt->cpu);
	}
	return verdict;
}

static struct verdict try_idle(struct attempt *attempt)
{
	struct verdict verdict;
	int64_t before;

	attempt->run.options.allows_idle = true;
	if (test_run_begin(&attempt->run) < 0)
		return test_run_error_verdict(&attempt->run);
	test_run_send(&attempt->run, attempt->cpu, 0, 1);
	before = cpu_deep_idle_count(attempt->cpu);
	leave_cpu(attempt->cpu);
	poll(NULL, 0, IDLE_MS);
	verdict = verify_survival(attempt, "was idle");
	if (verdict.diagnosis != DIAGNOSIS_CORRECT)
		return verdict;
	if (before < 0)
		return verdict_of(DIAGNOSIS_CORRECT, "this CPU has no idle state deeper than WFI");
	return cpu_deep_idle_count(attempt->cpu) > before
		       ? verdict
		       : verdict_of(DIAGNOSIS_SKIPPED,
				    "the CPU did not enter a deep idle state within a second");
}

static struct verdict try_hotplug(struct attempt *attempt)
{
	int ret;

	if (test_run_begin(&attempt->run) < 0)
		return test_run_error_verdict(&attempt->run);
	test_run_send(&attempt->run, attempt->cpu, 0, 1);
	leave_cpu(attempt->cpu);
	ret = cpu_set_online(attempt->cpu, false);
	if (ret < 0)
		return verdict_of(DIAGNOSIS_SKIPPED, "CPU %d cannot be taken offline: %s",
				  attempt->cpu, strerror(-ret));
	ret = cpu_set_online(attempt->cpu, true);
	if (ret < 0)
		return verdict_of(DIAGNOSIS_MISSING, "CPU %d did not come back online: %s",
				  attempt->cpu, strerror(-ret));
	/*
	 * Linux 7.3 disables the tracer in coresight_dying_cpu(). That passes if it can be
	 * restarted.
	 */
	if (capture_follow_hotplug(attempt->run.capture) &&
	    capture_drain(attempt->run.capture, &attempt->run.error) < 0)
		return test_run_error_verdict(&attempt->run);
	return verify_survival(attempt, "went offline and came back");
}

/* The later tests use only paths that work, so that one fault fails no more tests than it must. */
static bool choose_paths(struct attempt *attempt)
{
	const struct smoke_test *test = attempt->test;
	struct test_run *run = &attempt->run;

	vector_foreach_item(path, &attempt->smoke->tests) {
		if (path->kind != TEST_PATH || (path != test && !test_has_passed(path)) ||
		    (test->cpu && path->cpu != test->cpu) ||
		    (test->sink && !is_same_sink_group(path->sink, test->sink)))
			continue;
		if (!run->sink) {
			run->sink = path->sink;
			attempt->cpu = path->cpu->number;
		}
		cpu_mask_add(&run->cpus, path->cpu->number);
	}
	return run->sink;
}

/* The paths use one of the buffer's modes, so their failure does not rule out the others. */
static bool choose_failed_path(struct attempt *attempt)
{
	vector_foreach_item(path, &attempt->smoke->tests) {
		if (attempt->test->kind != TEST_BUFFER || path->kind != TEST_PATH ||
		    path->sink != attempt->test->sink || !path->runs ||
		    cpu_mask_count(&path->verdict.suspect_cpus) ||
		    (path->verdict.diagnosis != DIAGNOSIS_NO_DATA &&
		     path->verdict.diagnosis != DIAGNOSIS_CORRUPT))
			continue;
		attempt->run.sink = path->sink;
		attempt->cpu = path->cpu->number;
		return true;
	}
	return false;
}

struct verdict try_test(const struct smoke *smoke, const struct smoke_test *test)
{
	static struct verdict (*const kinds[])(struct attempt *) = {
		[TEST_PATH] = try_path,		 [TEST_TOGETHER] = try_together,
		[TEST_WRAP] = try_wrap,		 [TEST_TIMESTAMPS] = try_timestamps,
		[TEST_IDLE] = try_idle,		 [TEST_HOTPLUG] = try_hotplug,
		[TEST_BUFFER] = try_buffer_mode, [TEST_TRIGGER] = try_trigger_path,
		[TEST_STM] = try_stm_path,
	};
	struct attempt attempt = { .smoke = smoke, .test = test, .run.smoke = smoke };
	struct cskit_error error;
	struct verdict verdict;

	if (test->kind != TEST_STM && !choose_paths(&attempt) && !choose_failed_path(&attempt))
		return verdict_of(DIAGNOSIS_SKIPPED, "no path %s works",
				  test->cpu ? "of this CPU" : "into this sink");
	verdict = kinds[test->kind](&attempt);
	verdict.bytes = attempt.run.bytes;
	if (verdict.diagnosis > DIAGNOSIS_SKIPPED && smoke->options.artifacts && !test->failures &&
	    attempt.run.files.files.count &&
	    artifacts_keep(smoke, test->name, &attempt.run.files, &error) < 0)
		text_append(verdict.reason, sizeof(verdict.reason), "; --artifacts: %s",
			    error.cause);
	test_run_clear(&attempt.run);
	return verdict;
}
