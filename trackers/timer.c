// SPDX-License-Identifier: GPL-2.0
/* timer: from when a sleeping task's timer was due until the task runs. */
#include "core/event.h"
#include "core/sched.h"
#include "wrapper/hrtimer.h"

struct sleep {
	u64 left;			/* when the task last left its CPU */
	u64 woken;
	u64 stack;			/* a ticket for what the timer interrupted */
	struct latency_tracker_waker interrupted;
	bool in_kernel;
	bool held;
};

struct cpu_timers {
	/* The timer whose function is running, in a softirq and in an interrupt. */
	struct expiry {
		struct task_struct *task;	/* current; NULL if there is no such timer */
		unsigned long function;
		u64 due;			/* 0 if that cannot be known */
	} expiry[2];
	unsigned int clock_steps;
	u64 stepped;			/* when the last one was noticed; at first 0 */
};

static struct latency_tracker tracker;
static struct latency_tracker_list __rcu *prio;
static DEFINE_PER_CPU(struct cpu_timers, cpu_timers);

static struct expiry *own_expiry(void)
{
	return this_cpu_ptr(&cpu_timers.expiry[!!in_hardirq()]);
}

/* The function may free the timer or set it again, so it is read here. */
static void on_expire_entry(void *data, struct hrtimer *timer, LT_HRTIMER_NOW now)
{
	unsigned int steps = READ_ONCE(timer->base->cpu_base->clock_was_set_seq);
	ktime_t offset = READ_ONCE(timer->base->offset);
	struct cpu_timers *cpu;
	struct expiry *expiry;

	guard(latency_tracker_probe)();
	cpu = this_cpu_ptr(&cpu_timers);
	if (unlikely(steps != cpu->clock_steps || !cpu->stepped)) {
		cpu->stepped = cpu->stepped ? latency_tracker_now() : 1;
		cpu->clock_steps = steps;
	}
	expiry = own_expiry();
	expiry->task = current;
	expiry->function = lt_hrtimer_function(timer);
	/* This is the end of the slack. */
	expiry->due = max_t(s64, hrtimer_get_expires(timer) - offset, 1);
	/* A timer that the clock has jumped over was never due. */
	if (offset && expiry->due < cpu->stepped)
		expiry->due = 0;
}

static void on_expire_exit(void *data, struct hrtimer *timer)
{
	guard(latency_tracker_probe)();
	own_expiry()->task = NULL;
}

/* Whether tasks set timers with this function, as opposed to the tick or a driver. */
static bool serves_tasks(unsigned long function)
{
	static const char *const names[] = {
		"hrtimer_wakeup", "timerfd_tmrproc", "posix_timer_fn", "it_real_fn",
		"alarmtimer_fired",
	};
	static unsigned long known[ARRAY_SIZE(names)];
	char name[LT_MAX_SYMBOL];
	int n;

	for (n = 0; n < ARRAY_SIZE(known); n++) {
		if (READ_ONCE(known[n]) == function)
			return true;
	}
	latency_tracker_symbol(function, name);
	n = match_string(names, ARRAY_SIZE(names), name);
	if (n >= 0)
		WRITE_ONCE(known[n], function);
	return n >= 0;
}

/* A late timer interrupts whatever kept it waiting. */
static noinline void note_interrupted(struct sleep *sleep, struct task_struct *task, u64 late)
{
	struct pt_regs *regs = latency_tracker_irq_regs();
	enum latency_tracker_outlook outlook;

	if (!regs)
		return;
	sleep->interrupted = (struct latency_tracker_waker){ LT_CONTEXT_TASK, current->pid };
	memcpy(sleep->interrupted.comm, current->comm, TASK_COMM_LEN);
	sleep->in_kernel = !user_mode(regs);
	/* The task has yet to wait for its CPU too. */
	outlook = latency_tracker_foresee(&tracker, 0, task, sleep, late * 2, sleep->woken);
	sleep->held = outlook == LT_EVENT_HELD;
	sleep->stack = 0;
	if (sleep->in_kernel && outlook == LT_EVENT_DUE)
		sleep->stack = latency_tracker_stash_task(&tracker, current, regs, true);
}

static noinline void woken_by_timer(struct task_struct *task, const struct expiry *expiry)
{
	struct latency_tracker_entry *entry;
	struct sleep *sleep;
	u64 start;

	/* A task that has yet to leave its CPU has not slept. */
	if (task == current || READ_ONCE(task->__state) & TASK_RTLOCK_WAIT ||
	    !serves_tasks(expiry->function))
		return;
	/* Pairs with the release in finish_task(), which follows the write of ->left. */
	if (!expiry->due || smp_load_acquire(&task->on_cpu)) {
		latency_tracker_count(&tracker, LT_DROPPED_MISSED);
		return;
	}
	entry = latency_tracker_obtain(&tracker, task);
	if (!entry)
		return;
	latency_tracker_remember(&tracker, LT_MEMO_WOKEN, entry);
	sleep = latency_tracker_entry_priv(entry);
	sleep->woken = latency_tracker_now();
	sleep->interrupted.context = LT_CONTEXT_NONE;
	sleep->held = false;

	/* Nothing is late that fires within its slack, or for a time that was already past. */
	start = min(max(expiry->due, sleep->left), sleep->woken);
	if (unlikely(sleep->woken - start >= READ_ONCE(tracker.threshold) / 2))
		note_interrupted(sleep, task, sleep->woken - start);
	latency_tracker_begin(entry, 0, start);
}

static void on_waking(void *data, struct task_struct *task)
{
	if (in_task())
		return;
	guard(latency_tracker_probe)();
	/* With PREEMPT_RT another softirq can preempt that of the timers. */
	if (own_expiry()->task == current)
		woken_by_timer(task, own_expiry());
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct latency_tracker_entry *entry;
	u64 now = latency_tracker_now();

	entry = latency_tracker_leaving(&tracker, prev, prev_state);
	if (likely(entry)) {
		((struct sleep *)latency_tracker_entry_priv(entry))->left = now;
		WRITE_ONCE(entry->start, 0);
	}

	entry = latency_tracker_arriving(&tracker, next);
	if (entry && READ_ONCE(entry->start))
		latency_tracker_end(&tracker, entry, next, now);
}

static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	LATENCY_TRACKER_PROBE(hrtimer_expire_exit, on_expire_exit),
	LATENCY_TRACKER_PROBE(hrtimer_expire_entry, on_expire_entry),
	LATENCY_TRACKER_PROBE(sched_waking, on_waking),
	{}
};

static void reset_cpu(unsigned int cpu)
{
	per_cpu(cpu_timers, cpu) = (struct cpu_timers){};
}

static bool filter(struct task_struct *task, void *data)
{
	return latency_tracker_prio_admits(rcu_dereference_sched(prio), task);
}

static bool waiting(struct task_struct *task, struct latency_tracker_entry *entry)
{
	return !READ_ONCE(task->on_cpu);
}

static void prepare(struct latency_tracker_report *r)
{
	r->held = !r->open && ((struct sleep *)r->data)->held;
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_timer_latency *event = record;
	struct sleep *sleep = r->data;

	event->prio = r->task->prio;
	event->runnable_ns = clamp_t(s64, r->now - sleep->woken, 0, r->delay);
	event->late_ns = r->delay - event->runnable_ns;
	if (sleep->interrupted.context == LT_CONTEXT_NONE)
		return;
	event->interrupted_comm = latency_tracker_comm(r, sleep->interrupted.comm);
	event->interrupted_pid = sleep->interrupted.pid;
	if (sleep->in_kernel)
		event->interrupted_stack = latency_tracker_stashed_stack(r, sleep->stack);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("timer"),
	.threshold = NSEC_PER_MSEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct sleep),
	.cpu_bytes = sizeof(struct cpu_timers),
	.probes = probes,
	.event = &latency_tracker_timer_latency,
	.timeout_event = &latency_tracker_timer_timeout,
	.filter = filter,
	.waiting = waiting,
	.prepare = prepare,
	.describe = describe,
	.reset_cpu = reset_cpu,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, prio, prio, "priorities to track: a range such as 0-49, or rt",
		     .list = &prio, .filter = true);

MODULE_DESCRIPTION("Reports tasks that run late after a timed sleep, and why");
MODULE_LICENSE("GPL");
