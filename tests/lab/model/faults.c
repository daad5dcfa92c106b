#include "faults.h"

/* Knuth's linear congruential generator, of which only the high bits are good. */
#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

uint64_t faults_random(struct faults *faults, uint64_t limit)
{
	faults->random_state = faults->random_state * MULTIPLIER + INCREMENT;
	return (faults->random_state >> 32) * limit >> 32;
}
