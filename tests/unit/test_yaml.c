#include "common/format/yaml_in.h"
#include "common/format/yaml_out.h"
#include "support/testing.h"

struct yaml_case {
	const char *text, *expected;
};

static void text_survives_writing_and_reading(void **state)
{
	const struct yaml_case *row = *state;
	AUTO_CLEAR(arena) arena = { 0 };
	AUTO_FREE char *document = NULL;
	struct cskit_error error;
	struct yaml_reader reader = { .arena = &arena, .error = &error };
	struct yaml_writer writer;
	size_t size;
	FILE *out = open_memstream(&document, &size);

	yaml_out_begin(&writer, out);
	yaml_out_text(&writer, "key", row->text);
	assert_int_equal(yaml_out_finish(&writer), 0);
	assert_int_equal(fclose(out), 0);

	assert_string_equal(yaml_in_text(&reader, yaml_in_parse(&reader, document, size), "key"),
			    row->expected);
	assert_false(reader.failed);
}

static void reports_the_first_fault(void **state)
{
	const struct yaml_case *row = *state;
	AUTO_CLEAR(arena) arena = { 0 };
	struct cskit_error error;
	struct yaml_reader reader = { .arena = &arena, .error = &error };
	const struct yaml_value *root = yaml_in_parse(&reader, row->text, strlen(row->text));

	yaml_in_number(&reader, root, "count", 255);
	yaml_in_bool(&reader, root, "flag");
	assert_true(reader.failed);
	assert_contains(error.cause, row->expected);
}

#define BECOMES(title, ...) ROW(title, text_survives_writing_and_reading, yaml_case, __VA_ARGS__)
#define SURVIVES(text) BECOMES(#text, text, text)
#define FAULT(title, ...) ROW(title, reports_the_first_fault, yaml_case, __VA_ARGS__)

static const struct CMUnitTest tests[] = {
	SURVIVES(""),
	SURVIVES("null"),
	SURVIVES(" a: [b] # 'c' \"d\" \\"),
	SURVIVES("one\ntwo\t\033"),
	SURVIVES("\xc3\xa9"),
	BECOMES("bytes that are not UTF-8", "\xff", "\\xff"),
	FAULT("empty", "", "expected lines of 'key: value'"),
	FAULT("list at the top", "- 1", "expected lines of 'key: value'"),
	FAULT("syntax", "count: 1\nflag: \"open", "line 2, column 12: not valid YAML"),
	FAULT("missing key", "flag: maybe", "'count' is missing"),
	FAULT("null is missing", "count: ~", "'count' is missing"),
	FAULT("too large", "\ncount: 0x100",
	      "line 2, column 8: '0x100' is not a number from 0 to 255"),
	FAULT("wrong shape", "count: [1]", "'count' should be a single value"),
	FAULT("not a flag", "COUNT: 1\nFlag: maybe", "line 2, column 7: 'maybe' is neither"),
	FAULT("alias", "a: &a 1\ncount: *a", "aliases"),
	FAULT("too deep", "a: [[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]", "nested deeper"),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
