/* SPDX-License-Identifier: GPL-2.0 */
/* The counts that each CPU keeps for each kind of wait, and the usual path to them. */
#ifndef _LATENCY_TRACKER_TALLY_H
#define _LATENCY_TRACKER_TALLY_H

#include <linux/bitops.h>
#include <linux/percpu.h>

/* Eight buckets to each power of two, up to 2^63. */
#define LT_BUCKET_BITS	3
#define LT_NR_BUCKETS	((64 - LT_BUCKET_BITS) << LT_BUCKET_BITS)

/* Lines of the stats file; docs/reference.md says what each means. */
enum latency_tracker_count {
	LT_REPORTED,
	LT_RATE_LIMITED,
	LT_TIMEOUTS,
	LT_TIMEOUTS_RATE_LIMITED,
	LT_STACKS_LOST,
	LT_SUMMARY_FULL,
	LT_DROPPED_FULL,
	LT_DROPPED_NO_MEMORY,
	LT_DROPPED_UNPAIRED,
	LT_DROPPED_NEGATIVE,
	LT_DROPPED_REPLACED,
	LT_DROPPED_STALE,
	LT_DROPPED_REENTRY,
	LT_DROPPED_NESTING,
	LT_DROPPED_MISSED,
	LT_NR_COUNTS,
};

struct latency_tracker_tally {
	u64 total_ns;
	u64 max_ns;
	u64 bucket[LT_NR_BUCKETS];
	u64 count[LT_NR_COUNTS];
	u64 rate_debt;		/* when the reports so far are paid for */
};

/* What the usual path needs to know of one kind of wait. Written only by knobs. */
struct latency_tracker_lane {
	u64 after;		/* a wait that starts no later needs a closer look */
	u64 threshold;
	struct latency_tracker_tally __percpu *tally;
	bool off;		/* the kind is not selected */
} __aligned(32);

static __always_inline unsigned long latency_tracker_bucket(u64 ns)
{
	unsigned long shift = __fls(ns | BIT(LT_BUCKET_BITS)) - LT_BUCKET_BITS;

	return (shift << LT_BUCKET_BITS) + (ns >> shift);
}

/* The least duration in a bucket. */
static inline u64 latency_tracker_bucket_low(unsigned int bucket)
{
	unsigned int shift = max(bucket >> LT_BUCKET_BITS, 1U) - 1;

	return (u64)(bucket - (shift << LT_BUCKET_BITS)) << shift;
}

static __always_inline void latency_tracker_tally_add(struct latency_tracker_tally __percpu *tally,
						      u64 delay)
{
	this_cpu_add(tally->total_ns, delay);
	this_cpu_inc(tally->bucket[latency_tracker_bucket(delay)]);
}

/*
 * Count a wait that is unremarkable: no filter applies, its start was seen, and
 * it is under the threshold and no new maximum. A negative one looks like one.
 * Returns false if the wait needs a closer look.
 */
static __always_inline bool latency_tracker_tally_usual(const struct latency_tracker_lane *lane,
							u64 start, u64 now)
{
	struct latency_tracker_tally __percpu *tally = READ_ONCE(lane->tally);
	u64 delay = now - start;

	if (unlikely(start <= READ_ONCE(lane->after)))
		return READ_ONCE(lane->off);
	if (unlikely(delay >= READ_ONCE(lane->threshold) || delay > this_cpu_read(tally->max_ns)))
		return false;
	latency_tracker_tally_add(tally, delay);
	return true;
}

#endif /* _LATENCY_TRACKER_TALLY_H */
