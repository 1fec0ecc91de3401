// SPDX-License-Identifier: GPL-2.0
/* offcpu: from leaving a CPU to running again, with the waker and the wakers before it. */
#include "core/event.h"
#include "core/sched.h"

#define CHAIN_LINKS 4

struct wait {
	u64 woken;			/* 0 until it is */
	struct latency_tracker_waker waker;

	/* The task's last sleep over the threshold. */
	u64 released;
	u64 blocked;
	u64 chain;			/* tickets for the stash */
	u64 waker_stack;
	bool held;
};

static const char *const contexts[] = {
	[LT_CONTEXT_NONE] = "none",
	[LT_CONTEXT_TASK] = "task",
	[LT_CONTEXT_SOFTIRQ] = "softirq",
	[LT_CONTEXT_HARDIRQ] = "hardirq",
};

static struct latency_tracker tracker;
static u64 user_stacks;

/* The waker and then, if the waker's own sleep explains most of this one, its chain. */
static u64 stash_chain(struct wait *wait)
{
	struct latency_tracker_waker chain[CHAIN_LINKS] __aligned(8) = { { wait->waker.context } };
	struct latency_tracker_entry *entry = NULL;
	size_t size = sizeof(chain[0]);

	if (wait->waker.context == LT_CONTEXT_TASK) {
		chain[0] = wait->waker;
		entry = latency_tracker_own(&tracker);
	}
	if (entry) {
		struct wait *own = latency_tracker_entry_priv(entry);

		if (wait->released - own->released <= min(wait->blocked / 2, own->blocked))
			size += latency_tracker_unstash(own->chain, chain + 1,
							sizeof(chain) - size);
	}
	return latency_tracker_stash(chain, size);
}

/* Returns whether the waker's stack is wanted. */
static noinline bool note_long_sleep(struct latency_tracker_entry *entry, struct task_struct *task,
				     u64 start)
{
	struct wait *wait = latency_tracker_entry_priv(entry);
	enum latency_tracker_outlook outlook;

	if (!start || wait->woken <= start || entry->kind == LT_PREEMPTED)
		return false;
	wait->released = wait->woken;
	wait->blocked = wait->woken - start;
	wait->chain = stash_chain(wait);
	wait->waker_stack = 0;
	outlook = latency_tracker_foresee(&tracker, entry->kind, task, wait, wait->blocked,
					  wait->woken);
	wait->held = outlook == LT_EVENT_HELD;
	return outlook == LT_EVENT_DUE;
}

/* This may come before the task has left its CPU, or never be followed by a sleep. */
static void on_waking(void *data, struct task_struct *task)
{
	struct latency_tracker_entry *entry;
	struct wait *wait;
	u64 start, now;

	guard(latency_tracker_probe)();
	entry = latency_tracker_waking(&tracker, task, &now);
	if (unlikely(!entry)) {
		entry = READ_ONCE(task->on_cpu) ? latency_tracker_keep(&tracker, task) : NULL;
		if (!entry)
			return;
	}
	latency_tracker_remember(&tracker, LT_MEMO_WOKEN, entry);
	wait = latency_tracker_entry_priv(entry);
	latency_tracker_note_waker(&wait->waker);
	wait->woken = now;

	start = READ_ONCE(entry->start);
	if (unlikely(now - start >= READ_ONCE(tracker.threshold)) &&
	    note_long_sleep(entry, task, start))
		wait->waker_stack = latency_tracker_stash_stack(&tracker);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct latency_tracker_entry *leaving, *arriving;
	unsigned int state = latency_tracker_left(preempt, prev, prev_state);
	u64 now;

	leaving = latency_tracker_leaving(&tracker, prev, prev_state);
	arriving = latency_tracker_arriving(&tracker, next);
	now = latency_tracker_switch_time(&tracker);
	if (likely(leaving))
		latency_tracker_begin(leaving, state, now);
	if (likely(arriving)) {
		latency_tracker_end(&tracker, arriving, next, now);
		((struct wait *)latency_tracker_entry_priv(arriving))->woken = 0;
	}
}

static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	LATENCY_TRACKER_PROBE(sched_waking, on_waking),
	{}
};

static int adopt(struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	if (READ_ONCE(task->on_cpu) || state & TASK_NEW)
		return -1;
	if (state == TASK_RUNNING || state & TASK_WAKING)
		return LT_PREEMPTED;
	return latency_tracker_state(task, state);
}

static bool waiting(struct task_struct *task, struct latency_tracker_entry *entry)
{
	return !READ_ONCE(task->on_cpu);
}

static bool woken_from_long_sleep(struct latency_tracker_report *r)
{
	struct wait *wait = r->data;

	return !r->open && r->kind != LT_PREEMPTED && wait->woken && wait->woken == wait->released;
}

static void prepare(struct latency_tracker_report *r)
{
	r->held = woken_from_long_sleep(r) && ((struct wait *)r->data)->held;
}

static struct latency_tracker_text chain_text(struct latency_tracker_report *r, u64 ticket)
{
	struct latency_tracker_waker chain[CHAIN_LINKS] = { ((struct wait *)r->data)->waker };
	size_t links = latency_tracker_unstash(ticket, chain, sizeof(chain)) / sizeof(chain[0]);
	struct latency_tracker_text text = latency_tracker_puts(r, "");

	if (!links)
		chain[links++] = ((struct wait *)r->data)->waker;
	for (size_t i = 0; i < links; i++) {
		if (i)
			latency_tracker_puts(r, "<-");
		if (chain[i].context == LT_CONTEXT_TASK) {
			latency_tracker_comm(r, chain[i].comm);
			latency_tracker_puts(r, ":");
			latency_tracker_number(r, chain[i].pid);
		} else {
			latency_tracker_puts(r, contexts[chain[i].context]);
		}
	}
	return latency_tracker_extend(r, text);
}

static void describe_wakeup(struct latency_tracker_report *r, struct lt_offcpu_latency *event)
{
	bool long_sleep = woken_from_long_sleep(r);
	struct wait *wait = r->data;
	u64 stack = long_sleep ? wait->waker_stack : 0;

	event->blocked_ns = clamp_t(s64, wait->woken - (r->now - r->delay), 0, r->delay);
	event->waker_context = latency_tracker_text(contexts[wait->waker.context]);
	if (wait->waker.context == LT_CONTEXT_TASK) {
		event->waker_comm = latency_tracker_comm(r, wait->waker.comm);
		event->waker_pid = wait->waker.pid;
	}
	event->chain = chain_text(r, long_sleep ? wait->chain : 0);
	if (event->blocked_ns && event->blocked_ns >= READ_ONCE(tracker.threshold))
		event->waker_stack = latency_tracker_stashed_stack(r, stack);
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct latency_tracker_text state = latency_tracker_text(latency_tracker_states[r->kind]);
	struct lt_offcpu_timeout *timeout = record;
	struct lt_offcpu_latency *event = record;
	struct wait *wait = r->data;

	if (r->open) {
		timeout->state = state;
		timeout->partial = r->partial;
		return;
	}
	event->state = state;
	event->waker_context = latency_tracker_text(contexts[LT_CONTEXT_NONE]);
	if (r->kind != LT_PREEMPTED && wait->woken)
		describe_wakeup(r, event);
	else if (r->kind != LT_PREEMPTED)
		event->blocked_ns = r->delay;
	event->runnable_ns = r->delay - event->blocked_ns;
	if (READ_ONCE(user_stacks) && READ_ONCE(tracker.stacks))
		r->user_stack = &event->user_stack;
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("offcpu"),
	.threshold = 100 * NSEC_PER_MSEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct wait),
	.shares_moments = true,
	.kinds = latency_tracker_states,
	.kinds_off = BIT(LT_PARKED),
	.idle_kinds = BIT(LT_SLEEPING) | BIT(LT_PARKED),
	.probes = probes,
	.event = &latency_tracker_offcpu_latency,
	.timeout_event = &latency_tracker_offcpu_timeout,
	.adopt = adopt,
	.waiting = waiting,
	.prepare = prepare,
	.describe = describe,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, states, set, "states to track", .value = &tracker.kinds_off);
LATENCY_TRACKER_KNOB(tracker, user_stacks, bool, "1 adds the user stack, by frame pointers",
		     .value = &user_stacks);

MODULE_DESCRIPTION("Reports tasks that stay off the CPU too long, and who woke them");
MODULE_LICENSE("GPL");
