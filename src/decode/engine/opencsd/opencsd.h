/* The parts of the OpenCSD engine. */
#ifndef DECODE_ENGINE_OPENCSD_OPENCSD_H
#define DECODE_ENGINE_OPENCSD_OPENCSD_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/engine/engine.h"

/*
 * A tree for one source. It shows each packet to @on_packet, which may be NULL, before it @decodes.
 * Fails with -ENOTSUP if OpenCSD refuses the source's settings.
 */
dcd_tree_handle_t opencsd_tree_new(const struct trace_source *source, bool decodes,
				   FnDefPktDataMon on_packet, void *context,
				   struct cskit_error *error);
/* Accepts NULL. */
void opencsd_tree_free(dcd_tree_handle_t tree);

/* Set the first field. */
struct opencsd_translator {
	struct collector *collector;
	bool overflow_reported;
};

void opencsd_translate(struct opencsd_translator *translator,
		       const ocsd_generic_trace_elem *element);

#endif
