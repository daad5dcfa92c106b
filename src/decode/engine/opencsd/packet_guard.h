/*
 * OpenCSD's ETMv4 and ETE decoder trusts the order of packets. It crashes if an exception is
 * committed before its address has come, or if a correction finds nothing to correct. This follows
 * what the decoder holds, and marks such a packet as reserved before the decoder gets it.
 */
#ifndef DECODE_ENGINE_OPENCSD_PACKET_GUARD_H
#define DECODE_ENGINE_OPENCSD_PACKET_GUARD_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/engine/native/features.h"

#define ELEMENTS_REMEMBERED 256

/* Set the first field. */
struct packet_guard {
	struct features features;

	enum {
		AWAITS_SYNC,
		AWAITS_TRACE_INFO,
		DECODES,
		AWAITS_ADDRESS
	} phase;
	uint32_t depth;	     /* of speculation */
	uint32_t unseen;     /* how much of that was before the sync point */
	uint32_t can_cancel; /* how many of the newest elements */
	uint32_t newest;
	bool can_correct[ELEMENTS_REMEMBERED]; /* a ring */
};

/* A packet monitor, whose context is the guard. */
void packet_guard_check(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *packet, uint32_t size, const uint8_t *bytes);

#endif
