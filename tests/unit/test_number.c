#include "common/number.h"
#include "support/testing.h"

struct parse_case {
	bool (*parse)(const char *text, uint64_t *value);
	const char *text;
	uint64_t value;
};

struct format_case {
	struct number_text (*format)(uint64_t value);
	uint64_t value;
	const char *text;
};

static void parses(void **state)
{
	const struct parse_case *row = *state;
	uint64_t value;

	assert_true(row->parse(row->text, &value));
	assert_int_equal(value, row->value);
}

static void rejects(void **state)
{
	const struct parse_case *row = *state;
	uint64_t value;

	assert_false(row->parse(row->text, &value));
}

static void formats(void **state)
{
	const struct format_case *row = *state;

	assert_string_equal(row->format(row->value).text, row->text);
}

static bool parse_cpu_name(const char *text, uint64_t *value)
{
	int number = 0;
	bool parsed = parse_numbered_name(text, "cpu", &number);

	*value = (uint64_t)number;
	return parsed;
}

#define PARSES(parse, text, value) ROW(#parse " " #text, parses, parse_case, parse, text, value)
#define REJECTS(parse, text) ROW(#parse " rejects " #text, rejects, parse_case, parse, text, 0)
#define FORMATS(format, value, text)                                                               \
	ROW(#format " " #value, formats, format_case, format, value, text)

static const struct CMUnitTest tests[] = {
	PARSES(parse_number, "010", 10),
	PARSES(parse_number, "0XfF", 255),
	PARSES(parse_number, "18446744073709551615", UINT64_MAX),
	REJECTS(parse_number, "18446744073709551616"),
	REJECTS(parse_number, ""),
	REJECTS(parse_number, "0x"),
	REJECTS(parse_number, "-1"),
	REJECTS(parse_number, "12 "),
	REJECTS(parse_number, "ff"),
	PARSES(parse_hex, "10", 16),
	REJECTS(parse_hex, "0x10000000000000000"),
	PARSES(parse_size, "4096", 4096),
	PARSES(parse_size, "8k", 8192),
	PARSES(parse_size, "16MiB", 16 << 20),
	PARSES(parse_size, "4G", UINT64_C(4) << 30),
	REJECTS(parse_size, "17179869184G"),
	REJECTS(parse_size, "1.5M"),
	REJECTS(parse_size, "M"),
	PARSES(parse_duration, "2", 2000),
	PARSES(parse_duration, "200ms", 200),
	PARSES(parse_duration, "0.25s", 250),
	PARSES(parse_duration, "1.5m", 90000),
	PARSES(parse_duration, "1h", 3600000),
	REJECTS(parse_duration, "1,5s"),
	REJECTS(parse_duration, "1d"),
	REJECTS(parse_duration, "99999999999h"),
	PARSES(parse_cpu_name, "cpu12", 12),
	REJECTS(parse_cpu_name, "cpufreq"),
	REJECTS(parse_cpu_name, "cpu2147483648"),
	FORMATS(format_count, 999, "999"),
	FORMATS(format_count, 1000, "1,000"),
	FORMATS(format_count, UINT64_MAX, "18,446,744,073,709,551,615"),
	FORMATS(format_size, 0, "0 bytes"),
	FORMATS(format_size, 1, "1 byte"),
	FORMATS(format_size, 14048, "14,048 bytes"),
	FORMATS(format_size, 65536, "64 KiB"),
	FORMATS(format_size, 0x300000, "3 MiB"),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
