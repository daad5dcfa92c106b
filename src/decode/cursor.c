#include "decode/cursor.h"

#include "decode/engine/engine.h"
#include "decode/frames.h"

struct cskit_cursor {
	struct source_stream stream;
	struct collector collector;
	struct engine *engine;
	uint64_t bytes;
	bool ended;
};

static struct engine *choose_engine(struct collector *collector, struct cskit_error *error)
{
	const struct trace_source *source = collector->source;

	if (source->config.protocol == PROTOCOL_UNKNOWN) {
		error_set(error, -ENOTSUP, NULL,
			  "cannot decode %s: its type, '%s', is not supported", source->name,
			  source->type);
		return NULL;
	}
#if WITH_OPENCSD
	return opencsd_engine_new(collector, error);
#else
	error_set(error, -ENOTSUP, "decode with a cskit that has OpenCSD",
		  "cannot decode %s: this cskit was built with OPENCSD=0", source->name);
	return NULL;
#endif
}

struct cskit_cursor *cskit_cursor_new(const struct cskit_trace *trace, size_t source,
				      struct cskit_error *error)
{
	AUTO(cskit_cursor) cursor = calloc(1, sizeof(*cursor));
	const struct trace_source *chosen;

	if (!cursor)
		return out_of_memory(error);
	if (source >= trace->sources.count) {
		error_set(error, -EINVAL, NULL, "%s has no source %zu", trace->path, source);
		return NULL;
	}
	chosen = trace->sources.items[source];
	cursor->stream = (struct source_stream){ .buffer = chosen->buffer,
						 .trace_id = chosen->config.trace_id };
	cursor->collector =
		(struct collector){ .trace = trace, .source = chosen, .code = chosen->code };
	cursor->engine = choose_engine(&cursor->collector, error);
	return cursor->engine ? TAKE(cursor) : NULL;
}

void cskit_cursor_free(struct cskit_cursor *cursor)
{
	if (!cursor)
		return;
	if (cursor->engine)
		cursor->engine->kind->free(cursor->engine);
	collector_clear(&cursor->collector);
	free(cursor);
}

static void decode_piece(struct cskit_cursor *cursor)
{
	struct engine *engine = cursor->engine;
	struct stream_piece piece;

	cursor->ended = !stream_next(&cursor->stream, &piece);
	if (cursor->ended || piece.follows_barrier)
		engine->kind->end_segment(engine);
	if (piece.follows_barrier)
		collector_add_gap(&cursor->collector, CSKIT_GAP_WRAP, 0, 0);
	engine->kind->decode(engine, piece.data, piece.size);
	cursor->bytes += piece.size;
}

int cskit_cursor_next(struct cskit_cursor *cursor, const struct cskit_event **events,
		      struct cskit_error *error)
{
	struct collector *collector = &cursor->collector;

	collector->count = 0;
	while (!collector->count && !cursor->ended)
		decode_piece(cursor);
	if (collector->out_of_memory || collector->count > INT32_MAX)
		return error_no_memory(error);
	*events = collector->events;
	return (int)collector->count;
}

const char *cursor_engine_name(const struct cskit_cursor *cursor)
{
	return cursor->engine->kind->name;
}

uint64_t cursor_bytes(const struct cskit_cursor *cursor)
{
	return cursor->bytes;
}
