/*
 * Prints a board's trace devices, and what each of them feeds.
 *
 *	cc list-devices.c -lcskit -o list-devices
 *	./list-devices examples/board.tar.gz
 */
#include <stdio.h>
#include <stdlib.h>

#include <cskit/topology.h>

static void print_device(const struct cskit_device *device)
{
	const struct cskit_device *output;

	printf("%s: %s", cskit_device_id(device), cskit_device_kind(device));
	if (cskit_device_cpu(device) >= 0)
		printf(" of CPU %d", cskit_device_cpu(device));
	if (cskit_device_name(device))
		printf(", probed as %s", cskit_device_name(device));
	putchar('\n');
	for (size_t i = 0; (output = cskit_device_output(device, i)); i++)
		printf("  feeds %s\n", cskit_device_id(output));
}

int main(int argc, char **argv)
{
	struct cskit_error error;
	/* With no path, this is the running machine. */
	struct cskit_topology *topology = cskit_topology_open(argc > 1 ? argv[1] : NULL, &error);
	const struct cskit_device *device;

	if (!topology) {
		fprintf(stderr, "list-devices: %s\n", error.cause);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; (device = cskit_topology_device(topology, i)); i++)
		print_device(device);
	cskit_topology_free(topology);
	return EXIT_SUCCESS;
}
