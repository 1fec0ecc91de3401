// SPDX-License-Identifier: GPL-2.0
/* oncpu: one unbroken run of a task, with what perf's counters counted meanwhile. */
#include "core/event.h"
#include "core/sched.h"
#include "trackers/oncpu/counters.h"

struct run {
	bool preempted;
};

static struct latency_tracker tracker;
static struct latency_tracker_list __rcu *counters;
static bool counting;

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct latency_tracker_entry *entry;
	u64 now = latency_tracker_now();

	lt_counters_switch();

	entry = likely(prev->pid) ? latency_tracker_recall(&tracker, LT_MEMO_RUNNING, prev) : NULL;
	if (likely(entry)) {
		struct run *run = latency_tracker_entry_priv(entry);

		run->preempted = !latency_tracker_blocks(preempt, prev);
		latency_tracker_end(&tracker, entry, prev, now);
		if (unlikely(prev_state & TASK_DEAD))
			latency_tracker_forget(&tracker, prev);
	}

	if (unlikely(!next->pid))
		return;
	entry = latency_tracker_obtain(&tracker, next);
	if (likely(entry)) {
		latency_tracker_remember(&tracker, LT_MEMO_RUNNING, entry);
		latency_tracker_begin(entry, 0, now);
	}
}

static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	{}
};

static bool running(struct task_struct *task, struct latency_tracker_entry *entry)
{
	return READ_ONCE(task->on_cpu);
}

static int adopt(struct task_struct *task)
{
	return running(task, NULL) ? 0 : -1;
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_oncpu_timeout *timeout = record;
	struct lt_oncpu_latency *event = record;
	struct run *run = r->data;

	if (r->open) {
		timeout->partial = r->partial;
		timeout->prio = r->task->prio;
		return;
	}
	event->prio = r->task->prio;
	event->preempted = run->preempted;
	event->counters = lt_counters_text(r);
}

static int apply_counters(const struct latency_tracker_knob *knob);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, counters, counters, "up to four perf events to count over each run",
		     .list = &counters, .apply = apply_counters);

static int open_counters(void)
{
	return lt_counters_open(&counters_knob, rcu_dereference_protected(tracker.cpus, true));
}

/* While tracking is off the counters are only tried, so that a bad one is still refused. */
static int apply_counters(const struct latency_tracker_knob *knob)
{
	int err = open_counters();

	if (!counting)
		lt_counters_close();
	return err;
}

static int start(void)
{
	int err = open_counters();

	counting = !err;
	return err;
}

static void stop(void)
{
	counting = false;
	lt_counters_close();
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("oncpu"),
	.threshold = 100 * NSEC_PER_MSEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct run),
	.probes = probes,
	.event = &latency_tracker_oncpu_latency,
	.timeout_event = &latency_tracker_oncpu_timeout,
	.adopt = adopt,
	.waiting = running,
	.describe = describe,
	.start = start,
	.stop = stop,
};

static int __init oncpu_init(void)
{
	int err = lt_counters_init();

	if (err)
		return err;
	kernel_param_lock(THIS_MODULE);
	cpus_knob.apply = apply_counters;
	if (!tracker.tracking_on)
		err = apply_counters(&counters_knob);
	kernel_param_unlock(THIS_MODULE);
	err = err ?: latency_tracker_create(&tracker);
	if (err)
		lt_counters_exit();
	return err;
}
module_init(oncpu_init);

static void __exit oncpu_exit(void)
{
	latency_tracker_destroy(&tracker);
	lt_counters_exit();
}
module_exit(oncpu_exit);

MODULE_DESCRIPTION("Reports tasks that run unbroken too long, with perf counters");
MODULE_LICENSE("GPL");
