#include "capture/advice.h"

#include <inttypes.h>

#include "capture/machine.h"
#include "common/text.h"
#include "topology/paths.h"

/* Nothing says how much was overwritten, so the size is a generous step. */
#define GROWTH 16
#define LARGEST_SIZE ((uint64_t)1024 * MIB)

#define ADD(advice, ...) text_append((advice)->text, sizeof((advice)->text), __VA_ARGS__)

/* 0 if none has wrapped. */
static uint64_t largest_wrapped_segment(const struct recorded_buffer *buffer)
{
	uint64_t largest = 0, end = buffer->data.size;

	for (size_t i = buffer->segments.count; i--; end = buffer->segments.items[i].offset) {
		if (buffer->segments.items[i].start == SEGMENT_WRAPPED)
			largest = MAX(largest, end - buffer->segments.items[i].offset);
	}
	return largest;
}

/* Most ETRs need their buffer in one piece, which comes from the contiguous pool. */
static void suggest_size(struct advice *advice, uint64_t now)
{
	uint64_t pool = memory_figure("CmaFree"), size = MIB;
	uint64_t room =
		MIN(pool > 2 * now ? pool : memory_figure("MemAvailable") / 4, LARGEST_SIZE);

	while (size < GROWTH * now && 2 * size <= room)
		size *= 2;
	if (size > now)
		ADD(advice, " --buffer-size %" PRIu64 "M,", size / MIB);
}

static void suggest_sink(struct advice *advice, const struct cskit_topology *topology,
			 const struct cskit_device *sink)
{
	AUTO_CLEAR(search) search = { .topology = topology, .view = VIEW_PROBED };
	struct cskit_error ignored;

	search_from(&search, sink, &ignored);
	vector_foreach_item(device, &search.reached) {
		if (device->variant == VARIANT_ETR) {
			ADD(advice, " --sink %s,", device->probed->name);
			return;
		}
	}
}

struct advice advise_on_wrap(const struct cskit_capture *capture, bool has_other_processes)
{
	const struct capture_request *request = &capture->request;
	struct advice advice = { "" };

	vector_foreach(buffer, &capture->recording.buffers) {
		uint64_t size = largest_wrapped_segment(buffer);

		if (!size || request->stop_on.given.count)
			continue;
		ADD(&advice,
		    "%s was too small, and a sink cannot say when it is full. To lose less, try",
		    buffer->sink->probed->name);
		if (buffer->sink->variant == VARIANT_ETR || buffer->sink->kind == KIND_TRBE)
			suggest_size(&advice, MAX(size, request->buffer_size));
		else
			suggest_sink(&advice, capture->topology, buffer->sink);
		if (has_other_processes)
			ADD(&advice, " --backend perf to leave other processes out,");
		ADD(&advice, " --filter FUNCTION to trace less, or %s.",
		    request->drain.text ? "a shorter --drain-every" : "--drain-every 10ms");
		break;
	}
	return advice;
}
