/* SPDX-License-Identifier: GPL-2.0 */
/* What trackers that watch the scheduler have in common. */
#ifndef _LATENCY_TRACKER_SCHED_H
#define _LATENCY_TRACKER_SCHED_H

#include <linux/mm_types.h>
#include <linux/sched.h>
#include <trace/events/sched.h>

#include "latency_tracker.h"

/* Why a task is off its CPU. */
enum latency_tracker_state {
	LT_SLEEPING,
	LT_UNINTERRUPTIBLE,
	LT_IO,
	LT_PREEMPTED,
	LT_STOPPED,
	LT_PARKED,
	LT_NR_STATES,
};

extern const char *const latency_tracker_states[LT_NR_STATES + 1];

struct task_struct *latency_tracker_find_task(pid_t pid);
enum latency_tracker_state latency_tracker_state(struct task_struct *task, unsigned int state);

/* Whether the task that sched_switch takes off the CPU is going to sleep. */
static __always_inline bool latency_tracker_blocks(bool preempt, struct task_struct *prev)
{
	/*
	 * A signal can cancel the sleep and, on some kernels, leave prev_state as
	 * it was. A waker cannot make the task running until the switch is over.
	 */
	return !preempt && !task_is_running(prev);
}

/* The state in which sched_switch leaves the task that it takes off the CPU. */
static __always_inline enum latency_tracker_state
latency_tracker_left(bool preempt, struct task_struct *prev, unsigned int prev_state)
{
	if (likely(!preempt && (READ_ONCE(prev->__state) & ~TASK_FREEZABLE) == TASK_INTERRUPTIBLE &&
		   !prev->in_iowait && !prev->frozen && !(prev->flags & PF_KTHREAD)))
		return LT_SLEEPING;
	return latency_tracker_blocks(preempt, prev) ? latency_tracker_state(prev, prev_state) :
						       LT_PREEMPTED;
}

enum latency_tracker_context {
	LT_CONTEXT_NONE,
	LT_CONTEXT_TASK,
	LT_CONTEXT_SOFTIRQ,
	LT_CONTEXT_HARDIRQ,
};

/* Who woke a task. Only in LT_CONTEXT_TASK are @pid and @comm more than a bystander's. */
struct latency_tracker_waker {
	enum latency_tracker_context context;
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

/* For sched_waking and sched_wakeup_new, which run as the waker. */
static __always_inline void latency_tracker_note_waker(struct latency_tracker_waker *waker)
{
	if (likely(in_task())) {
		waker->context = LT_CONTEXT_TASK;
		waker->pid = current->pid;
		memcpy(waker->comm, current->comm, sizeof(waker->comm));
	} else {
		waker->context = in_hardirq() ? LT_CONTEXT_HARDIRQ : LT_CONTEXT_SOFTIRQ;
	}
}

/* Whether a task has one of the priorities in a knob of type "prio". */
static inline bool latency_tracker_prio_admits(const struct latency_tracker_list *list,
					       struct task_struct *task)
{
	/* Deadline tasks, at -1, count as the highest. */
	return latency_tracker_list_admits(list, max(task->prio, 0));
}

/* A switch or a wakeup, as the first tracker saw it; see share.c. */
struct latency_tracker_moment {
	u64 now;
	unsigned long bucket;
};

DECLARE_PER_CPU(struct latency_tracker_moment, latency_tracker_moment);

/* The time of a switch. With .shares_moments, call this in every sched_switch. */
static __always_inline u64 latency_tracker_switch_time(struct latency_tracker *t)
{
	u64 now;

	if (unlikely(READ_ONCE(t->follows)))
		return this_cpu_read(latency_tracker_moment.now);
	now = latency_tracker_now();
	this_cpu_write(latency_tracker_moment.now, now);
	return now;
}

/*
 * The woken task's entry or NULL, and the time. With .shares_moments, call this in
 * every sched_waking. If a task wakes itself, an interrupt may come between two
 * trackers; the second then finds no entry, and latency_tracker_keep() will.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_waking(struct latency_tracker *t, struct task_struct *task, u64 *now)
{
	unsigned long bucket;

	if (unlikely(READ_ONCE(t->follows))) {
		*now = this_cpu_read(latency_tracker_moment.now);
		bucket = this_cpu_read(latency_tracker_moment.bucket);
	} else {
		*now = latency_tracker_now();
		bucket = (u16)latency_tracker_hash_word((unsigned long)task, t->seed);
		this_cpu_write(latency_tracker_moment.now, *now);
		this_cpu_write(latency_tracker_moment.bucket, bucket);
	}
	return latency_tracker_find_in(t, bucket, task);
}

/* The current task's entry, or NULL. */
static __always_inline struct latency_tracker_entry *latency_tracker_own(struct latency_tracker *t)
{
	return latency_tracker_recall(t, LT_MEMO_RUNNING, current);
}

struct latency_tracker_entry *__latency_tracker_leaving(struct latency_tracker *t,
							struct task_struct *prev,
							unsigned int prev_state);

/*
 * The entry of the task that is leaving this CPU, made now if need be. The idle task
 * has none, and that of a task that has died is freed.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_leaving(struct latency_tracker *t, struct task_struct *prev,
			unsigned int prev_state)
{
	struct latency_tracker_entry *entry = this_cpu_read(t->cpu->memo[LT_MEMO_RUNNING]);

	if (likely(latency_tracker_entry_is(entry, prev) && !(prev_state & TASK_DEAD)))
		return entry;
	return prev->pid ? __latency_tracker_leaving(t, prev, prev_state) : NULL;
}

/* The entry of the task that is coming to this CPU, or NULL. */
static __always_inline struct latency_tracker_entry *
latency_tracker_arriving(struct latency_tracker *t, struct task_struct *next)
{
	struct latency_tracker_cpu __percpu *cpu = t->cpu;
	struct latency_tracker_entry *entry = this_cpu_read(cpu->memo[LT_MEMO_WOKEN]);

	if (unlikely(!latency_tracker_entry_is(entry, next))) {
		entry = next->pid ? __latency_tracker_find(t, next) : NULL;
		if (!entry)
			return NULL;
	}
	this_cpu_write(cpu->memo[LT_MEMO_RUNNING], entry);
	return entry;
}

#endif /* _LATENCY_TRACKER_SCHED_H */
