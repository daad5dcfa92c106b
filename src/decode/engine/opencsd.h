/* The parts of the OpenCSD engine. */
#ifndef DECODE_ENGINE_OPENCSD_H
#define DECODE_ENGINE_OPENCSD_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/engine/engine.h"

/* Adds the decoder for @config's protocol to @tree. */
ocsd_err_t opencsd_add_decoder(dcd_tree_handle_t tree, const struct source_config *config);

/* Set the first field. */
struct opencsd_translator {
	struct collector *collector;
	bool overflow_reported;
};

void opencsd_translate(struct opencsd_translator *translator,
		       const ocsd_generic_trace_elem *element);

#endif
