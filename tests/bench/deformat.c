/* "deformat BUFFER ID" takes that ID's bytes out of the frames, and says how many there were. */
#include <stdio.h>

#include "decode/frames.h"
#include "mapped.h"

int main(int argc, char **argv)
{
	struct trace_buffer buffer = { .framed = true };
	struct source_stream stream = { .buffer = &buffer };
	struct stream_piece piece;
	struct mapped file;
	size_t total = 0;

	if (argc != 3)
		errx(2, "give BUFFER ID");
	file = map_file(argv[1]);
	buffer.data = (struct file_map){ file.data, file.size };
	stream.trace_id = (uint8_t)strtoul(argv[2], NULL, 0);
	while (stream_next(&stream, &piece))
		total += piece.size;
	printf("%zu\n", total);
	return 0;
}
