#include "mem/table/stats.h"

#define STEP_BITS 3
#define STEPS (1u << STEP_BITS)

static unsigned int bucket_of(uint32_t latency)
{
	unsigned int shift = 31 - (unsigned int)__builtin_clz(latency | STEPS) - STEP_BITS;

	return MIN(shift * STEPS + (latency >> shift), LATENCY_BUCKETS - 1);
}

static uint32_t bottom_of(unsigned int bucket)
{
	return bucket < 2 * STEPS ? bucket : (STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

static uint32_t top_of(unsigned int bucket)
{
	return bucket + 1 < LATENCY_BUCKETS ? bottom_of(bucket + 1) - 1 : UINT32_MAX;
}

static bool make_buckets(struct stats *stats)
{
	stats->buckets = calloc(LATENCY_BUCKETS, sizeof(*stats->buckets));
	while (stats->buckets && stats->few_count)
		stats->buckets[stats->few[--stats->few_count]]++;
	return stats->buckets;
}

static inline bool count_in_bucket(struct stats *stats, unsigned int bucket, uint32_t count)
{
	if (!stats->buckets && count == 1 && stats->few_count < ARRAY_SIZE(stats->few)) {
		stats->few[stats->few_count++] = (uint8_t)bucket;
		return true;
	}
	if (!stats->buckets && !make_buckets(stats))
		return false;
	stats->buckets[bucket] += MIN(count, UINT32_MAX - stats->buckets[bucket]);
	return true;
}

bool stats_add(struct stats *stats, const struct mem_sample *sample)
{
	/* A cast would compile to a branch, which cannot be predicted. */
	static const double one_if[] = { [false] = 0, [true] = 1 };

	stats->samples++;
	stats->events += (double)MAX(sample->period, 1);
	stats->loads += one_if[sample->operation == OPERATION_LOAD];
	stats->stores += one_if[sample->operation == OPERATION_STORE];
	stats->tlb_lookups += one_if[sample->tlb != TLB_UNKNOWN];
	stats->tlb_misses += one_if[sample->tlb == TLB_MISS];
	if (sample->latency == NO_LATENCY)
		return true;
	stats->timed++;
	stats->total_latency += sample->latency;
	stats->worst_latency = MAX(stats->worst_latency, sample->latency);
	return count_in_bucket(stats, bucket_of(sample->latency), 1);
}

static void add_counts(struct stats *stats, struct stats other, double factor)
{
	stats->samples += other.samples * factor;
	stats->events += other.events * factor;
	stats->loads += other.loads * factor;
	stats->stores += other.stores * factor;
	stats->tlb_lookups += other.tlb_lookups * factor;
	stats->tlb_misses += other.tlb_misses * factor;
	stats->timed += other.timed * factor;
	stats->total_latency += other.total_latency * factor;
}

bool stats_merge(struct stats *stats, const struct stats *other)
{
	bool had_memory = true;

	add_counts(stats, *other, 1);
	stats->worst_latency = MAX(stats->worst_latency, other->worst_latency);
	for (unsigned int i = 0; i < other->few_count; i++)
		had_memory &= count_in_bucket(stats, other->few[i], 1);
	for (unsigned int i = 0; other->buckets && i < LATENCY_BUCKETS; i++)
		had_memory &= count_in_bucket(stats, i, other->buckets[i]);
	return had_memory;
}

/* What is rounded off one bucket goes to the one below, so the shape lasts and stragglers go. */
void stats_fade(struct stats *stats, double factor)
{
	uint32_t ceiling = 0;
	double carried = 0;

	add_counts(stats, *stats, factor - 1);
	if (!stats->buckets)
		return;
	for (unsigned int i = LATENCY_BUCKETS; i--;) {
		if (!stats->buckets[i])
			continue;
		carried += stats->buckets[i] * factor;
		stats->buckets[i] = (uint32_t)(carried + 0.25);
		carried -= stats->buckets[i];
		if (stats->buckets[i] && !ceiling)
			ceiling = top_of(i);
	}
	stats->worst_latency =
		MIN(stats->worst_latency, MAX(ceiling, (uint32_t)whole(stats_mean(stats))));
}

void stats_clear(struct stats *stats)
{
	free(stats->buckets);
	*stats = (struct stats){ 0 };
}

/* Returns their sum. */
static uint64_t read_buckets(const struct stats *stats, uint32_t buckets[LATENCY_BUCKETS])
{
	uint64_t sum = stats->few_count;

	for (unsigned int i = 0; i < LATENCY_BUCKETS; i++) {
		buckets[i] = stats->buckets ? stats->buckets[i] : 0;
		sum += buckets[i];
	}
	for (unsigned int i = 0; i < stats->few_count; i++)
		buckets[stats->few[i]]++;
	return sum;
}

uint32_t stats_percentile(const struct stats *stats, unsigned int percent)
{
	uint32_t buckets[LATENCY_BUCKETS];
	uint64_t rank = (read_buckets(stats, buckets) * percent + 99) / 100, seen = 0;

	for (unsigned int i = 0; rank && i < LATENCY_BUCKETS; i++) {
		seen += buckets[i];
		if (seen >= rank)
			return MIN(top_of(i), stats->worst_latency);
	}
	return stats->worst_latency;
}

struct histogram stats_histogram(const struct stats *stats)
{
	struct histogram histogram = { 0 };
	uint32_t buckets[LATENCY_BUCKETS];
	uint64_t left = read_buckets(stats, buckets);

	for (uint32_t low = 0, next = 1; left; low = next, next *= 2) {
		unsigned int last = bucket_of(next - 1);
		struct latency_bar bar = { low, next - 1, 0 };

		for (unsigned int i = bucket_of(low); i <= last; i++)
			bar.samples += buckets[i];
		if (last == LATENCY_BUCKETS - 1)
			bar.high = MAX(bar.high, stats->worst_latency);
		if (bar.samples || histogram.count)
			histogram.bars[histogram.count++] = bar;
		left -= bar.samples;
	}
	return histogram;
}
