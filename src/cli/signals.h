/* Turns the signals that would end the process into something to poll for. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <signal.h>

#include "common/error.h"

struct held_signals {
	int fd; /* readable once one has come that asks to stop */
	sigset_t earlier_mask;
};

int signals_hold(struct held_signals *held, struct cskit_error *error);
/* Forgets the signals that came, and lets later ones act. */
void signals_release(struct held_signals *held);

#endif
