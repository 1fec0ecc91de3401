// SPDX-License-Identifier: GPL-2.0
/*
 * What-if experiments: a delay after each contended acquisition of some locks.
 * It spins with locks held, so it is bounded in length, in share and in time.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/seq_file.h>
#include <linux/workqueue.h>

#include "lock.h"
#include "wrapper/offsets.h"

#define MAX_DELAY_NS		(10 * NSEC_PER_MSEC)
#define MAX_IRQS_OFF_NS		(100 * NSEC_PER_USEC)
#define CPU_SHARE		10	/* one part in this many */
#define LIFETIME_NS		(60 * NSEC_PER_SEC)

struct budget {
	u64 next;		/* no delay may start before this */
	u64 injected;
	u64 skipped;
};

struct latency_tracker_list __rcu *lock_injections __read_mostly;
static DEFINE_PER_CPU(struct budget, budget);
static u64 deadline;

void lock_inject(void *lock)
{
	const struct latency_tracker_list *list = rcu_dereference_sched(lock_injections);
	const struct latency_tracker_item *item = list ? lock_find(list, current, lock) : NULL;
	u64 now = latency_tracker_now(), next = this_cpu_read(budget.next), delay;

	if (!item || now > READ_ONCE(deadline) || lock_is_runqueue(lock))
		return;
	delay = irqs_disabled() ? min_t(u64, item->last, MAX_IRQS_OFF_NS) : item->last;
	/* An interrupt may be after the same budget. */
	if (now < next || this_cpu_cmpxchg(budget.next, next, now + CPU_SHARE * delay) != next) {
		this_cpu_inc(budget.skipped);
		return;
	}
	this_cpu_inc(budget.injected);
	while (latency_tracker_now() < now + delay)
		cpu_relax();
}

void lock_inject_stats(struct seq_file *m)
{
	u64 injected = 0, skipped = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		injected += READ_ONCE(per_cpu(budget, cpu).injected);
		skipped += READ_ONCE(per_cpu(budget, cpu).skipped);
	}
	seq_printf(m, "injected %llu\ninjections_skipped %llu\n", injected, skipped);
}

/* ->last is the delay. */
static const char *parse_injection(const struct latency_tracker_knob *knob,
				   struct latency_tracker_item *item)
{
	const char *form = "LOCK@DURATION for at most 10ms, such as mmap_lock@100us";
	char *at = strchr(item->text, '@');
	size_t len;

	if (!at || latency_tracker_parse_duration(skip_spaces(at + 1), &item->last) ||
	    !item->last || item->last > MAX_DELAY_NS)
		return form;
	*at = '\0';
	len = strlen(strim(item->text));
	if (!lock_parse(item, len))
		return form;
	if (!strcasecmp(item->text, "rq_lock") || lock_is_runqueue((void *)item->first))
		return "any lock but rq_lock, which would stall the scheduler";
	if (item->first && !latency_tracker_cpu_rq(0))
		return "only names on a kernel without BTF, where an address might be rq_lock";
	snprintf(item->text + len, sizeof(item->text) - len, "@%llu", item->last);
	return NULL;
}

static const struct latency_tracker_knob_type latency_tracker_type_injections = {
	.parse_item = parse_injection,
};

static int apply(const struct latency_tracker_knob *knob);

LATENCY_TRACKER_KNOB(lock_tracker, inject, injections,
		     "LOCK@DURATION,...: for a minute, delay each contended acquisition",
		     .list = &lock_injections, .apply = apply);

static void expire(struct work_struct *work)
{
	char none[] = "";

	if (latency_tracker_now() > READ_ONCE(deadline) && rcu_access_pointer(lock_injections) &&
	    latency_tracker_knob_set(&inject_knob, none))
		pr_notice("inject has stopped, but could not be cleared\n");
}

static DECLARE_DELAYED_WORK(expiry, expire);

static int apply(const struct latency_tracker_knob *knob)
{
	const struct latency_tracker_list *list;

	rcu_read_lock();
	list = rcu_dereference(lock_injections);
	for (unsigned int i = 0; list && i < list->count; i++) {
		const struct latency_tracker_item *item = &list->item[i];

		/* Anyone may be allowed to read the log, so it gets no address. */
		pr_notice("inject: slowing down %s%s ns for a minute\n",
			  item->first ? "a lock" : "",
			  item->first ? strchr(item->text, '@') : item->text);
	}
	if (!list && READ_ONCE(deadline))
		pr_notice("inject: off\n");
	WRITE_ONCE(deadline, list ? latency_tracker_now() + LIFETIME_NS : 0);
	rcu_read_unlock();

	if (list)
		mod_delayed_work(latency_tracker_workqueue, &expiry,
				 nsecs_to_jiffies(LIFETIME_NS) + 2);
	return 0;
}

/* Act on a value that was given at load. */
void lock_inject_init(void)
{
	apply(&inject_knob);
}

void lock_inject_exit(void)
{
	cancel_delayed_work_sync(&expiry);
}
