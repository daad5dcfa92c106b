/*
 * One fixed sequence, which is not the plan reversed: old values alone would leave a tracer dead,
 * and disabling a source while its sink's file is open leaves the sink running until reboot.
 */
#include "capture/sysfs/attribute.h"
#include "capture/sysfs/session.h"
#include "common/text.h"

struct teardown {
	struct session *session;
	struct recording *recording; /* may be NULL */
	struct cskit_error *first_error;
	bool failed;
};

static void note_failure(struct teardown *teardown, const struct cskit_error *error)
{
	if (!teardown->failed)
		*teardown->first_error = *error;
	teardown->failed = true;
}

static void keep_contents(struct teardown *teardown, const struct sink_file *file)
{
	struct recorded_buffer buffer = { .sink = file->sink };
	struct recording *recording = teardown->recording;
	struct cskit_error error;

	if (sink_file_read(file, &buffer.data, &error) < 0) {
		note_failure(teardown, &error);
	} else if (!vector_push(&recording->arena, &recording->buffers, buffer)) {
		bytes_clear(&buffer.data);
		error_no_memory(&error);
		note_failure(teardown, &error);
	}
}

/* Opens them all before reading any, so that they end together. False if one is held open. */
static bool read_sinks(struct teardown *teardown, bool those_that_freeze)
{
	bool all_free = true;

	if (!teardown->recording)
		return true;
	vector_foreach(file, &teardown->session->sinks) {
		struct cskit_error error;

		if (sink_freezes_on_open(file->sink) != those_that_freeze ||
		    sink_file_open(file, &error) == 0)
			continue;
		if (error.code == -EBUSY && those_that_freeze) {
			all_free = false;
			error_set(
				&error, -EBUSY,
				"end that program, then write 0 to each enable_source",
				"another program has %s open; tracing is still on, since stopping "
				"it now would leave the sink stuck",
				file->node.path);
		}
		note_failure(teardown, &error);
	}
	vector_foreach(file, &teardown->session->sinks) {
		if (file->fd >= 0)
			keep_contents(teardown, file);
		sink_file_close(file);
	}
	return all_free;
}

static void put(struct teardown *teardown, const struct cskit_device *device, const char *attribute,
		const char *value)
{
	int ret = attribute_write(device, attribute, value);
	struct cskit_error error;

	if (ret < 0) {
		error_system(&error, ret, "cannot put %s of %s back to %s", attribute,
			     device->probed->name, value);
		note_failure(teardown, &error);
	}
}

static void put_back(struct teardown *teardown, const struct setting *saved)
{
	char now[sizeof(saved->value)];

	/* Some hardware refuses any sync period. "mode" does not read back all that it sets. */
	attribute_read(saved->device, saved->attribute, now, sizeof(now));
	if (!text_equal(now, saved->value) || text_equal(saved->attribute, "mode"))
		put(teardown, saved->device, saved->attribute, saved->value);
}

int session_stop(struct session *session, struct recording *recording, struct cskit_error *error)
{
	struct teardown teardown = { session, recording, error, false };
	const struct routing *routing = &session->plan->routing;

	if (!read_sinks(&teardown, true))
		return error->code;
	vector_foreach(route, &routing->routes)
		put(&teardown, route->tracer, "enable_source", "0");
	read_sinks(&teardown, false);

	/* Closing a running sink restarted it, so it holds a little more. */
	vector_foreach(file, &session->sinks) {
		if (session->enabled_a_source)
			sink_file_discard(file);
	}
	vector_foreach(route, &routing->routes)
		put(&teardown, route->tracer, "reset", "1");
	vector_foreach(saved, &session->saved)
		put_back(&teardown, saved);
	cleanup_close(&session->idle_fd);
	return teardown.failed ? error->code : 0;
}
