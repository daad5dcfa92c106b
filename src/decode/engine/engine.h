/* An engine turns one source's bytes into events, which it hands to a collector. */
#ifndef DECODE_ENGINE_ENGINE_H
#define DECODE_ENGINE_ENGINE_H

#include "decode/collector.h"

/* The first member of each engine's own state. */
struct engine {
	const struct engine_kind *kind;
};

struct engine_kind {
	const char *name;
	/* @data continues what came before. Bad bytes become gaps, so this cannot fail. */
	void (*decode)(struct engine *engine, const uint8_t *data, size_t size);
	/* Delivers what is pending. Any further bytes are unrelated to the earlier ones. */
	void (*end_segment)(struct engine *engine);
	void (*free)(struct engine *engine);
};

struct engine *opencsd_engine_new(struct collector *collector, struct cskit_error *error);

#endif
