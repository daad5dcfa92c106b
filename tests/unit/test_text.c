#include "common/text.h"
#include "support/testing.h"

struct escape_case {
	const char *text, *printable, *valid_utf8;
};

static void escapes(void **state)
{
	const struct escape_case *row = *state;
	AUTO_CLEAR(arena) arena = { 0 };

	assert_string_equal(text_printable(&arena, row->text), row->printable);
	assert_string_equal(text_valid_utf8(&arena, row->text), row->valid_utf8);
}

static void text_that_does_not_fit_says_so(void **state)
{
	char buffer[8];

	(void)state;
	assert_false(text_format(buffer, sizeof(buffer), "12345678"));
	assert_true(text_format(buffer, sizeof(buffer), "123"));
	text_append(buffer, sizeof(buffer), "4567");
	assert_string_equal(buffer, "1234567");
	text_append(buffer, sizeof(buffer), "8");
	assert_string_equal(buffer, "1234...");
}

static void trim_keeps_inner_space(void **state)
{
	char words[] = " \ta b\r\n", blank[] = "  ";

	(void)state;
	assert_string_equal(text_trim(words), "a b");
	assert_string_equal(text_trim(blank), "");
}

#define ESCAPES(title, ...) ROW(title, escapes, escape_case, __VA_ARGS__)
#define MALFORMED(title, text, escaped) ESCAPES(title, text, escaped, escaped)

static const struct CMUnitTest tests[] = {
	ESCAPES("ASCII", "a ~", "a ~", "a ~"),
	ESCAPES("terminal escape", "\033[2J", "\\x1b[2J", "\033[2J"),
	ESCAPES("two-byte character", "\xc3\xa9", "\\xc3\\xa9", "\xc3\xa9"),
	ESCAPES("four-byte character", "\xf0\x9f\x98\x80", "\\xf0\\x9f\\x98\\x80",
		"\xf0\x9f\x98\x80"),
	MALFORMED("Latin-1", "\xe9t", "\\xe9t"),
	MALFORMED("cut character", "\xe2\x82", "\\xe2\\x82"),
	MALFORMED("overlong slash", "\xc0\xaf", "\\xc0\\xaf"),
	MALFORMED("surrogate", "\xed\xa0\x80", "\\xed\\xa0\\x80"),
	MALFORMED("past Unicode's end", "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"),
	cmocka_unit_test(text_that_does_not_fit_says_so),
	cmocka_unit_test(trim_keeps_inner_space),
};

int main(void)
{
	return cmocka_run_group_tests(tests, NULL, NULL);
}
