/* SPDX-License-Identifier: GPL-2.0 */
/* A tracker for the length of one test. */
#ifndef _LATENCY_TRACKER_FIXTURE_H
#define _LATENCY_TRACKER_FIXTURE_H

#include <kunit/test.h>

#include "latency_tracker.h"

/* Set what the test needs in it, then call fixture_start(). */
static inline struct latency_tracker *fixture_new(struct kunit *test)
{
	struct latency_tracker *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, t);
	*t = (struct latency_tracker){
		LATENCY_TRACKER_DEFAULTS("kunit"),
		.keys = LT_KEYS_BYTES,
		.key_size = 16,
		.priv_size = sizeof(u64),
		.threshold = S64_MAX,
	};
	test->priv = t;
	return t;
}

static inline void fixture_start(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, latency_tracker_create(test->priv), 0);
}

static inline void fixture_exit(struct kunit *test)
{
	struct latency_tracker *t = test->priv;

	if (t && t->core)
		latency_tracker_destroy(t);
}

/* A member of the tallies of the first kind, summed over all CPUs. */
#define fixture_sum(t, member...) ({						\
	u64 sum = 0;								\
	unsigned int cpu;							\
										\
	for_each_possible_cpu(cpu)						\
		sum += per_cpu_ptr((t)->lane[0].tally, cpu)->member;		\
	sum;									\
})

static inline u64 fixture_measured(struct latency_tracker *t)
{
	u64 measured = 0;

	for (unsigned int i = 0; i < LT_NR_BUCKETS; i++)
		measured += fixture_sum(t, bucket[i]);
	return measured;
}

static inline u64 *fixture_priv(struct latency_tracker_entry *entry)
{
	return latency_tracker_entry_priv(entry);
}

#endif /* _LATENCY_TRACKER_FIXTURE_H */
