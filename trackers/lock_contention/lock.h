/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of lock_contention share. */
#ifndef _LOCK_CONTENTION_LOCK_H
#define _LOCK_CONTENTION_LOCK_H

#include "latency_tracker.h"
#include "wrapper/lock.h"

enum { BY_LOCK, BY_OWNER };

struct owner {
	struct task_struct *task;	/* only to compare; NULL if there is none */
	pid_t pid;
	unsigned long comm[TASK_COMM_LEN / sizeof(long)];
};

struct wait {
	void *lock;
	unsigned int flags;
	int error;
	struct owner owner;		/* when the wait began */
	u64 owner_stack;		/* a ticket for the stash, if @released */
	bool released;
	bool held;
	bool interruptible;		/* counted in nr_interruptible */
	struct latency_tracker_entry *inner;
};

/* With preemption off a true owner is not freed. One that exited with the lock may have been. */
static __always_inline void read_owner(struct owner *owner, struct task_struct *task,
				       struct task_struct *waiter)
{
	if (task && unlikely(task == waiter || lt_peek32(&task->__state) & TASK_DEAD))
		task = NULL;
	owner->task = task;
	if (!task)
		return;
	owner->pid = lt_peek32(&task->pid);
	owner->comm[0] = lt_peek(task->comm);
	owner->comm[1] = lt_peek(task->comm + sizeof(long));
}

extern struct latency_tracker lock_tracker;

/* describe.c */
void lock_describe(struct latency_tracker_report *r, void *record);
struct latency_tracker_text lock_group(struct latency_tracker_report *r, unsigned int n);

/* names.c */
int lock_names_init(void);
void lock_names_exit(void);
void lock_name(struct task_struct *task, void *lock, char name[LT_MAX_SYMBOL]);
bool lock_is_runqueue(void *lock);
bool lock_parse(struct latency_tracker_item *item, size_t len);
bool lock_filter(struct task_struct *task, void *lock);
const struct latency_tracker_item *lock_find(const struct latency_tracker_list *list,
					     struct task_struct *task, void *lock);

/* inject.c */
extern struct latency_tracker_list __rcu *lock_injections;
void lock_inject(void *lock);
void lock_inject_init(void);
void lock_inject_exit(void);
void lock_inject_stats(struct seq_file *m);

#endif /* _LOCK_CONTENTION_LOCK_H */
