// SPDX-License-Identifier: GPL-2.0
/* The longest waits of each kind, kept as whole events. */
#include <linux/seq_file.h>

#include "core/core.h"

#define NR_WORST 5

struct place {
	u64 delay;
	u64 time;		/* since the epoch; 0 while the place is free */
	struct lt_kept_record kept;
};

/* There is one for each kind. */
struct lt_worst {
	u64 least;		/* the delay that it takes to get in */
	raw_spinlock_t lock;	/* for the rest */
	struct place *rank[NR_WORST];
	struct place place[NR_WORST];
};

size_t lt_worst_bytes(unsigned int nr_kinds)
{
	return nr_kinds * sizeof(struct lt_worst);
}

struct lt_worst *lt_worst_alloc(unsigned int nr_kinds)
{
	struct lt_worst *worst = kvcalloc(nr_kinds, sizeof(*worst), GFP_KERNEL);

	for (unsigned int kind = 0; worst && kind < nr_kinds; kind++) {
		raw_spin_lock_init(&worst[kind].lock);
		for (unsigned int i = 0; i < NR_WORST; i++)
			worst[kind].rank[i] = &worst[kind].place[i];
	}
	return worst;
}

bool lt_worst_admits(struct latency_tracker *t, unsigned int kind, u64 delay)
{
	return delay >= READ_ONCE(rcu_dereference_sched(t->core->worst)[kind].least);
}

static void replace_least(struct lt_worst *worst, struct latency_tracker_report *r,
			  const void *record)
{
	unsigned int i = NR_WORST - 1;
	struct place *place = worst->rank[i];

	place->delay = r->delay;
	place->time = ktime_get_real_fast_ns();
	lt_record_keep(&place->kept, r->tracker->event, record);
	for (; i && (!worst->rank[i - 1]->time || worst->rank[i - 1]->delay < r->delay); i--)
		swap(worst->rank[i], worst->rank[i - 1]);

	place = worst->rank[NR_WORST - 1];
	WRITE_ONCE(worst->least, place->time ? place->delay + 1 : 0);
}

void lt_worst_add(struct latency_tracker_report *r, const void *record)
{
	struct lt_worst *worst = &rcu_dereference_sched(r->tracker->core->worst)[r->kind];

	raw_spin_lock(&worst->lock);
	if (r->delay >= worst->least)
		replace_least(worst, r, record);
	raw_spin_unlock(&worst->lock);
}

static void copy_ranks(struct latency_tracker *t, struct lt_worst *worst, struct place *copy)
{
	unsigned long flags = lt_enter();

	raw_spin_lock(&worst->lock);
	for (unsigned int i = 0; i < NR_WORST; i++) {
		copy[i].time = worst->rank[i]->time;
		lt_record_keep(&copy[i].kept, t->event, worst->rank[i]->kept.record);
	}
	raw_spin_unlock(&worst->lock);
	lt_leave(flags);
}

static int worst_show(struct seq_file *m, void *unused)
{
	struct place *copy = kvcalloc(NR_WORST, sizeof(*copy), GFP_KERNEL);
	struct latency_tracker *t = m->private;

	if (!copy)
		return -ENOMEM;
	mutex_lock(&lt_config_lock);
	for (unsigned int kind = 0; kind < t->core->nr_kinds; kind++) {
		copy_ranks(t, &lt_configured(t->core->worst)[kind], copy);
		for (unsigned int i = 0; i < NR_WORST && copy[i].time; i++) {
			seq_printf(m, "time_ns=%llu ", copy[i].time);
			lt_record_show(m, t->event, copy[i].kept.record, "delay_ns");
		}
	}
	mutex_unlock(&lt_config_lock);
	kvfree(copy);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(worst);

void lt_worst_publish(struct latency_tracker *t)
{
	lt_publish(t, "worst", 0400, t, &worst_fops);
}
