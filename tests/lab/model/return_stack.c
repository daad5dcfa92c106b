#include "return_stack.h"

void return_stack_clear(struct return_stack *stack)
{
	stack->count = 0;
}

void return_stack_push(struct return_stack *stack, uint64_t address)
{
	stack->top = (stack->top + 1) % RETURN_STACK_DEPTH;
	stack->addresses[stack->top] = address;
	if (stack->count < RETURN_STACK_DEPTH)
		stack->count++;
}

bool return_stack_pop_if(struct return_stack *stack, uint64_t target)
{
	if (!stack->count || stack->addresses[stack->top] != target)
		return false;
	stack->top = (stack->top + RETURN_STACK_DEPTH - 1) % RETURN_STACK_DEPTH;
	stack->count--;
	return true;
}
