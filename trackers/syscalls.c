// SPDX-License-Identifier: GPL-2.0
/*
 * syscalls: from a call's entry to its exit. The stack at the exit says nothing, so
 * once a call has grown long one is kept from the state in which it has spent the
 * most time: as the task comes back to a CPU or, while it runs, from a timer interrupt.
 */
#include <linux/compat.h>
#include <trace/events/syscalls.h>

#include "core/event.h"
#include "core/sched.h"
#include "wrapper/hrtimer.h"

/* Only kernel threads are ever parked, and they make no calls. */
#define RUNNING		LT_PARKED
#define NO_STACK	LT_NR_STATES

static const char *const states[LT_NR_STATES + 1] = {
	[LT_SLEEPING] = "sleeping",
	[LT_UNINTERRUPTIBLE] = "uninterruptible",
	[LT_IO] = "io",
	[LT_PREEMPTED] = "preempted",
	[LT_STOPPED] = "stopped",
	[RUNNING] = "running",
};

/* While a call is open, its entry's kind is the state that the task is in. */
struct call {
	int nr;
	bool compat;
	bool eventful;			/* the members below are this call's */
	u8 stack_state;			/* what the stack stands for, or NO_STACK */
	u8 outlook;			/* and what was foreseen for it */
	u64 stack;			/* a ticket */
	u64 stack_ns;			/* the length of its stretch */
	union {
		u64 left;
		long ret;
	};
	u64 woken;
	u64 spent[RUNNING];
};

static_assert(sizeof(struct call) <= 80);

static struct latency_tracker tracker;
static struct latency_tracker_list __rcu *numbers;
static u64 started;

static struct call *eventful_call(struct latency_tracker_entry *entry)
{
	struct call *call = latency_tracker_entry_priv(entry);

	if (!call->eventful) {
		memset(call->spent, 0, sizeof(call->spent));
		call->stack_state = NO_STACK;
		call->eventful = true;
	}
	return call;
}

/* The state that has taken most of @elapsed, and how much. */
static unsigned int main_state(const struct call *call, u64 elapsed, u64 *ns)
{
	unsigned int most = 0;
	s64 running = elapsed;

	for (unsigned int state = 0; state < RUNNING; state++) {
		running -= call->spent[state];
		if (call->spent[state] > call->spent[most])
			most = state;
	}
	*ns = max_t(s64, running, call->spent[most]);
	return *ns == call->spent[most] ? most : RUNNING;
}

static bool filter(struct task_struct *task, void *data)
{
	return latency_tracker_list_admits(rcu_dereference_sched(numbers),
					   ((struct call *)data)->nr);
}

/* Whether a call that has taken so long already is worth a stack. */
static bool growing_long(u64 start, u64 now)
{
	return (s64)(now - start) >= (s64)READ_ONCE(tracker.threshold) / 4;
}

/* Keep the stack of a stretch of @ns in the main state, unless the one in hand is as good. */
static void sample(struct call *call, struct task_struct *task, struct pt_regs *regs,
		   unsigned int state, u64 ns, u64 elapsed, u64 now)
{
	bool better = call->stack_state != state || ns > call->stack_ns + call->stack_ns / 4;
	enum latency_tracker_outlook outlook;

	if ((!better && call->outlook == LT_EVENT_DUE) ||
	    READ_ONCE(tracker.kinds_off) & BIT(state) || !filter(task, call) ||
	    !latency_tracker_task_passes(&tracker, task))
		return;
	outlook = latency_tracker_foresee(&tracker, state, task, call,
					  max(elapsed + elapsed / 8, READ_ONCE(tracker.threshold)),
					  now);
	if (!better && outlook != LT_EVENT_DUE)
		return;
	call->stack = latency_tracker_stash_task(&tracker, task, regs, outlook == LT_EVENT_DUE);
	call->stack_state = state;
	call->stack_ns = ns;
	call->outlook = outlook;
}

static void on_enter(void *data, struct pt_regs *regs, long nr)
{
	struct latency_tracker_entry *entry;
	struct call *call;

	guard(latency_tracker_probe)();
	entry = latency_tracker_recall(&tracker, LT_MEMO_RUNNING, current);
	if (unlikely(!entry)) {
		entry = latency_tracker_keep(&tracker, current);
		if (!entry)
			return;
		latency_tracker_remember(&tracker, LT_MEMO_RUNNING, entry);
	}
	call = latency_tracker_entry_priv(entry);
	call->nr = nr;
	call->compat = in_compat_syscall();
	call->eventful = false;
	latency_tracker_begin(entry, RUNNING, latency_tracker_now());
}

static void on_exit(void *data, struct pt_regs *regs, long ret)
{
	struct latency_tracker_entry *entry;
	struct call *call;
	u64 now, ns;

	guard(latency_tracker_probe)();
	entry = latency_tracker_recall(&tracker, LT_MEMO_RUNNING, current);
	if (unlikely(!entry || !entry->start)) {
		/* A new child, or a call that seccomp refused, returns without entering. */
		if (!entry && current->start_time <= READ_ONCE(started))
			latency_tracker_count(&tracker, LT_DROPPED_UNPAIRED);
		return;
	}
	now = latency_tracker_now();
	call = latency_tracker_entry_priv(entry);
	call->ret = ret;
	if (call->eventful)
		WRITE_ONCE(entry->kind, main_state(call, now - entry->start, &ns));
	latency_tracker_end(&tracker, entry, current, now);
}

/* A task that is woken before it has left its CPU spends no time asleep. */
static void on_waking(void *data, struct task_struct *task)
{
	struct latency_tracker_entry *entry;
	struct call *call;

	guard(latency_tracker_probe)();
	entry = task->flags & PF_KTHREAD ? NULL : latency_tracker_find(&tracker, task);
	if (!entry)
		return;
	latency_tracker_remember(&tracker, LT_MEMO_WOKEN, entry);
	call = latency_tracker_entry_priv(entry);
	WRITE_ONCE(call->woken, latency_tracker_now());
}

static void came_back(struct latency_tracker_entry *entry, struct task_struct *task, u64 now)
{
	struct call *call = latency_tracker_entry_priv(entry);
	u64 away = max_t(s64, now - call->left, 0), elapsed = now - entry->start, ns;
	u64 asleep = clamp_t(s64, READ_ONCE(call->woken) - call->left, 0, away);
	unsigned int was = entry->kind, state;

	call->spent[was] += asleep;
	call->spent[LT_PREEMPTED] += away - asleep;
	WRITE_ONCE(entry->kind, RUNNING);
	if (likely(!growing_long(entry->start, now)))
		return;
	state = main_state(call, elapsed, &ns);
	if (state == LT_PREEMPTED)
		sample(call, task, NULL, state, away - asleep, elapsed, now);
	else if (state == was)
		sample(call, task, NULL, state, asleep, elapsed, now);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct latency_tracker_entry *entry = NULL;
	u64 now = latency_tracker_now();

	if (unlikely(prev_state & TASK_DEAD))
		latency_tracker_forget(&tracker, prev);
	else if (!(prev->flags & PF_KTHREAD))
		entry = latency_tracker_recall(&tracker, LT_MEMO_RUNNING, prev);
	if (entry && entry->start) {
		struct call *call = eventful_call(entry);

		call->left = now;
		WRITE_ONCE(call->woken, 0);
		WRITE_ONCE(entry->kind, latency_tracker_left(preempt, prev, prev_state));
	}

	entry = next->flags & PF_KTHREAD ? NULL : latency_tracker_arriving(&tracker, next);
	if (entry && entry->start && entry->kind != RUNNING)
		came_back(entry, next, now);
}

/* Any timer will do, and the tick is one. */
static void on_timer(void *data, struct hrtimer *timer, LT_HRTIMER_NOW unused)
{
	struct pt_regs *regs = latency_tracker_irq_regs();
	struct latency_tracker_entry *entry;
	u64 now, ns;

	if (!regs || user_mode(regs) || current->flags & PF_KTHREAD)
		return;
	entry = latency_tracker_recall(&tracker, LT_MEMO_RUNNING, current);
	if (!entry || !entry->start)
		return;
	now = latency_tracker_now();
	if (growing_long(entry->start, now) &&
	    main_state(eventful_call(entry), now - entry->start, &ns) == RUNNING)
		sample(eventful_call(entry), current, regs, RUNNING, ns, now - entry->start, now);
}

/* The entry comes last, so that all else sees each call that it opens. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	LATENCY_TRACKER_PROBE(sched_waking, on_waking),
	LATENCY_TRACKER_PROBE(hrtimer_expire_entry, on_timer),
	LATENCY_TRACKER_PROBE(sys_exit, on_exit),
	LATENCY_TRACKER_PROBE(sys_enter, on_enter),
	{}
};

static int start(void)
{
	WRITE_ONCE(started, latency_tracker_now());
	return 0;
}

static void prepare(struct latency_tracker_report *r)
{
	struct call *call = r->data;

	/* The core takes the stack of a call that is asleep now. */
	if (r->open && r->kind != RUNNING)
		return;
	if (!call->eventful || call->stack_state != r->kind) {
		latency_tracker_use_sleeper(r, NULL);
		return;
	}
	latency_tracker_use_stashed(r, call->stack);
	r->held = !r->open && call->outlook == LT_EVENT_HELD;
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_syscalls_timeout *timeout = record;
	struct lt_syscalls_latency *event = record;
	struct call *call = r->data;

	if (r->open) {
		timeout->nr = call->nr;
		timeout->compat = call->compat;
		timeout->state = latency_tracker_text(states[r->kind]);
		return;
	}
	event->nr = call->nr;
	event->compat = call->compat;
	event->ret = call->ret;
	event->state = latency_tracker_text(states[r->kind]);
}

static const char *const groups[] = { "nr", NULL };

static struct latency_tracker_text group(struct latency_tracker_report *r, unsigned int n)
{
	struct call *call = r->data;

	return latency_tracker_printf(r, "nr=%d compat=%d", call->nr, call->compat);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("syscalls"),
	.threshold = 100 * NSEC_PER_MSEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct call),
	.kinds = states,
	.idle_kinds = BIT(LT_SLEEPING),
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_syscalls_latency,
	.timeout_event = &latency_tracker_syscalls_timeout,
	.filter = filter,
	.prepare = prepare,
	.describe = describe,
	.group = group,
	.start = start,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, states, set, "states to track", .value = &tracker.kinds_off);
LATENCY_TRACKER_KNOB(tracker, numbers, ranges, "calls to track, by number", .list = &numbers,
		     .max = INT_MAX, .filter = true);

MODULE_DESCRIPTION("Reports slow system calls, and where they spent their time");
MODULE_LICENSE("GPL");
