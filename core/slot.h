/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sequence count for the slots of a cache that probes share. Unlike a seqlock,
 * no one ever waits on it: a writer that finds the slot busy goes without, and so
 * does a reader that a writer disturbs.
 */
#ifndef _LATENCY_TRACKER_SLOT_H
#define _LATENCY_TRACKER_SLOT_H

#include <linux/atomic.h>
#include <linux/string.h>

/* Copy to or from a slot. A reader races with writers, and then throws its copy away. */
static __always_inline void lt_slot_copy(void *to, const void *from, size_t size)
{
	/* See above. */
	data_race(memcpy(to, from, size));
}

static inline bool lt_slot_try_write(u32 *seq)
{
	u32 even = READ_ONCE(*seq) & ~1U;

	return cmpxchg(seq, even, even + 1) == even;
}

/* Returns the count under which readers will find what was written. */
static inline u32 lt_slot_written(u32 *seq)
{
	u32 even = READ_ONCE(*seq) + 1;

	/* Pairs with lt_slot_read(). */
	smp_store_release(seq, even);
	return even;
}

static inline u32 lt_slot_read(const u32 *seq)
{
	/* Pairs with lt_slot_written(). An odd count becomes one that is past. */
	return smp_load_acquire(seq) & ~1U;
}

static inline bool lt_slot_unchanged(const u32 *seq, u32 before)
{
	/* Orders the reads of the slot before this one; pairs with the cmpxchg(). */
	smp_rmb();
	return READ_ONCE(*seq) == before;
}

#endif /* _LATENCY_TRACKER_SLOT_H */
