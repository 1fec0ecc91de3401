// SPDX-License-Identifier: GPL-2.0
/*
 * The list of long waits that have not ended. Opening the file notes and sorts
 * them; each is described only as it is read, and left out if it has ended by then.
 */
#include <linux/seq_file.h>
#include <linux/sort.h>

#include "core/core.h"

struct wait {
	u64 start;
	unsigned int entry;
	bool idle;
};

struct pending {
	struct latency_tracker *tracker;
	struct lt_kept_record kept;
	size_t count;
	struct wait wait[];
};

static int by_urgency(const void *a, const void *b)
{
	const struct wait *x = a, *y = b;

	/* Sorting a million waits takes a while. */
	cond_resched();
	return x->idle - y->idle ?: (x->start > y->start) - (x->start < y->start);
}

static struct pending *collect(struct latency_tracker *t)
{
	unsigned int used = t->timeout_event ? lt_pool_used(&t->core->pool) : 0;
	struct pending *pending = kvzalloc(struct_size(pending, wait, used), GFP_KERNEL);
	u64 now = latency_tracker_now();

	if (!pending)
		return NULL;
	pending->tracker = t;
	for (unsigned int n = 0; n < used; n++) {
		struct latency_tracker_entry *entry = lt_pool_entry(&t->core->pool, n);
		u64 start = READ_ONCE(entry->start);

		if (start && start <= now && now - start >= READ_ONCE(t->threshold))
			pending->wait[pending->count++] = (struct wait){
				start, n, t->idle_kinds & BIT(READ_ONCE(entry->kind))
			};
		cond_resched();
	}
	sort(pending->wait, pending->count, sizeof(struct wait), by_urgency, NULL);
	return pending;
}

static bool describe(struct pending *pending, const struct wait *wait)
{
	struct latency_tracker *t = pending->tracker;
	struct latency_tracker_entry *entry = lt_pool_entry(&t->core->pool, wait->entry);
	unsigned long flags = lt_enter();
	struct latency_tracker_report *r;
	bool open = false;

	if (lt_since(t) && lt_entry_hold(entry)) {
		r = lt_inspect(t, entry, wait->start);
		if (r) {
			lt_record_keep(&pending->kept, t->timeout_event, lt_report_describe(r));
			open = lt_still_open(entry, wait->start);
		}
		latency_tracker_put(t, entry);
	}
	lt_leave(flags);
	return open;
}

static int pending_show(struct seq_file *m, void *wait)
{
	struct pending *pending = m->private;

	if (describe(pending, wait))
		lt_record_show(m, pending->tracker->timeout_event, pending->kept.record, "age_ns");
	cond_resched();
	return 0;
}

static void *pending_start(struct seq_file *m, loff_t *pos)
{
	struct pending *pending = m->private;

	return *pos < pending->count ? &pending->wait[*pos] : NULL;
}

static void *pending_next(struct seq_file *m, void *wait, loff_t *pos)
{
	++*pos;
	return pending_start(m, pos);
}

static void pending_stop(struct seq_file *m, void *wait)
{
}

static const struct seq_operations pending_ops = {
	.start = pending_start,
	.next = pending_next,
	.stop = pending_stop,
	.show = pending_show,
};

static int pending_open(struct inode *inode, struct file *file)
{
	struct pending *pending = collect(inode->i_private);
	int err = pending ? seq_open(file, &pending_ops) : -ENOMEM;

	if (err)
		kvfree(pending);
	else
		((struct seq_file *)file->private_data)->private = pending;
	return err;
}

/* The tracker may be gone by now. */
static int pending_release(struct inode *inode, struct file *file)
{
	kvfree(((struct seq_file *)file->private_data)->private);
	return seq_release(inode, file);
}

static const struct file_operations pending_fops = {
	.owner = THIS_MODULE,
	.open = pending_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = pending_release,
};

void lt_pending_publish(struct latency_tracker *t)
{
	lt_publish(t, "pending", 0400, t, &pending_fops);
}
