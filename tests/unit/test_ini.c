#include "common/format/ini.h"
#include "support/testing.h"

struct ini_case {
	const char *text;
	size_t size;
	const char *expected;
};

static void gives_value(void **state)
{
	const struct ini_case *row = *state;
	AUTO_CLEAR(arena) arena = { 0 };
	struct cskit_error error;
	const char *value;
	struct ini ini;

	assert_int_equal(ini_parse(&arena, row->text, row->size, &ini, &error), 0);
	value = ini_value(ini_section(&ini, "dump"), "file");
	assert_string_equal(value ? value : "absent", row->expected);
}

static void fails(void **state)
{
	const struct ini_case *row = *state;
	AUTO_CLEAR(arena) arena = { 0 };
	struct cskit_error error;
	struct ini ini;

	assert_int_equal(ini_parse(&arena, row->text, row->size, &ini, &error), -EINVAL);
	assert_contains(error.cause, row->expected);
}

#define GIVES(title, text, value) ROW(title, gives_value, ini_case, text, sizeof(text) - 1, value)
#define FAILS(title, text, cause) ROW(title, fails, ini_case, text, sizeof(text) - 1, cause)

static const struct CMUnitTest tests[] = {
	GIVES("no final newline", "[dump]\nfile=a", "a"),
	GIVES("BOM and CRLF", "\xef\xbb\xbf[dump]\r\nfile=a\r\n", "a"),
	GIVES("CR alone", "[dump]\rfile=a\r", "a"),
	GIVES("case and space", "\n [ DUMP ]\n\n\tFile = a b \n", "a b"),
	GIVES("comments", "; one\n[dump] # two\nfile=a ; three", "a"),
	GIVES("hash inside a name", "[dump]\nfile=a#1", "a#1"),
	GIVES("quotes", "[dump]\nfile=\"a=b\"", "a=b"),
	GIVES("first that has a value", "[dump]\nfile=\nfile=a\nfile=b", "a"),
	GIVES("key of another section", "[dump]\n[other]\nfile=a", "absent"),
	GIVES("empty file", "", "absent"),
	FAILS("key before a section", "\nfile=a", "line 2 comes before"),
	FAILS("CRLF counts as one line", "[dump]\r\n\r\nfile\r\n", "line 3 is neither"),
	FAILS("unclosed section", "[dump\n", "line 1 is neither"),
	FAILS("UTF-16", "[\0d\0", "NUL"),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
