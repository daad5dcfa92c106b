/* Leaves functions by every way but a plain return, for the tests of call stacks. */
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define SECOND_CPU 2

static jmp_buf way_out;
static volatile int marks;

/* Each caller goes on afterwards, so that none of them makes a tail call of it. */
static void mark(void)
{
	marks++;
}

/* As a C++ compiler names shapes::square::area(). */
static void area(void) __asm__("_ZN6shapes6square4areaEv");

static void area(void)
{
	mark();
	marks++;
}

static void hand_over(void)
{
	area();
}

static void dive(int depth)
{
	if (depth > 0)
		dive(depth - 1);
	else if (marks)
		longjmp(way_out, 1);
	marks++;
}

static void escape(void)
{
	if (!setjmp(way_out))
		dive(3);
	mark();
	marks++;
}

static void on_signal(int number)
{
	mark();
	marks += number;
}

static void interrupt(void)
{
	signal(SIGUSR1, on_signal);
	kill(getpid(), SIGUSR1);
	mark();
	marks++;
}

static void migrate(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(SECOND_CPU, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	mark();
	marks++;
}

int main(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(SECOND_CPU - 1, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	hand_over();
	escape();
	interrupt();
	migrate();
	return marks ? EXIT_SUCCESS : EXIT_FAILURE;
}
