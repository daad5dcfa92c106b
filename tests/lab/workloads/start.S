/* All the run-time support that a freestanding workload gets. */
#include <asm/unistd.h>

	.text
	.global	_start
	.type	_start, %function
_start:
	bl	main
	mov	x8, #__NR_exit
	svc	#0
	.size	_start, . - _start

/* void print(const char *text, size_t length) */
	.global	print
	.type	print, %function
print:
	mov	x2, x1
	mov	x1, x0
	mov	x0, #1
	mov	x8, #__NR_write
	svc	#0
	ret
	.size	print, . - print

	.section .note.GNU-stack, "", %progbits
