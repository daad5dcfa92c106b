/*
 * A program whose accesses are known. Given a number of seconds, it faults on every page of
 * hot_array, and on one of cold_array, over and over from a second thread.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define LARGEST_PAGE 65536
#define PAUSE_US 10000

_Alignas(LARGEST_PAGE) volatile char hot_array[16 * LARGEST_PAGE];
_Alignas(LARGEST_PAGE) volatile char cold_array[LARGEST_PAGE];
_Alignas(64) volatile long counters[8]; /* one for each thread, all in one cache line */
_Alignas(64) volatile long lock_word[8] = { 1 };
_Alignas(64) const long constants[8] = { 1 };

__attribute__((noinline)) static void walk(volatile char *array, size_t size)
{
	madvise((void *)array, size, MADV_DONTNEED);
	for (size_t i = 0; i < size; i += (size_t)getpagesize())
		array[i] = 1;
}

__attribute__((noinline)) static void bump(long thread)
{
	counters[thread] += constants[thread] + lock_word[0];
}

static void *work(void *deadline)
{
	while (time(NULL) < *(const time_t *)deadline) {
		walk(hot_array, sizeof(hot_array));
		walk(cold_array, 1);
		bump(1);
		usleep(PAUSE_US);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	time_t deadline = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	pthread_t thread;

	walk(hot_array, sizeof(hot_array));
	return pthread_create(&thread, NULL, work, &deadline) || pthread_join(thread, NULL);
}
