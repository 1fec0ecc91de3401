// SPDX-License-Identifier: GPL-2.0
/* The callback: when it runs, and what it is told. */
#include <linux/completion.h>
#include <linux/delay.h>

#include "fixture.h"

struct heard {
	struct completion once;
	atomic_t calls[LT_STALE + 1];
	u64 delay, id, priv;
};

static void callback(struct latency_tracker *t, struct latency_tracker_entry *entry,
		     enum latency_tracker_why why, u64 delay, u64 id)
{
	struct heard *heard = t->priv;

	heard->delay = delay;
	heard->id = id;
	heard->priv = *fixture_priv(entry);
	atomic_inc(&heard->calls[why]);
	complete(&heard->once);
}

static struct heard *listen(struct kunit *test)
{
	struct heard *heard = kunit_kzalloc(test, sizeof(*heard), GFP_KERNEL);
	struct latency_tracker *t = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, heard);
	init_completion(&heard->once);
	t->priv = heard;
	t->callback = callback;
	fixture_start(test);
	return heard;
}

static void in(struct latency_tracker *t, u64 value)
{
	latency_tracker_event_in(t, "k", 1, 0, &value);
}

static void over_the_threshold(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard;
	u64 before;

	t->threshold = 10 * NSEC_PER_MSEC;
	t->max_rate = 1;
	heard = listen(test);
	for (int i = 1; i <= 3; i++) {
		before = latency_tracker_now();
		in(t, 40 + i);
		msleep(20);
		latency_tracker_event_out(t, "k", 1, i);
		KUNIT_EXPECT_EQ(test, atomic_read(&heard->calls[LT_OVER_THRESHOLD]), i);
		KUNIT_EXPECT_EQ(test, heard->id, i);
		KUNIT_EXPECT_EQ(test, heard->priv, 40 + i);
		KUNIT_EXPECT_GE(test, heard->delay, 19 * NSEC_PER_MSEC);
		KUNIT_EXPECT_LE(test, heard->delay, latency_tracker_now() - before);
	}
}

static void not_under_it_nor_on_cancel(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard = listen(test);

	in(t, 1);
	latency_tracker_event_out(t, "k", 1, 0);
	in(t, 2);
	latency_tracker_event_cancel(t, "k", 1);
	KUNIT_EXPECT_FALSE(test, completion_done(&heard->once));
	KUNIT_EXPECT_EQ(test, fixture_measured(t), 1);
}

static void replaced(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard = listen(test);

	in(t, 1);
	in(t, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&heard->calls[LT_REPLACED]), 1);
	KUNIT_EXPECT_EQ(test, heard->priv, 1);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_REPLACED]), 1);
}

static void duplicates_end_oldest_first(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard;

	t->duplicates = true;
	t->threshold = 0;
	heard = listen(test);
	in(t, 1);
	in(t, 2);
	for (int i = 1; i <= 2; i++) {
		KUNIT_EXPECT_EQ(test, latency_tracker_event_out(t, "k", 1, 0), 0);
		KUNIT_EXPECT_EQ(test, heard->priv, i);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&heard->calls[LT_REPLACED]), 0);
}

static void timed_out_once_and_still_open(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard;

	t->timeout = 20 * NSEC_PER_MSEC;
	heard = listen(test);
	in(t, 5);
	KUNIT_ASSERT_GT(test, wait_for_completion_timeout(&heard->once, 20 * HZ), 0);
	KUNIT_EXPECT_GE(test, heard->delay, t->timeout);
	KUNIT_EXPECT_EQ(test, heard->priv, 5);
	msleep(100);
	KUNIT_EXPECT_EQ(test, atomic_read(&heard->calls[LT_TIMED_OUT]), 1);
	KUNIT_EXPECT_EQ(test, latency_tracker_event_out(t, "k", 1, 0), 0);
}

static void stale_and_gone(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct heard *heard;

	t->stale_ns = 20 * NSEC_PER_MSEC;
	heard = listen(test);
	in(t, 6);
	KUNIT_ASSERT_GT(test, wait_for_completion_timeout(&heard->once, 20 * HZ), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&heard->calls[LT_STALE]), 1);
	KUNIT_EXPECT_GE(test, heard->delay, t->stale_ns);
	KUNIT_EXPECT_EQ(test, latency_tracker_event_out(t, "k", 1, 0), -ENOENT);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_STALE]), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(over_the_threshold),
	KUNIT_CASE(not_under_it_nor_on_cancel),
	KUNIT_CASE(replaced),
	KUNIT_CASE(duplicates_end_oldest_first),
	KUNIT_CASE(timed_out_once_and_still_open),
	KUNIT_CASE(stale_and_gone),
	{}
};

static struct kunit_suite suite = {
	.name = "latency_tracker_callbacks",
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of latency-tracker's callbacks");
MODULE_LICENSE("GPL");
