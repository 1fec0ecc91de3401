// SPDX-License-Identifier: GPL-2.0
/*
 * Totals of the waits over the threshold, by group. A group is known by its
 * label, the "field=value" text that ends its line. Groups are only ever added,
 * so counting into one takes no lock.
 */
#include <linux/seq_file.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>

#include "core/core.h"

#define NR_SLOTS	4096
#define MAX_GROUPS	(NR_SLOTS / 2)
#define LABEL_BYTES	SZ_256K
#define ROW_BYTES	128	/* of a usual line, without its label */

struct group {
	const char *label;	/* NULL while the slot is free */
	u32 len;
	u32 hash;
	unsigned long kinds;
	atomic64_t count;
	atomic64_t total;
	atomic64_t min_inverted;
	atomic64_t max;
} __aligned(64);

struct lt_summary {
	unsigned int group_by;
	raw_spinlock_t lock;	/* for adding a group */
	unsigned int nr_groups;
	size_t used;
	struct group other;	/* all that found the table full */
	struct group slot[NR_SLOTS];
	char labels[LABEL_BYTES];
};

size_t lt_summary_bytes(void)
{
	return sizeof(struct lt_summary);
}

struct lt_summary *lt_summary_alloc(unsigned int group_by)
{
	struct lt_summary *summary = vzalloc(sizeof(*summary));

	if (!summary)
		return NULL;
	summary->group_by = group_by;
	raw_spin_lock_init(&summary->lock);
	summary->other.label = "other=1";
	summary->other.len = strlen(summary->other.label);
	return summary;
}

/* Start again if group_by has changed. */
int lt_summary_regroup(struct latency_tracker *t)
{
	struct lt_summary *old = lt_configured(t->core->summary), *new;

	if (old->group_by == t->group_by)
		return 0;
	new = lt_summary_alloc(t->group_by);
	if (!new)
		return -ENOMEM;
	rcu_assign_pointer(t->core->summary, new);
	synchronize_rcu();
	kvfree(old);
	return 0;
}

static struct latency_tracker_text label_of(struct latency_tracker_report *r, unsigned int group_by)
{
	struct latency_tracker_text label;

	switch (group_by) {
	case LT_BY_CALLER:
		label = latency_tracker_puts(r, "caller=");
		latency_tracker_caller(r);
		return latency_tracker_extend(r, label);
	case LT_BY_TASK:
		label = latency_tracker_puts(r, "comm=");
		latency_tracker_comm(r, r->who.comm);
		latency_tracker_puts(r, " pid=");
		latency_tracker_number(r, r->who.pid);
		return latency_tracker_extend(r, label);
	case LT_BY_CGROUP:
		return latency_tracker_printf(r, "cgroup=%llu", r->who.cgroup);
	case LT_BY_KIND:
		return latency_tracker_printf(r, "kind=%s", lt_kind_name(r->tracker, r->kind));
	default:
		return r->tracker->group(r, group_by - LT_NR_GROUPS);
	}
}

/* The label's group, or "other" if there is no room for it; or NULL, and the @slot for it. */
static struct group *lookup(struct lt_summary *summary, struct latency_tracker_text label, u32 hash,
			    struct group **slot)
{
	for (u32 n = hash;; n++) {
		struct group *group = &summary->slot[n % NR_SLOTS];
		/* Pairs with the release in add_group(). */
		const char *text = smp_load_acquire(&group->label);

		*slot = group;
		if (!text)
			break;
		if (group->hash == hash && group->len == label.len &&
		    !memcmp(text, label.s, label.len))
			return group;
	}
	if (READ_ONCE(summary->nr_groups) < MAX_GROUPS &&
	    READ_ONCE(summary->used) + label.len <= LABEL_BYTES)
		return NULL;
	return &summary->other;
}

static struct group *add_group(struct lt_summary *summary, struct latency_tracker_text label,
			       u32 hash, struct group *slot)
{
	slot->hash = hash;
	slot->len = label.len;
	memcpy(summary->labels + summary->used, label.s, label.len);
	/* Pairs with the acquire in lookup(). */
	smp_store_release(&slot->label, summary->labels + summary->used);
	WRITE_ONCE(summary->used, summary->used + label.len);
	WRITE_ONCE(summary->nr_groups, summary->nr_groups + 1);
	return slot;
}

static struct group *group_of(struct lt_summary *summary, struct latency_tracker_text label,
			      u32 hash)
{
	struct group *slot, *group = lookup(summary, label, hash, &slot);

	if (group)
		return group;
	raw_spin_lock(&summary->lock);
	group = lookup(summary, label, hash, &slot) ?: add_group(summary, label, hash, slot);
	raw_spin_unlock(&summary->lock);
	return group;
}

static void raise_to(atomic64_t *peak, u64 value)
{
	s64 old = atomic64_read(peak);

	while ((u64)old < value && !atomic64_try_cmpxchg_relaxed(peak, &old, value))
		;
}

void lt_summary_add(struct latency_tracker_report *r)
{
	struct lt_summary *summary = rcu_dereference_sched(r->tracker->core->summary);
	struct latency_tracker_text label;
	struct group *group;

	/* The event has gone out, and its texts with it. */
	lt_scratch_of(r)->used = 0;
	label = label_of(r, summary->group_by);
	group = group_of(summary, label, jhash(label.s, label.len, r->tracker->seed));
	if (group == &summary->other)
		latency_tracker_count(r->tracker, LT_SUMMARY_FULL);

	if (!test_bit(r->kind, &group->kinds))
		set_bit(r->kind, &group->kinds);
	raise_to(&group->min_inverted, ~r->delay);
	raise_to(&group->max, r->delay);
	atomic64_add(r->delay, &group->total);
	/* Whoever sees a count sees a minimum and a label too. */
	atomic64_inc_return_release(&group->count);
}

struct row {
	u64 total;
	u64 count;
	const struct group *group;
};

static void add_row(struct row *rows, size_t *n, const struct group *group)
{
	u64 count = atomic64_read_acquire(&group->count);

	if (count)
		rows[(*n)++] = (struct row){ atomic64_read(&group->total), count, group };
}

static int by_total(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return (x->total < y->total) - (x->total > y->total);
}

static void show_row(struct seq_file *m, struct latency_tracker *t, const struct row *row)
{
	const struct group *group = row->group;
	const char *before = " kinds=";
	unsigned int kind;

	seq_printf(m, "count=%llu total_ns=%llu min_ns=%llu max_ns=%llu mean_ns=%llu",
		   row->count, row->total, ~(u64)atomic64_read(&group->min_inverted),
		   (u64)atomic64_read(&group->max), row->total / row->count);
	for_each_set_bit(kind, &group->kinds, LT_MAX_KINDS) {
		seq_printf(m, "%s%s", before, lt_kind_name(t, kind));
		before = ",";
	}
	seq_printf(m, " %.*s\n", group->len, group->label);
}

static int summary_show(struct seq_file *m, void *unused)
{
	struct row *rows = kvmalloc_array(MAX_GROUPS + 1, sizeof(*rows), GFP_KERNEL);
	struct latency_tracker *t = m->private;
	struct lt_summary *summary;
	size_t n = 0;

	if (!rows)
		return -ENOMEM;
	mutex_lock(&lt_config_lock);
	summary = lt_configured(t->core->summary);
	for (unsigned int i = 0; i < NR_SLOTS; i++)
		add_row(rows, &n, &summary->slot[i]);
	add_row(rows, &n, &summary->other);
	sort(rows, n, sizeof(*rows), by_total, NULL);
	for (size_t i = 0; i < n && !seq_has_overflowed(m); i++) {
		show_row(m, t, &rows[i]);
		cond_resched();
	}
	mutex_unlock(&lt_config_lock);
	kvfree(rows);
	return 0;
}

/* A buffer that turns out too small is doubled, and then all is sorted and printed again. */
static int summary_open(struct inode *inode, struct file *file)
{
	struct latency_tracker *t = inode->i_private;
	struct lt_summary *summary;
	size_t size;

	rcu_read_lock();
	summary = rcu_dereference(t->core->summary);
	size = PAGE_SIZE + READ_ONCE(summary->nr_groups) * ROW_BYTES + READ_ONCE(summary->used);
	rcu_read_unlock();
	return single_open_size(file, summary_show, t, size);
}

static const struct file_operations summary_fops = {
	.owner = THIS_MODULE,
	.open = summary_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};

void lt_summary_publish(struct latency_tracker *t)
{
	lt_publish(t, "summary", 0400, t, &summary_fops);
}
