/* How libcskit reports a failure. */
#ifndef CSKIT_ERROR_H
#define CSKIT_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Every call that can fail takes one of these, and fills it in when it returns NULL or a
 * negative number. The library never prints and never exits. No pointer that it is given may be
 * NULL, this one included, unless the call says so.
 */
struct cskit_error {
	int code;	  /* a negative errno */
	char cause[1024]; /* what failed, and on which object */
	char fix[512];	  /* what to try next; may be empty */
};

#ifdef __cplusplus
}
#endif

#endif
