// SPDX-License-Identifier: GPL-2.0
/*
 * For kernels that show only the bio when a request is made: who made it and when,
 * held until the request itself is first seen. A slot belongs to its bio meanwhile.
 */
#include <linux/hash.h>

#include "parts.h"

#define SET_BITS	10
#define NR_WAYS		8

static struct birth births[LT_BLOCK_SHOWS_START ? NR_WAYS : NR_WAYS << SET_BITS];

static struct birth *set_of(struct bio *bio)
{
	return &births[hash_ptr(bio, SET_BITS) * NR_WAYS % ARRAY_SIZE(births)];
}

void births_clear(void)
{
	memset(births, 0, sizeof(births));
}

/* With the set full, the request will be timed all the same, but charged to no one. */
void birth_note(struct latency_tracker *t, struct bio *bio)
{
	struct task_struct *task = in_task() ? current : NULL;
	struct birth *set = set_of(bio);

	for (struct birth *birth = set; birth < set + NR_WAYS; birth++) {
		struct bio *holder = READ_ONCE(birth->bio);

		if (holder != bio && (holder || cmpxchg(&birth->bio, NULL, bio)))
			continue;
		birth->time = latency_tracker_now();
		latency_tracker_identify(&birth->who, task);
		birth->passes = latency_tracker_task_passes(t, task);
		return;
	}
}

/* Other bios may have been merged in front of the first. */
struct birth *birth_find(struct request *rq)
{
	for (struct bio *bio = rq->bio; bio; bio = bio->bi_next) {
		struct birth *set = set_of(bio);

		for (struct birth *birth = set; birth < set + NR_WAYS; birth++) {
			if (READ_ONCE(birth->bio) == bio)
				return birth;
		}
	}
	return NULL;
}
