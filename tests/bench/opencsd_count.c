/*
 * The peer: libopencsd with a callback that only counts, and code in memory buffers, which is its
 * fastest kind of image. With no code named, it only deformats.
 *
 *   opencsd_count BUFFER ID [FILE ADDRESS]...
 */
#include <inttypes.h>
#include <stdio.h>

#include <opencsd/c_api/opencsd_c_api.h>

#include "mapped.h"

#define BLOCK_SIZE 65536

struct counts {
	uint64_t instructions, ranges;
};

static ocsd_datapath_resp_t count(const void *context, ocsd_trc_index_t index, uint8_t id,
				  const ocsd_generic_trace_elem *element)
{
	struct counts *counts = (struct counts *)context;

	(void)index, (void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		counts->instructions += element->num_instr_range;
		counts->ranges++;
	}
	return OCSD_RESP_CONT;
}

/* Both traces come from a Cortex-A53, or from a model of one. */
static void add_decoder(dcd_tree_handle_t tree, char **arguments)
{
	const ocsd_etmv4_cfg settings = { .reg_idr0 = 0x28000ea1,
					  .reg_idr1 = 0x4100f403,
					  .reg_idr2 = 0x488,
					  .reg_configr = 0x840,
					  .reg_traceidr = (uint32_t)strtoul(arguments[0], NULL, 0),
					  .arch_ver = ARCH_V8,
					  .core_prof = profile_CortexA };
	unsigned char id;

	if (ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
				   &settings, &id) != OCSD_OK)
		errx(1, "OpenCSD refuses the settings");
	for (arguments++; arguments[0] && arguments[1]; arguments += 2) {
		struct mapped code = map_file(arguments[0]);

		if (ocsd_dt_add_buffer_mem_acc(tree, strtoull(arguments[1], NULL, 0),
					       OCSD_MEM_SPACE_ANY, code.data,
					       (uint32_t)code.size) != OCSD_OK)
			errx(1, "OpenCSD refuses %s", arguments[0]);
	}
}

int main(int argc, char **argv)
{
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED,
				     OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	struct counts counts = { 0 };
	struct mapped trace;

	if (argc < 3 || !tree)
		errx(2, "give BUFFER ID [FILE ADDRESS]...");
	trace = map_file(argv[1]);
	if (argc > 3)
		add_decoder(tree, argv + 2);
	ocsd_dt_set_gen_elem_outfn(tree, count, &counts);
	for (uint32_t at = 0, used; at < trace.size; at += used) {
		uint32_t size =
			trace.size - at < BLOCK_SIZE ? (uint32_t)trace.size - at : BLOCK_SIZE;

		if (!OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_DATA, at, size,
								 trace.data + at, &used)))
			errx(1, "OpenCSD stopped at byte %" PRIu32, at);
	}
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	printf("%" PRIu64 " %" PRIu64 "\n", counts.instructions, counts.ranges);
	return 0;
}
