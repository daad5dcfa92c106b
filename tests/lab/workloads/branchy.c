/*
 * Sorts, hashes and compresses pseudo-random data, and prints a checksum. It uses no library, so
 * it runs the same instructions on every machine and a trace of it can be checked exactly.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef KEY_COUNT
#define KEY_COUNT 100
#define ROUNDS 2
#endif

#define TABLE_SIZE (4 * KEY_COUNT)
#define TEXT_SIZE (4 * KEY_COUNT)
#define GOLDEN_RATIO 2654435761u
#define SHORTEST_MATCH 3
#define CHECKSUM_DIGITS 8

void print(const char *text, size_t length);

static uint32_t keys[KEY_COUNT];
static uint32_t table[TABLE_SIZE];
static uint8_t text[TEXT_SIZE];

/* xorshift32 */
static uint32_t next_random(void)
{
	static uint32_t state = 1;

	state ^= state << 13;
	state ^= state >> 17;
	state ^= state << 5;
	return state;
}

static bool ascending(uint32_t a, uint32_t b)
{
	return a < b;
}

static bool descending(uint32_t a, uint32_t b)
{
	return a > b;
}

static void quicksort(uint32_t *values, int count, bool (*before)(uint32_t, uint32_t))
{
	int left = 0;
	int right = count - 1;
	uint32_t pivot;

	if (count < 2)
		return;
	pivot = values[count / 2];
	while (left <= right) {
		while (before(values[left], pivot))
			left++;
		while (before(pivot, values[right]))
			right--;
		if (left <= right) {
			uint32_t moved = values[left];

			values[left++] = values[right];
			values[right--] = moved;
		}
	}
	quicksort(values, right + 1, before);
	quicksort(values + left, count - left, before);
}

/* Returns the number of collisions. */
static uint32_t hash_insert(uint32_t key)
{
	uint32_t slot = key * GOLDEN_RATIO % TABLE_SIZE;
	uint32_t collisions = 0;

	for (; table[slot] && table[slot] != key; collisions++)
		slot = (slot + 1) % TABLE_SIZE;
	table[slot] = key;
	return collisions;
}

/* Returns the number of literals and matches that an LZ77 compressor would write. */
static uint32_t count_lz_tokens(const uint8_t *bytes, int size)
{
	static int last_seen[UINT8_MAX + 1];
	uint32_t tokens = 0;

	for (int at = 0; at + SHORTEST_MATCH <= size; tokens++) {
		uint8_t hash = (uint8_t)(bytes[at] * 31 + bytes[at + 1] * 7 + bytes[at + 2]);
		int from = last_seen[hash];
		int length = 0;

		last_seen[hash] = at;
		while (from < at && at + length < size &&
		       bytes[from + length] == bytes[at + length])
			length++;
		at += length < SHORTEST_MATCH ? 1 : length;
	}
	return tokens;
}

static uint32_t run_round(int round)
{
	static const uint8_t letters[8] = { 'a', 'a', 'a', 'b', 'b', 'c', 'd', 'e' };
	uint32_t sum = 0;

	for (int i = 0; i < KEY_COUNT; i++)
		keys[i] = next_random();
	quicksort(keys, KEY_COUNT, round % 2 ? descending : ascending);
	for (int i = 0; i < TABLE_SIZE; i++)
		table[i] = 0;
	for (int i = 0; i < KEY_COUNT; i++)
		sum += hash_insert(keys[i]);
	for (int i = 0; i < TEXT_SIZE; i++)
		text[i] = letters[next_random() % sizeof(letters)];
	return sum + count_lz_tokens(text, TEXT_SIZE);
}

int main(void)
{
	char line[CHECKSUM_DIGITS + 1];
	uint32_t checksum = 0;

	for (int round = 0; round < ROUNDS; round++)
		checksum = checksum * 33 + run_round(round);
	for (int digit = CHECKSUM_DIGITS - 1; digit >= 0; digit--, checksum /= 16)
		line[digit] = "0123456789abcdef"[checksum % 16];
	line[CHECKSUM_DIGITS] = '\n';
	print(line, sizeof(line));
	return 0;
}
