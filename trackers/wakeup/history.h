/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each CPU has been doing. The usual path only notes it; once a wait has
 * crossed the threshold, cause.c reads it back to say where the time went.
 */
#ifndef _WAKEUP_HISTORY_H
#define _WAKEUP_HISTORY_H

#include <linux/interrupt.h>

#include "core/sched.h"
#include "wrapper/sched.h"

#define NR_MARKS	1024
#define NR_LEGS		112

enum mark_type {
	MARK_SWITCH,		/* to the pid in the upper bits */
	MARK_THROTTLE,		/* of the group in the upper bits */
	MARK_UNTHROTTLE,
	MARK_START,		/* of the history, with an unknown task running */
	MARK_TYPES,
};

/* A change on a CPU, written under its runqueue lock. */
struct mark {
	u64 time;
	s64 irq;		/* the clock; history_mark() turns it into irq_time() */
	unsigned long what;
};

struct marks {
	u64 count;
	u64 quota_changed;	/* the time of the last throttle or unthrottle */
	struct mark mark[NR_MARKS];
};

/* The part of a wait that was spent on one CPU. */
struct leg {
	u64 from;		/* only with @earlier; else the wait's start */
	s64 irq_from;
	u64 earlier;		/* a ticket for the leg before, or 0 */
	unsigned int cpu;
	bool held;		/* lt_task_throttled() when it began */

	/* These are filled in when it ends. */
	s16 throttled;		/* lt_task_throttle_count() */
	u64 to;
	s64 irq_to;
};

/* An entry's private data. */
struct wait {
	struct latency_tracker_waker waker;
	struct task_group *group;
	struct leg leg;
};

enum irq_level {
	IRQ_NONE_OPEN,
	IRQ_SOFT,
	IRQ_HARD,
};

/* Wakers on other CPUs read this, so it is apart from what each switch writes. */
struct irq_clock {
	u64 value;
	enum irq_level outermost;
};

DECLARE_PER_CPU_ALIGNED(struct irq_clock, wakeup_irq_clock);
extern struct marks __percpu *wakeup_marks;

/*
 * The time that a CPU has spent in interrupts and softirqs. So that one load reads
 * it, the clock is twice that time; inside one, less twice the present, plus 1.
 * It is too little, at first even below 0, if an interrupt has begun since @now.
 */
static __always_inline s64 irq_time(u64 clock, u64 now)
{
	return (s64)(clock & 1 ? clock + 2 * now : clock) >> 1;
}

static __always_inline s64 irq_time_of(unsigned int cpu, u64 now)
{
	return irq_time(READ_ONCE(per_cpu(wakeup_irq_clock, cpu).value), now);
}

static __always_inline void add_mark(struct marks *marks, u64 now, u64 clock, unsigned long what)
{
	u64 n = marks->count;
	struct mark *mark = &marks->mark[n % NR_MARKS];

	/* The last count must be seen before a mark that it makes stale; see history_mark(). */
	smp_wmb();
	WRITE_ONCE(mark->time, now);
	WRITE_ONCE(mark->irq, clock);
	WRITE_ONCE(mark->what, what);
	/* Pairs with history_length(). */
	smp_store_release(&marks->count, n + 1);
}

static __always_inline const struct marks *history_of(unsigned int cpu)
{
	return per_cpu_ptr(wakeup_marks, cpu);
}

static __always_inline u64 history_length(const struct marks *marks)
{
	/* Pairs with add_mark(). */
	return smp_load_acquire(&marks->count);
}

/* Read the nth mark, counting from 1. False if there is none, or it has been overwritten. */
static __always_inline bool history_mark(const struct marks *marks, u64 n, struct mark *mark)
{
	const struct mark *from = &marks->mark[(n - 1) % NR_MARKS];

	mark->time = READ_ONCE(from->time);
	mark->irq = irq_time(READ_ONCE(from->irq), mark->time);
	mark->what = READ_ONCE(from->what);
	/* Pairs with the smp_wmb() in add_mark(). */
	smp_rmb();
	return n && READ_ONCE(marks->count) - n < NR_MARKS - 1;
}

void history_switch_softirq(struct task_struct *next);

static __always_inline unsigned long mark_of_task(struct task_struct *task)
{
	return (unsigned long)task->pid * MARK_TYPES + MARK_SWITCH;
}

static __always_inline void history_switch(struct task_struct *next, u64 now)
{
	add_mark(this_cpu_ptr(wakeup_marks), now, __this_cpu_read(wakeup_irq_clock.value),
		 mark_of_task(next));
	/* Only there can a switch fall inside a softirq. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		history_switch_softirq(next);
}

static __always_inline void leg_begin(struct leg *leg, struct task_struct *task, unsigned int cpu,
				      u64 now)
{
	leg->cpu = cpu;
	leg->irq_from = irq_time_of(cpu, now);
	if (LT_THROTTLES_TASKS)
		leg->held = lt_task_throttled(task);
}

/* history.c */
void leg_end(struct leg *leg, struct task_struct *task, u64 now);
u64 leg_save(const struct leg *leg);
bool leg_load(u64 ticket, struct leg *leg);
u64 history_quota_known_since(u64 now);
void history_exit(struct task_struct *task, u64 now);
struct task_struct *history_identify(pid_t pid, u64 since, struct latency_tracker_who *who);

void on_irq_entry(void *data, int irq, struct irqaction *action);
void on_irq_exit(void *data, int irq, struct irqaction *action, int ret);
void on_vector_entry(void *data, int vector);
void on_vector_exit(void *data, int vector);
void on_softirq_entry(void *data, unsigned int vector);
void on_softirq_exit(void *data, unsigned int vector);

void history_reset_cpu(unsigned int cpu);
int history_start(void);
void history_stop(void);
int history_alloc(void);
void history_free(void);
size_t history_cpu_bytes(void);

/* cause.c */
enum part {
	PART_TASKS,
	PART_THROTTLED,
	PART_IRQ,
	PART_IDLE,
	PART_UNKNOWN,
	NR_PARTS,
};

struct verdict {
	u64 part[NR_PARTS];
	enum part cause;
	struct latency_tracker_who culprit;
	struct task_struct *culprit_task;	/* if it is still alive */
	u64 culprit_ns;
};

void cause_find(struct latency_tracker_report *r, struct verdict *verdict);
int cause_idle_cpu(struct latency_tracker_report *r);
int cause_alloc(void);
void cause_free(void);
size_t cause_cpu_bytes(void);

#endif /* _WAKEUP_HISTORY_H */
