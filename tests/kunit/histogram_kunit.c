// SPDX-License-Identifier: GPL-2.0
/* The histogram's buckets, and what finished intervals add to them. */
#include <linux/prandom.h>

#include "fixture.h"

static void buckets_are_narrow_and_leave_no_gap(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, latency_tracker_bucket_low(0), 0);
	for (unsigned int i = 0; i < LT_NR_BUCKETS; i++) {
		u64 low = latency_tracker_bucket_low(i);
		u64 high = latency_tracker_bucket_low(i + 1) - 1;

		KUNIT_ASSERT_EQ(test, latency_tracker_bucket(low), i);
		KUNIT_ASSERT_EQ(test, latency_tracker_bucket(high), i);
		KUNIT_ASSERT_LE(test, high - low, low / 8);
	}
	KUNIT_EXPECT_EQ(test, latency_tracker_bucket(S64_MAX), LT_NR_BUCKETS - 1);
}

static void interval(struct latency_tracker *t, u64 start, u64 end)
{
	guard(preempt)();
	latency_tracker_interval(t, 0, NULL, NULL, start, end);
}

static void intervals_add_up(struct kunit *test)
{
	u64 *wanted = kunit_kcalloc(test, LT_NR_BUCKETS, sizeof(u64), GFP_KERNEL);
	struct latency_tracker *t = fixture_new(test);
	u64 start, total = 0, over = 0;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, wanted);
	t->keys = LT_KEYS_NONE;
	t->threshold = BIT(28);
	fixture_start(test);
	start = latency_tracker_now() + 1;
	prandom_seed_state(&random, 2);
	for (int i = 0; i < 2000; i++) {
		u64 delay = prandom_u32_state(&random) >> prandom_u32_state(&random) % 32;

		/* The threshold itself is over it. */
		delay = i ? delay : t->threshold;
		interval(t, start, start + delay);
		wanted[latency_tracker_bucket(delay)]++;
		total += delay;
		over += delay >= t->threshold;
	}
	for (unsigned int i = 0; i < LT_NR_BUCKETS; i++)
		KUNIT_ASSERT_EQ(test, fixture_sum(t, bucket[i]), wanted[i]);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, total_ns), total);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_REPORTED]) +
			      fixture_sum(t, count[LT_RATE_LIMITED]), over);
}

static void nothing_is_invented(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	u64 before = latency_tracker_now(), now;

	t->keys = LT_KEYS_NONE;
	fixture_start(test);
	now = latency_tracker_now() + 10;
	interval(t, now, now - 1);
	interval(t, 0, now);
	interval(t, before, now);
	KUNIT_EXPECT_EQ(test, fixture_measured(t), 0);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_NEGATIVE]), 1);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_UNPAIRED]), 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(buckets_are_narrow_and_leave_no_gap),
	KUNIT_CASE(intervals_add_up),
	KUNIT_CASE(nothing_is_invented),
	{}
};

static struct kunit_suite suite = {
	.name = "latency_tracker_histogram",
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of latency-tracker's histogram");
MODULE_LICENSE("GPL");
