// SPDX-License-Identifier: GPL-2.0
/* The parsers. They need nothing of the core, so this module has its own copy. */
#include <kunit/test.h>
#include <linux/prandom.h>

#undef EXPORT_SYMBOL_GPL
#define EXPORT_SYMBOL_GPL(...)
#include "core/parse.c"

static void durations(struct kunit *test)
{
	static const struct {
		const char *text;
		u64 ns;
	} good[] = {
		{ "0", 0 }, { "010", 10 }, { "5ns", 5 }, { "1.5ms", 1500000 },
		{ "10 ms", 10000000 }, { "7MS", 7000000 }, { ".25us", 250 }, { "2.s", 2000000000 },
		{ "1.000", 1 }, { "0.000000001s", 1 }, { "1.50000000000000000000s", 1500000000 },
		{ "9223372036854775807", S64_MAX },
	};
	static const char *const bad[] = {
		"", "-1", "+1", "abc", "ms", ".", ".ms", "1.5", "1.0001us", "1..5ms", "1,5ms", "1m",
		"1 m s", "1ms2", "0x10", "1e3", "9223372036854775808", "18446744073709551616",
		"18446744074s", "18446744073.709551616s",
	};
	u64 ns;

	for (unsigned int i = 0; i < ARRAY_SIZE(good); i++) {
		KUNIT_EXPECT_EQ(test, latency_tracker_parse_duration(good[i].text, &ns), 0);
		KUNIT_EXPECT_EQ_MSG(test, ns, good[i].ns, "for \"%s\"", good[i].text);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++) {
		ns = 42;
		KUNIT_EXPECT_EQ_MSG(test, latency_tracker_parse_duration(bad[i], &ns), -EINVAL,
				    "for \"%s\"", bad[i]);
		KUNIT_EXPECT_EQ(test, ns, 42);
	}
}

static void a_duration_is_the_same_in_any_unit(struct kunit *test)
{
	struct rnd_state random;
	char text[48];
	u64 ns;

	prandom_seed_state(&random, 3);
	for (int i = 0; i < 500; i++) {
		u64 wanted = (u64)prandom_u32_state(&random) << i % 31;

		sprintf(text, "%llu.%09llus", wanted / 1000000000, wanted % 1000000000);
		KUNIT_ASSERT_EQ(test, latency_tracker_parse_duration(text, &ns) ?: ns, wanted);
		sprintf(text, "%llu.%03llu US", wanted / 1000, wanted % 1000);
		KUNIT_ASSERT_EQ(test, latency_tracker_parse_duration(text, &ns) ?: ns, wanted);
	}
}

static void ranges(struct kunit *test)
{
	static const char *const bad[] = { "", "-", "-1", "1-", "3-2", "1 2", "1-2-3", "x", "1-x" };
	u64 first, last;

	KUNIT_EXPECT_EQ(test, lt_parse_range("08", &first, &last), 0);
	KUNIT_EXPECT_TRUE(test, first == 8 && last == 8);
	KUNIT_EXPECT_EQ(test, lt_parse_range("3 - 12", &first, &last), 0);
	KUNIT_EXPECT_TRUE(test, first == 3 && last == 12);
	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, lt_parse_range(bad[i], &first, &last), -EINVAL,
				    "for \"%s\"", bad[i]);
}

static void lists(struct kunit *test)
{
	char text[] = " a b ,, c\r\nd,", *rest = text;

	KUNIT_EXPECT_STREQ(test, lt_next_item(&rest), "a b");
	KUNIT_EXPECT_STREQ(test, lt_next_item(&rest), "c");
	KUNIT_EXPECT_STREQ(test, lt_next_item(&rest), "d");
	KUNIT_EXPECT_NULL(test, lt_next_item(&rest));
}

/* The mask, or 0 if the text is refused. */
static u64 set_of(const char *typed)
{
	static const char *const names[] = { "mutex", "rwsem:read", "rwsem:write", NULL };
	char text[32];
	u64 mask;

	strscpy(text, typed, sizeof(text));
	return lt_parse_set(text, names, &mask) ? 0 : mask;
}

static void sets(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, set_of(""), 7);
	KUNIT_EXPECT_EQ(test, set_of("ALL"), 7);
	KUNIT_EXPECT_EQ(test, set_of("Mutex, rwsem:write,"), 5);
	KUNIT_EXPECT_EQ(test, set_of("rwsem"), 6);
	KUNIT_EXPECT_EQ(test, set_of("rw"), 0);
	KUNIT_EXPECT_EQ(test, set_of("mutex,mutexes"), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(durations),
	KUNIT_CASE(a_duration_is_the_same_in_any_unit),
	KUNIT_CASE(ranges),
	KUNIT_CASE(lists),
	KUNIT_CASE(sets),
	{}
};

static struct kunit_suite suite = {
	.name = "latency_tracker_parse",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of latency-tracker's parsers");
MODULE_LICENSE("GPL");
