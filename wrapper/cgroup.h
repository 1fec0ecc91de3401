/* SPDX-License-Identifier: GPL-2.0 */
/* A task's cgroup and its name, whose RCU rules differ between kernels. */
#ifndef _LATENCY_TRACKER_WRAPPER_CGROUP_H
#define _LATENCY_TRACKER_WRAPPER_CGROUP_H

#include <linux/cgroup.h>

/* Having preemption off keeps it, although task_dfl_cgroup() does not say so everywhere. */
static inline struct cgroup *lt_task_cgroup(struct task_struct *task)
{
	return rcu_dereference_sched(task->cgroups)->dfl_cgrp;
}

/* cgroup2 refuses renames, so the name lasts as long as the cgroup. */
static inline const char *lt_cgroup_name(struct cgroup *cgroup)
{
	return (__force const char *)READ_ONCE(cgroup->kn->name);
}

/* The same for all cgroups of one name. */
static inline u32 lt_cgroup_name_hash(struct cgroup *cgroup)
{
	return READ_ONCE(cgroup->kn->hash);
}

#endif /* _LATENCY_TRACKER_WRAPPER_CGROUP_H */
