// SPDX-License-Identifier: GPL-2.0
/*
 * One reading of the clock for all trackers that hook the same switch or wakeup.
 * While two or more run, a probe that goes before theirs takes it for them.
 */
#include "core/core.h"
#include "core/sched.h"

DEFINE_STATIC_KEY_FALSE(latency_tracker_clock_shared);
EXPORT_SYMBOL_GPL(latency_tracker_clock_shared);
DEFINE_PER_CPU(u64, latency_tracker_sched_time);
EXPORT_PER_CPU_SYMBOL_GPL(latency_tracker_sched_time);

static unsigned int users;

/* A wakeup in an interrupt between two probes only makes the time more recent. */
static void stamp_waking(void *data, struct task_struct *task)
{
	this_cpu_write(latency_tracker_sched_time, latency_tracker_now());
}

static void stamp_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	this_cpu_write(latency_tracker_sched_time, latency_tracker_now());
}

static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_waking, stamp_waking),
	LATENCY_TRACKER_PROBE(sched_switch, stamp_switch),
	{}
};

int lt_clock_join(struct latency_tracker *t)
{
	int err;

	lockdep_assert_held(&lt_config_lock);
	if (!t->shares_clock || ++users != 2)
		return 0;
	err = lt_probes_attach(t->name, probes, NULL, TRACEPOINT_DEFAULT_PRIO + 1);
	if (err) {
		users--;
		return err;
	}
	/* Every event that is under way from here on has been stamped. */
	synchronize_rcu();
	static_branch_enable(&latency_tracker_clock_shared);
	return 0;
}

void lt_clock_leave(struct latency_tracker *t)
{
	lockdep_assert_held(&lt_config_lock);
	if (!t->shares_clock || users-- != 2)
		return;
	static_branch_disable(&latency_tracker_clock_shared);
	synchronize_rcu();
	lt_probes_detach(probes, NULL);
}
