#include "mem/input/spe.h"
#include "perf/aux_area.h"
#include "support/testing.h"

#define RECORDS 20
#define ROUNDS 500

struct stream {
	uint8_t bytes[RECORDS * 128];
	size_t size;
	struct spe_record records[RECORDS];
};

static uint64_t random_bits(uint64_t *seed, unsigned int count)
{
	uint64_t bits = 0;

	for (int i = 0; i < 4; i++)
		bits = bits << 16 | random_below(seed, 1 << 16);
	return bits >> (64 - count);
}

static void put(struct stream *stream, uint64_t *seed, unsigned int header, uint64_t payload)
{
	if (random_below(seed, 4) == 0)
		stream->bytes[stream->size++] = 0;
	if (header > 0xff)
		stream->bytes[stream->size++] = (uint8_t)(header >> 8);
	stream->bytes[stream->size++] = (uint8_t)header;
	for (unsigned int i = 0; header > 1 && i < 1u << (header >> 4 & 3); i++)
		stream->bytes[stream->size++] = (uint8_t)(payload >> 8 * i);
}

/* With tags, both forms of header, and counters and addresses that are to be passed over. */
static void make_stream(struct stream *stream, uint64_t *seed)
{
	stream->size = 0;
	for (size_t i = 0; i < RECORDS; i++) {
		bool in_kernel = random_below(seed, 2);
		uint64_t top = in_kernel ? (uint64_t)0xfff << 52 : 0;
		unsigned int width = random_below(seed, 4), prefix = random_below(seed, 2) * 0x2000;
		struct spe_record *record = &stream->records[i];

		*record = (struct spe_record){ .pc = top | random_bits(seed, 48) };
		record->address = top | random_bits(seed, 48);
		record->events = random_bits(seed, 8u << width);
		record->latency = (uint16_t)random_bits(seed, 16);
		record->is_store = random_below(seed, 2);
		record->timestamp = random_below(seed, 2) ? random_bits(seed, 64) : 0;
		put(stream, seed, prefix | 0xb0,
		    record->pc << 8 >> 8 | (uint64_t)(in_kernel ? 0xc0 : 0x80) << 56);
		put(stream, seed, 0x49, record->is_store);
		put(stream, seed, 0x42 | width << 4, record->events);
		put(stream, seed, prefix | 0x98, record->latency);
		put(stream, seed, 0x2198, random_bits(seed, 16));
		put(stream, seed, 0xb2, record->address << 8 >> 8 | random_bits(seed, 8) << 56);
		put(stream, seed, 0x21b2, random_bits(seed, 64));
		put(stream, seed, record->timestamp ? 0x71 : 0x01, record->timestamp);
	}
}

static bool are_equal(const struct spe_record *a, const struct spe_record *b)
{
	return a->pc == b->pc && a->address == b->address && a->events == b->events &&
	       a->latency == b->latency && a->is_store == b->is_store &&
	       a->timestamp == b->timestamp;
}

static void gives_back_what_was_written_however_it_is_cut(void **state)
{
	struct stream stream;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		struct spe_decoder decoder = { .rest = { stream.bytes, 0 } };
		struct spe_record record;
		size_t count = 0;

		make_stream(&stream, &seed);
		for (size_t left = stream.size; left;) {
			size_t more = 1 + random_below(&seed, MIN(left, 100));

			decoder.rest.size += more;
			left -= more;
			while (spe_next_record(&decoder, &record))
				assert_true(count < RECORDS &&
					    are_equal(&record, &stream.records[count++]));
		}
		assert_int_equal(count, RECORDS);
		assert_int_equal(decoder.bad_packets, 0);
		assert_false(spe_is_cut_off(&decoder));
	}
}

static void finds_its_way_back_after_damage(void **state)
{
	struct stream stream;
	uint64_t seed = 2, bad_packets = 0;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		struct spe_record record, last = { 0 };
		struct spe_decoder decoder;

		make_stream(&stream, &seed);
		for (int i = 0; i < 20; i++)
			stream.bytes[random_below(&seed, stream.size / 2)] =
				(uint8_t)random_bits(&seed, 8);
		decoder = (struct spe_decoder){ .rest = { stream.bytes, stream.size } };
		while (spe_next_record(&decoder, &record))
			last = record;
		assert_true(are_equal(&last, &stream.records[RECORDS - 1]));
		bad_packets += decoder.bad_packets;
	}
	assert_true(bad_packets > ROUNDS);
}

static void alignment_skips_to_a_boundary(void **state)
{
	static const uint8_t bytes[] = { 0x49, 1, 0x22, 0, 0xff, 0xff, 0xff, 0xff, 0x01 };
	struct spe_decoder decoder = { .rest = { bytes, sizeof(bytes) } };
	struct spe_record record;

	(void)state;
	assert_true(spe_next_record(&decoder, &record) && record.is_store);
	assert_int_equal(decoder.offset, sizeof(bytes));
	assert_int_equal(decoder.bad_packets, 0);
}

static void aux_area_is_read_in_two_parts_where_it_wraps(void **state)
{
	struct perf_event_mmap_page control = { .aux_tail = 3 * 64 + 48, .aux_head = 4 * 64 + 8 };
	uint8_t data[64];
	struct aux_area area = { &control, data, sizeof(data) };

	(void)state;
	assert_ptr_equal(aux_area_peek(&area).data, data + 48);
	assert_int_equal(aux_area_peek(&area).size, 16);
	aux_area_release(&area, 16);
	assert_ptr_equal(aux_area_peek(&area).data, data);
	assert_int_equal(aux_area_peek(&area).size, 8);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(gives_back_what_was_written_however_it_is_cut),
	cmocka_unit_test(finds_its_way_back_after_damage),
	cmocka_unit_test(alignment_skips_to_a_boundary),
	cmocka_unit_test(aux_area_is_read_in_two_parts_where_it_wraps),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
