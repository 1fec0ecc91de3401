// SPDX-License-Identifier: GPL-2.0
/* Finding a task, and naming the state in which it sleeps. */
#include <linux/pid_namespace.h>

#include "core/sched.h"

/* The task with a pid in the host's numbering, or NULL. It stays while preemption is off. */
struct task_struct *latency_tracker_find_task(pid_t pid)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}
EXPORT_SYMBOL_GPL(latency_tracker_find_task);

struct latency_tracker_entry *__latency_tracker_leaving(struct latency_tracker *t,
							struct task_struct *prev,
							unsigned int prev_state)
{
	if (!(prev_state & TASK_DEAD))
		return latency_tracker_obtain(t, prev);
	latency_tracker_forget(t, prev);
	return NULL;
}
EXPORT_SYMBOL_GPL(__latency_tracker_leaving);

const char *const latency_tracker_states[LT_NR_STATES + 1] = {
	[LT_SLEEPING] = "sleeping",
	[LT_UNINTERRUPTIBLE] = "uninterruptible",
	[LT_IO] = "io",
	[LT_PREEMPTED] = "preempted",
	[LT_STOPPED] = "stopped",
	[LT_PARKED] = "parked",
};
EXPORT_SYMBOL_GPL(latency_tracker_states);

/* The state of a task that has blocked with @state. */
enum latency_tracker_state latency_tracker_state(struct task_struct *task, unsigned int state)
{
	/* A vfork() parent also counts as frozen, whether or not its cgroup is. */
	if (state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN) ||
	    (task->frozen && state & TASK_INTERRUPTIBLE))
		return LT_STOPPED;
	if (task->in_iowait)
		return LT_IO;
	if (task->flags & PF_KTHREAD) {
		if (state & (TASK_NOLOAD | TASK_PARKED))
			return LT_PARKED;
		/* An idle worker is TASK_IDLE; other kernel threads idle interruptibly. */
		if (state & TASK_INTERRUPTIBLE && !(task->flags & PF_WQ_WORKER))
			return LT_PARKED;
	}
	return state & (TASK_INTERRUPTIBLE | TASK_NOLOAD) ? LT_SLEEPING : LT_UNINTERRUPTIBLE;
}
EXPORT_SYMBOL_GPL(latency_tracker_state);
