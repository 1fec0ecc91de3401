/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of block_io share. */
#ifndef _LATENCY_TRACKER_BLOCK_IO_H
#define _LATENCY_TRACKER_BLOCK_IO_H

#include "latency_tracker.h"
#include "wrapper/block.h"

/* births.c */
struct birth {
	struct bio *bio;		/* NULL while the slot is free */
	u64 time;
	struct latency_tracker_who who;
	bool passes;
} __aligned(64);

void births_clear(void);
void birth_note(struct latency_tracker *t, struct bio *bio);
struct birth *birth_find(struct request *rq);

static inline void birth_release(struct birth *birth)
{
	/* Pairs with the cmpxchg() in birth_note(). */
	smp_store_release(&birth->bio, NULL);
}

/* devices.c */
extern const struct latency_tracker_knob_type latency_tracker_type_devices;
bool devices_admit(const struct latency_tracker_list *list, const char *name);

#endif /* _LATENCY_TRACKER_BLOCK_IO_H */
