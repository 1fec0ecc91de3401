// SPDX-License-Identifier: GPL-2.0
/* A tracker's books: the stats and histogram files, and starting afresh. */
#include <linux/seq_file.h>

#include "core/core.h"

static const char *const count_names[LT_NR_COUNTS] = {
	[LT_REPORTED] = "reported",
	[LT_RATE_LIMITED] = "rate_limited",
	[LT_TIMEOUTS] = "timeouts",
	[LT_TIMEOUTS_RATE_LIMITED] = "timeouts_rate_limited",
	[LT_STACKS_LOST] = "stacks_lost",
	[LT_SUMMARY_FULL] = "summary_full",
	[LT_DROPPED_FULL] = "dropped_full",
	[LT_DROPPED_NO_MEMORY] = "dropped_no_memory",
	[LT_DROPPED_UNPAIRED] = "dropped_unpaired",
	[LT_DROPPED_NEGATIVE] = "dropped_negative",
	[LT_DROPPED_REPLACED] = "dropped_replaced",
	[LT_DROPPED_STALE] = "dropped_stale",
	[LT_DROPPED_REENTRY] = "dropped_reentry",
	[LT_DROPPED_NESTING] = "dropped_nesting",
	[LT_DROPPED_MISSED] = "dropped_missed",
};

struct books {
	struct latency_tracker_tally __percpu *tally[LT_MAX_KINDS];
	struct lt_worst *worst;
	struct lt_summary *summary;
};

const char *lt_kind_name(struct latency_tracker *t, unsigned int kind)
{
	return t->kinds ? t->kinds[kind] : "all";
}

static void exchange(struct latency_tracker *t, struct books *books)
{
	struct lt_core *core = t->core;

	for (unsigned int kind = 0; kind < core->nr_kinds; kind++)
		books->tally[kind] = xchg(&t->lane[kind].tally, books->tally[kind]);
	books->worst = rcu_replace_pointer(core->worst, books->worst,
					   lockdep_is_held(&lt_config_lock));
	books->summary = rcu_replace_pointer(core->summary, books->summary,
					     lockdep_is_held(&lt_config_lock));
}

static void release(struct books *books)
{
	for (unsigned int kind = 0; kind < LT_MAX_KINDS; kind++)
		free_percpu(books->tally[kind]);
	kvfree(books->worst);
	kvfree(books->summary);
}

/* Swap in empty books, so that a reset neither stops the probes nor races with them. */
int lt_books_renew(struct latency_tracker *t)
{
	struct books books = {
		.worst = lt_worst_alloc(t->core->nr_kinds),
		.summary = lt_summary_alloc(t->group_by),
	};
	bool whole = books.worst && books.summary;

	for (unsigned int kind = 0; whole && kind < t->core->nr_kinds; kind++) {
		books.tally[kind] = alloc_percpu(struct latency_tracker_tally);
		whole = books.tally[kind];
	}
	if (whole) {
		exchange(t, &books);
		if (t->since)
			synchronize_rcu();
	}
	release(&books);
	return whole ? 0 : -ENOMEM;
}

void lt_books_free(struct latency_tracker *t)
{
	struct books books = {};

	exchange(t, &books);
	release(&books);
}

/* Add one kind's tallies on all CPUs to @sum. */
static void add_up(struct latency_tracker *t, unsigned int kind, struct latency_tracker_tally *sum)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct latency_tracker_tally *tally = per_cpu_ptr(t->lane[kind].tally, cpu);

		sum->total_ns += READ_ONCE(tally->total_ns);
		sum->max_ns = max(sum->max_ns, READ_ONCE(tally->max_ns));
		for (unsigned int i = 0; i < LT_NR_BUCKETS; i++)
			sum->bucket[i] += READ_ONCE(tally->bucket[i]);
		for (unsigned int i = 0; i < LT_NR_COUNTS; i++)
			sum->count[i] += READ_ONCE(tally->count[i]);
		cond_resched();
	}
}

static size_t memory_bytes(struct latency_tracker *t)
{
	unsigned int kinds = t->core->nr_kinds;
	size_t per_cpu = sizeof(*t->cpu) + kinds * sizeof(struct latency_tracker_tally) +
			 t->cpu_bytes;

	return sizeof(*t->core) + lt_table_bytes(t) + lt_worst_bytes(kinds) + lt_summary_bytes() +
	       per_cpu * num_possible_cpus();
}

/* A histogram of one kind needs its sum, to be of use to Prometheus. */
static void show_kind_totals(struct seq_file *m, struct latency_tracker *t)
{
	for (unsigned int kind = 0; t->kinds && kind < t->core->nr_kinds; kind++) {
		unsigned int cpu;
		u64 total = 0;

		for_each_possible_cpu(cpu)
			total += READ_ONCE(per_cpu_ptr(t->lane[kind].tally, cpu)->total_ns);
		if (total)
			seq_printf(m, "total_ns_%s %llu\n", t->kinds[kind], total);
	}
}

/**
 * latency_tracker_show_unhooked() - say in the stats file which kinds cannot be seen
 * @m: as given to &latency_tracker.show_stats
 * @t: the tracker
 * @kinds: mask of those that are selected, but that this kernel has no hook for
 */
void latency_tracker_show_unhooked(struct seq_file *m, struct latency_tracker *t,
				   unsigned long kinds)
{
	for (unsigned int kind = 0; kind < t->core->nr_kinds; kind++)
		seq_printf(m, "unhooked_%s %d\n", t->kinds[kind], test_bit(kind, &kinds));
}
EXPORT_SYMBOL_GPL(latency_tracker_show_unhooked);

static int stats_show(struct seq_file *m, void *unused)
{
	struct latency_tracker_tally *sum __free(kfree) = kzalloc(sizeof(*sum), GFP_KERNEL);
	struct latency_tracker *t = m->private;
	u64 measured = 0;

	if (!sum)
		return -ENOMEM;
	guard(mutex)(&lt_config_lock);
	for (unsigned int kind = 0; kind < t->core->nr_kinds; kind++)
		add_up(t, kind, sum);
	for (unsigned int i = 0; i < LT_NR_BUCKETS; i++)
		measured += sum->bucket[i];

	seq_printf(m, "measured %llu\n", measured);
	seq_printf(m, "total_ns %llu\n", sum->total_ns);
	seq_printf(m, "max_ns %llu\n", sum->max_ns);
	seq_printf(m, "over_threshold %llu\n",
		   sum->count[LT_REPORTED] + sum->count[LT_RATE_LIMITED]);
	for (unsigned int i = 0; i < LT_NR_COUNTS; i++)
		seq_printf(m, "%s %llu\n", count_names[i], sum->count[i]);
	seq_printf(m, "entries %d\n", atomic_read(&t->core->entries));
	seq_printf(m, "memory_bytes %zu\n", memory_bytes(t));
	show_kind_totals(m, t);
	if (t->show_stats)
		t->show_stats(m);
	return 0;
}

static int histogram_show(struct seq_file *m, void *unused)
{
	struct latency_tracker_tally *sum __free(kfree) = kmalloc(sizeof(*sum), GFP_KERNEL);
	struct latency_tracker *t = m->private;

	if (!sum)
		return -ENOMEM;
	guard(mutex)(&lt_config_lock);
	for (unsigned int kind = 0; kind < t->core->nr_kinds; kind++) {
		memset(sum, 0, sizeof(*sum));
		add_up(t, kind, sum);
		for (unsigned int i = 0; i < LT_NR_BUCKETS; i++) {
			if (sum->bucket[i])
				seq_printf(m, "%llu %llu %llu %s\n",
					   latency_tracker_bucket_low(i),
					   latency_tracker_bucket_low(i + 1) - 1, sum->bucket[i],
					   lt_kind_name(t, kind));
		}
	}
	return 0;
}

DEFINE_SHOW_ATTRIBUTE(stats);
DEFINE_SHOW_ATTRIBUTE(histogram);

void lt_books_publish(struct latency_tracker *t)
{
	lt_publish(t, "stats", 0400, t, &stats_fops);
	lt_publish(t, "histogram", 0400, t, &histogram_fops);
}
