/*
 * Runs code from every place that an ordinary program does: a position-independent executable,
 * the loader, glibc, the vDSO, a thread, a child and a library opened at run time. Each task
 * prints its role and its thread ID, which is its context ID in a trace.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void introduce(const char *role)
{
	dprintf(STDOUT_FILENO, "%s %d\n", role, gettid());
}

static bool read_clock(void)
{
	struct timespec now;

	return clock_gettime(CLOCK_MONOTONIC, &now) == 0;
}

static void *thread_main(void *unused)
{
	introduce("thread");
	return unused;
}

static bool run_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, thread_main, NULL) == 0 &&
	       pthread_join(thread, NULL) == 0;
}

static bool run_child(void)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		introduce("child");
		_exit(EXIT_SUCCESS);
	}
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool call_into_libm(void)
{
	void *library = dlopen(LIBM_SO, RTLD_NOW);
	double (*cosine)(double);

	if (!library)
		return false;
	*(void **)&cosine = dlsym(library, "cos");
	return cosine && cosine(1.0) > 0.5;
}

int main(void)
{
	introduce("main");
	return read_clock() && run_thread() && run_child() && call_into_libm() ? EXIT_SUCCESS
									       : EXIT_FAILURE;
}
