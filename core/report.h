/* SPDX-License-Identifier: GPL-2.0 */
/* What a tracker's hooks see of a long wait, and their means to describe it. */
#ifndef _LATENCY_TRACKER_REPORT_H
#define _LATENCY_TRACKER_REPORT_H

#include <linux/sched.h>
#include <linux/string.h>

#define LT_MAX_FRAMES	32
#define LT_MAX_SYMBOL	128	/* a longer name is cut */
#define LT_MAX_STASH	sizeof(struct latency_tracker_stack)

struct latency_tracker;
struct latency_tracker_entry;
struct latency_tracker_event;

/* Text for a field. It must last as long as the report, and need not end in NUL. */
struct latency_tracker_text {
	const char *s;
	size_t len;
};

/* A task as it was, for when the task itself may be gone. */
struct latency_tracker_who {
	pid_t pid;
	pid_t tgid;
	u64 cgroup;
	char comm[TASK_COMM_LEN];
};

/* Innermost frame first. Each address lies within its function. */
struct latency_tracker_stack {
	u32 nr;
	u32 cut;
	unsigned long ip[LT_MAX_FRAMES];
};

/**
 * struct latency_tracker_report - a wait over the threshold or the timeout
 * @tracker: whose it is
 * @entry: its entry, or NULL for an interval
 * @data: the entry's private data, or the interval's
 * @task: who waited, if that is known to be alive
 * @who: who waited
 * @kind: the kind of wait
 * @cpu: where it ended, or where the task is
 * @delay: how long it has taken
 * @now: when it ended, or was looked at
 * @id: from latency_tracker_event_out()
 * @open: it has not ended; another CPU may be changing @data, and if the wait
 *	ends meanwhile the report is thrown away
 * @partial: it began before tracking did, so @delay is only a part of it
 * @held: set this to count it as rate-limited, after %LT_EVENT_HELD
 * @regs: set this to take the stack from an interrupt's or kprobe's registers
 * @stack: set this to supply a stack that was taken earlier
 * @user_stack: point this at a field of the record to have it filled with the
 *	user-space stack of @task, which puts the event off until @task runs
 */
struct latency_tracker_report {
	struct latency_tracker *tracker;
	struct latency_tracker_entry *entry;
	void *data;
	struct task_struct *task;
	struct latency_tracker_who who;
	unsigned int kind;
	int cpu;
	u64 delay;
	u64 now;
	u64 id;
	bool open;
	bool partial;
	bool held;
	struct pt_regs *regs;
	const struct latency_tracker_stack *stack;
	struct latency_tracker_text *user_stack;
};

/* What would become of a wait if it ended now. */
enum latency_tracker_outlook {
	LT_EVENT_NONE,		/* no one would see its stacks */
	LT_EVENT_HELD,		/* the rate limit would hold it back */
	LT_EVENT_DUE,
};

enum latency_tracker_outlook latency_tracker_foresee(struct latency_tracker *t, unsigned int kind,
						     struct task_struct *task, void *data,
						     u64 delay, u64 now);

static inline struct latency_tracker_text latency_tracker_text(const char *s)
{
	return (struct latency_tracker_text){ s, strlen(s) };
}

void latency_tracker_identify(struct latency_tracker_who *who, struct task_struct *task);

__printf(2, 3) struct latency_tracker_text
latency_tracker_printf(struct latency_tracker_report *r, const char *fmt, ...);
struct latency_tracker_text latency_tracker_number(struct latency_tracker_report *r, u64 n);
struct latency_tracker_text latency_tracker_escape(struct latency_tracker_report *r,
						   const char *s, size_t max);
struct latency_tracker_text latency_tracker_append(struct latency_tracker_report *r,
						   struct latency_tracker_text text);
struct latency_tracker_text latency_tracker_extend(struct latency_tracker_report *r,
						   struct latency_tracker_text first);

static inline struct latency_tracker_text latency_tracker_puts(struct latency_tracker_report *r,
							       const char *s)
{
	return latency_tracker_append(r, latency_tracker_text(s));
}

/* A task's name, as a field. */
static inline struct latency_tracker_text latency_tracker_comm(struct latency_tracker_report *r,
							       const char *comm)
{
	return latency_tracker_escape(r, comm, TASK_COMM_LEN - 1);
}

size_t latency_tracker_symbol(unsigned long address, char name[LT_MAX_SYMBOL]);
struct latency_tracker_text latency_tracker_symbol_text(struct latency_tracker_report *r,
							unsigned long address);
struct latency_tracker_text latency_tracker_caller(struct latency_tracker_report *r);
struct latency_tracker_text latency_tracker_task_stack(struct latency_tracker_report *r,
						       struct task_struct *task);
struct latency_tracker_text latency_tracker_sleeper_stack(struct latency_tracker_report *r,
							  struct task_struct *task);
struct latency_tracker_text latency_tracker_stashed_stack(struct latency_tracker_report *r,
							  u64 ticket);
u64 latency_tracker_stash_stack(struct latency_tracker *t);
u64 latency_tracker_stash_task(struct latency_tracker *t, struct task_struct *task,
			       struct pt_regs *regs, bool whole);
void latency_tracker_use_stashed(struct latency_tracker_report *r, u64 ticket);
void latency_tracker_use_sleeper(struct latency_tracker_report *r, struct task_struct *task);

u64 latency_tracker_stash(const void *data, size_t size);
size_t latency_tracker_unstash(u64 ticket, void *data, size_t size);

#endif /* _LATENCY_TRACKER_REPORT_H */
