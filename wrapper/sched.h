/* SPDX-License-Identifier: GPL-2.0 */
/* How each kernel queues and throttles tasks, and runs softirqs in them. */
#ifndef _LATENCY_TRACKER_WRAPPER_SCHED_H
#define _LATENCY_TRACKER_WRAPPER_SCHED_H

#include <linux/cgroup.h>
#include <linux/sched.h>
#include <linux/sched/rt.h>

#include "wrapper/offsets.h"
#include "wrapper/version.h"

/*
 * Older kernels take a throttled group off the CPU as a whole. Newer ones let each
 * task run on until it returns to user space, and hold it from then to the unthrottle.
 */
#if LT_LINUX_FROM(6, 18) && defined(CONFIG_CFS_BANDWIDTH)
#define LT_THROTTLES_TASKS true

static inline bool lt_task_throttled(struct task_struct *task)
{
	return READ_ONCE(task->throttled);
}
#else
#define LT_THROTTLES_TASKS false

static inline bool lt_task_throttled(struct task_struct *task)
{
	return false;
}
#endif

#ifdef CONFIG_CFS_BANDWIDTH
static inline struct task_group *lt_task_group(struct task_struct *task)
{
	return READ_ONCE(task->sched_task_group);
}

/* Whether a quota can apply: to the fair class, outside the root group. Needs RCU. */
static inline bool lt_task_has_quota(struct task_struct *task)
{
	return task->prio >= MAX_RT_PRIO &&
	       rcu_dereference_raw(task->cgroups)->subsys[cpu_cgrp_id]->parent;
}

/* How many of the task's groups are throttled on its CPU, or -1 without BTF. */
static inline int lt_task_throttle_count(struct task_struct *task)
{
	return lt_member_value(READ_ONCE(task->se.cfs_rq), LT_CFS_RQ_THROTTLE_COUNT);
}
#else
static inline struct task_group *lt_task_group(struct task_struct *task)
{
	return NULL;
}

static inline bool lt_task_has_quota(struct task_struct *task)
{
	return false;
}

static inline int lt_task_throttle_count(struct task_struct *task)
{
	return 0;
}
#endif

/* Each takes a group and a runqueue, whose lock is held, and changes that count by one. */
#define LT_THROTTLE_FUNCTION	"tg_throttle_down"
#define LT_UNTHROTTLE_FUNCTION	"tg_unthrottle_up"

/* Whether a task is on the runqueue of this CPU, whose lock is held, and so stays there. */
static inline bool lt_task_queued_here(struct task_struct *task)
{
	const int queued = 1;	/* TASK_ON_RQ_QUEUED, as opposed to migrating */

	if (task_cpu(task) != smp_processor_id())
		return false;
	/* A waker may move a sleeper, and sets its CPU before it queues it. */
	smp_rmb();
	if (READ_ONCE(task->on_rq) != queued)
		return false;
	/* See above. */
	smp_rmb();
	return task_cpu(task) == smp_processor_id();
}

/* Whether a task that is off its CPU was preempted in a softirq. */
static inline bool lt_task_in_softirq(struct task_struct *task)
{
#ifdef CONFIG_PREEMPT_RT
	return task->softirq_disable_cnt & SOFTIRQ_OFFSET;
#else
	return false;
#endif
}

#endif /* _LATENCY_TRACKER_WRAPPER_SCHED_H */
