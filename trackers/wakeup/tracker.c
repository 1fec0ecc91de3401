// SPDX-License-Identifier: GPL-2.0
/* wakeup: from runnable to running, with what kept the task from its CPU. */
#include "core/event.h"
#include "history.h"
#include "wrapper/irq.h"

enum reason {
	WOKEN,
	NEW,
	PREEMPTED,
};

static const char *const reasons[] = {
	[WOKEN] = "woken",
	[NEW] = "new",
	[PREEMPTED] = "preempted",
	NULL
};

static const char *const causes[NR_PARTS] = {
	[PART_TASKS] = "task",
	[PART_THROTTLED] = "throttled",
	[PART_IRQ] = "irq",
	[PART_IDLE] = "idle",
	[PART_UNKNOWN] = "unknown",
};

static const char *const groups[] = { "culprit", NULL };

static struct latency_tracker tracker;
static struct latency_tracker_list __rcu *prio;

static __always_inline void begin(struct latency_tracker_entry *entry, struct task_struct *task,
				  enum reason reason, u64 now)
{
	struct wait *wait = latency_tracker_entry_priv(entry);

	wait->group = lt_task_group(task);
	wait->leg.earlier = 0;
	leg_begin(&wait->leg, task, task_cpu(task), now);
	latency_tracker_begin(entry, reason, now);
}

static __always_inline void wake(struct latency_tracker_entry *entry, struct task_struct *task,
				 enum reason reason, u64 now)
{
	entry = entry ?: latency_tracker_keep(&tracker, task);
	/* A task that was preempted on its way to sleep has been waiting since then. */
	if (unlikely(!entry || (READ_ONCE(entry->start) && entry->kind == PREEMPTED)))
		return;
	latency_tracker_remember(&tracker, LT_MEMO_WOKEN, entry);
	latency_tracker_note_waker(&((struct wait *)latency_tracker_entry_priv(entry))->waker);
	begin(entry, task, reason, now);
}

static void on_waking(void *data, struct task_struct *task)
{
	struct latency_tracker_entry *entry;
	u64 now;

	guard(latency_tracker_probe)();
	entry = latency_tracker_waking(&tracker, task, &now);
	wake(entry, task, WOKEN, now);
}

static void on_new_task(void *data, struct task_struct *task)
{
	wake(NULL, task, NEW, latency_tracker_now());
}

/*
 * A task goes to sleep with a wait open. Either a waker is at work this moment,
 * or an earlier wakeup found the task still running and so began no wait.
 */
static noinline void drop_phantom(struct latency_tracker_entry *entry, struct task_struct *task)
{
	u64 start = READ_ONCE(entry->start);

	/* Pairs with latency_tracker_begin(): the waker locks before it begins the wait. */
	smp_rmb();
	if (entry->kind == WOKEN && raw_spin_is_locked(&task->pi_lock))
		return;
	/* A waker that has unlocked has left the task waking. */
	smp_rmb();
	if (entry->kind != WOKEN || READ_ONCE(task->__state) != TASK_WAKING)
		cmpxchg(&entry->start, start, 0);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct latency_tracker_entry *entry;
	u64 now = latency_tracker_switch_time(&tracker);

	if (unlikely(prev_state & TASK_DEAD)) {
		history_exit(prev, now);
		latency_tracker_forget(&tracker, prev);
	} else if (likely(latency_tracker_blocks(preempt, prev))) {
		entry = latency_tracker_recall(&tracker, LT_MEMO_RUNNING, prev);
		if (entry && unlikely(READ_ONCE(entry->start)))
			drop_phantom(entry, prev);
	} else {
		entry = latency_tracker_leaving(&tracker, prev, TASK_RUNNING);
		if (likely(entry))
			begin(entry, prev, PREEMPTED, now);
	}

	entry = latency_tracker_arriving(&tracker, next);
	if (likely(entry))
		latency_tracker_end(&tracker, entry, next, now);
	history_switch(next, now);
}

static void on_migrate(void *data, struct task_struct *task, int cpu)
{
	struct latency_tracker_entry *entry = latency_tracker_recall(&tracker, LT_MEMO_WOKEN, task);
	struct wait *wait;
	u64 now;

	if (!entry || !READ_ONCE(entry->start))
		return;
	wait = latency_tracker_entry_priv(entry);
	now = latency_tracker_now();
	/* A wakeup that picks another CPU has not waited on this one. */
	if (READ_ONCE(task->__state) != TASK_WAKING) {
		leg_end(&wait->leg, task, now);
		wait->leg.earlier = leg_save(&wait->leg);
		wait->leg.from = now;
	}
	leg_begin(&wait->leg, task, cpu, now);
}

/* Each exit is attached before its entry, so that none is missed. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(softirq_exit, on_softirq_exit),
	LATENCY_TRACKER_PROBE(softirq_entry, on_softirq_entry),
	LATENCY_TRACKER_PROBE(irq_handler_exit, on_irq_exit),
	LATENCY_TRACKER_PROBE(irq_handler_entry, on_irq_entry),
	LT_VECTOR_PROBES(exit, on_vector_exit)
	LT_VECTOR_PROBES(entry, on_vector_entry)
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	LATENCY_TRACKER_PROBE(sched_migrate_task, on_migrate),
	LATENCY_TRACKER_PROBE(sched_waking, on_waking),
	LATENCY_TRACKER_PROBE(sched_wakeup_new, on_new_task),
	{}
};

static bool runnable_and_waiting(struct task_struct *task)
{
	return (task_is_running(task) || READ_ONCE(task->__state) == TASK_WAKING) &&
	       !READ_ONCE(task->on_cpu);
}

static int adopt(struct task_struct *task)
{
	return runnable_and_waiting(task) ? PREEMPTED : -1;
}

static bool waiting(struct task_struct *task, struct latency_tracker_entry *entry)
{
	if (READ_ONCE(entry->kind) == PREEMPTED)
		return !READ_ONCE(task->on_cpu);
	return runnable_and_waiting(task);
}

static bool filter(struct task_struct *task, void *data)
{
	return latency_tracker_prio_admits(rcu_dereference_sched(prio), task);
}

/* At the switch we hold the runqueue lock, so no task that is queued here can start. */
static bool stack_at_rest(struct latency_tracker_report *r, struct task_struct *task)
{
	return !r->open && task && (task == current || lt_task_queued_here(task));
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_wakeup_latency *event = record;
	struct wait *wait = r->data;
	struct verdict verdict;

	event->prio = r->task->prio;
	event->reason = latency_tracker_text(reasons[r->kind]);
	if (r->kind != PREEMPTED && wait->waker.context == LT_CONTEXT_TASK) {
		event->waker_comm = latency_tracker_comm(r, wait->waker.comm);
		event->waker_pid = wait->waker.pid;
	}

	cause_find(r, &verdict);
	event->cause = latency_tracker_text(causes[verdict.cause]);
	event->tasks_ns = verdict.part[PART_TASKS];
	event->throttled_ns = verdict.part[PART_THROTTLED];
	event->irq_ns = verdict.part[PART_IRQ];
	event->idle_ns = verdict.part[PART_IDLE];
	event->unknown_ns = verdict.part[PART_UNKNOWN];
	event->culprit_comm = latency_tracker_comm(r, verdict.culprit.comm);
	event->culprit_pid = verdict.culprit.pid;
	event->culprit_cgroup = verdict.culprit.cgroup;
	event->culprit_ns = verdict.culprit_ns;
	if (stack_at_rest(r, verdict.culprit_task))
		event->culprit_stack = latency_tracker_task_stack(r, verdict.culprit_task);
	event->idle_cpu = cause_idle_cpu(r);
	if (r->open)
		((struct lt_wakeup_timeout *)record)->partial = r->partial;
}

/* A task is to blame only for the waits that tasks caused. */
static struct latency_tracker_text group(struct latency_tracker_report *r, unsigned int n)
{
	struct latency_tracker_text label;
	struct verdict verdict;

	cause_find(r, &verdict);
	label = latency_tracker_printf(r, "cause=%s culprit_comm=", causes[verdict.cause]);
	if (verdict.cause != PART_TASKS)
		latency_tracker_identify(&verdict.culprit, NULL);
	latency_tracker_comm(r, verdict.culprit.comm);
	latency_tracker_printf(r, " culprit_pid=%d", verdict.culprit.pid);
	return latency_tracker_extend(r, label);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("wakeup"),
	.threshold = 10 * NSEC_PER_MSEC,
	.timeout = NSEC_PER_SEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct wait),
	.shares_moments = true,
	.kinds = reasons,
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_wakeup_latency,
	.timeout_event = &latency_tracker_wakeup_timeout,
	.filter = filter,
	.adopt = adopt,
	.waiting = waiting,
	.describe = describe,
	.group = group,
	.reset_cpu = history_reset_cpu,
	.start = history_start,
	.stop = history_stop,
};

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, reasons, set, "reasons to track", .value = &tracker.kinds_off);
LATENCY_TRACKER_KNOB(tracker, prio, prio, "priorities to track: a range such as 0-49, or rt",
		     .list = &prio, .filter = true);

static int __init wakeup_init(void)
{
	int err;

	tracker.cpu_bytes = history_cpu_bytes() + cause_cpu_bytes();
	err = history_alloc() ?: cause_alloc() ?: latency_tracker_create(&tracker);
	if (err) {
		cause_free();
		history_free();
	}
	return err;
}
module_init(wakeup_init);

static void __exit wakeup_exit(void)
{
	latency_tracker_destroy(&tracker);
	cause_free();
	history_free();
}
module_exit(wakeup_exit);

MODULE_DESCRIPTION("Reports runnable tasks that wait too long for a CPU, and why");
MODULE_LICENSE("GPL");
