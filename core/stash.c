// SPDX-License-Identifier: GPL-2.0
/*
 * A bounded store for what must be held until a wait ends, such as the waker's
 * stack. Equal data shares a slot, so waking 20,000 tasks from one place takes
 * one. Nothing is ever freed: the slot that was wanted longest ago is reused, and
 * its old tickets then yield nothing.
 */
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "core/core.h"
#include "core/slot.h"

#define NR_WAYS		8
#define NR_SLOTS	4096

struct slot {
	u32 seq;
	u32 hash;
	u32 size;
	u64 wanted;		/* in jiffies */
	u8 data[LT_MAX_STASH];
};

static struct slot *slots;

/* A collision only costs a slot, and jhash would take three times as long. */
static u32 hash_data(const u64 *data, size_t size)
{
	u64 hash = 0;

	for (const u64 *end = data + size / sizeof(*data); data < end; data++)
		hash = (rol64(hash, 32) ^ *data) * GOLDEN_RATIO_64;
	return upper_32_bits(hash);
}

static u64 ticket_for(struct slot *slot, u32 seq)
{
	u64 now = get_jiffies_64();

	if (READ_ONCE(slot->wanted) != now)
		WRITE_ONCE(slot->wanted, now);
	return (u64)seq << 32 | (slot - slots + 1);
}

/**
 * latency_tracker_stash() - hold some data for a while
 * @data: aligned to eight bytes
 * @size: at most %LT_MAX_STASH
 *
 * Call it with interrupts or preemption off.
 *
 * Return: a ticket for latency_tracker_unstash(), or 0.
 */
u64 latency_tracker_stash(const void *data, size_t size)
{
	u32 hash = hash_data(data, size);
	struct slot *set = &slots[hash_32(hash, ilog2(NR_SLOTS)) & ~(NR_WAYS - 1)], *oldest = set;

	for (struct slot *slot = set; slot < set + NR_WAYS; slot++) {
		u32 seq = lt_slot_read(&slot->seq);

		if (READ_ONCE(slot->hash) == hash && READ_ONCE(slot->size) == size &&
		    !memcmp(slot->data, data, size) && lt_slot_unchanged(&slot->seq, seq))
			return ticket_for(slot, seq);
		if (READ_ONCE(slot->wanted) < READ_ONCE(oldest->wanted))
			oldest = slot;
	}

	if (size > sizeof(oldest->data) || !lt_slot_try_write(&oldest->seq))
		return 0;
	WRITE_ONCE(oldest->hash, hash);
	WRITE_ONCE(oldest->size, size);
	lt_slot_copy(oldest->data, data, size);
	return ticket_for(oldest, lt_slot_written(&oldest->seq));
}
EXPORT_SYMBOL_GPL(latency_tracker_stash);

/**
 * latency_tracker_unstash() - copy out what was stashed; the ticket stays good
 * @ticket: from latency_tracker_stash(), or 0
 * @data: receives it
 * @size: the room at @data
 * Return: the bytes copied, or 0 if the data is gone.
 */
size_t latency_tracker_unstash(u64 ticket, void *data, size_t size)
{
	u32 n = lower_32_bits(ticket) - 1, seq = upper_32_bits(ticket);

	if (n >= NR_SLOTS || lt_slot_read(&slots[n].seq) != seq)
		return 0;
	size = min_t(size_t, size, READ_ONCE(slots[n].size));
	lt_slot_copy(data, slots[n].data, size);
	return lt_slot_unchanged(&slots[n].seq, seq) ? size : 0;
}
EXPORT_SYMBOL_GPL(latency_tracker_unstash);

int lt_stash_init(void)
{
	slots = vzalloc(NR_SLOTS * sizeof(*slots));
	return slots ? 0 : -ENOMEM;
}

void lt_stash_exit(void)
{
	vfree(slots);
}
