/*
 * recapture FOLDER [OPTION...]
 *
 * Takes the library's capture through each of its states. Calls marker() once into FOLDER/1 and
 * twice into FOLDER/2; no other call of it may be in either.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cskit/capture.h>

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s\n", __LINE__, error.cause);                   \
			exit(EXIT_FAILURE);                                                        \
		}                                                                                  \
	} while (0)

static void marker(void)
{
}

static void (*volatile call_marker)(void) = marker;

int main(int argc, const char **argv)
{
	struct cskit_error error = { 0 };
	struct cskit_capture *capture;

	REQUIRE(argc > 1 && chdir(argv[1]) == 0);
	argv[1] = "filter=marker";
	capture = cskit_capture_open(&argv[1], &error);
	REQUIRE(capture);
	REQUIRE(!cskit_capture_open(NULL, &error) && error.code == -EBUSY);
	cskit_capture_freeze(capture);
	REQUIRE(cskit_capture_save(capture, "0", &error) == -EINVAL);
	call_marker();

	REQUIRE(cskit_capture_start(capture, &error) == 0);
	REQUIRE(cskit_capture_start(capture, &error) == -EALREADY);
	call_marker();
	cskit_capture_freeze(capture);
	call_marker();
	REQUIRE(cskit_capture_save(capture, "1", &error) == 0);

	REQUIRE(cskit_capture_start(capture, &error) == 0);
	call_marker();
	call_marker();
	REQUIRE(cskit_capture_save(capture, "2", &error) == 0);

	REQUIRE(cskit_capture_start(capture, &error) == 0);
	cskit_capture_freeze(NULL);
	REQUIRE(cskit_capture_close(capture) == 0);
	return EXIT_SUCCESS;
}
