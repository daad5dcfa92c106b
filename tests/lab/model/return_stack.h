/* The return addresses of the latest traced calls. A decoder keeps the same stack. */
#ifndef MODEL_RETURN_STACK_H
#define MODEL_RETURN_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* The architecture allows up to 15. A shallow stack lets small programs overflow it. */
#define RETURN_STACK_DEPTH 4u

struct return_stack {
	uint64_t addresses[RETURN_STACK_DEPTH]; /* a ring */
	unsigned int top;
	unsigned int count;
};

void return_stack_clear(struct return_stack *stack);

/* A full stack forgets its oldest address. */
void return_stack_push(struct return_stack *stack, uint64_t address);

/* Pops the newest address only if it is @target. Returns whether it did. */
bool return_stack_pop_if(struct return_stack *stack, uint64_t target);

#endif
