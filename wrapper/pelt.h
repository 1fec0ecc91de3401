/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler's load signals, as each kernel and configuration keeps them. */
#ifndef _LATENCY_TRACKER_WRAPPER_PELT_H
#define _LATENCY_TRACKER_WRAPPER_PELT_H

#include <linux/sched.h>
#include <trace/events/sched.h>

#include "core/probe.h"
#include "wrapper/offsets.h"
#include "wrapper/version.h"

#if LT_LINUX_FROM(6, 10)
#define LT_PELT_THERMAL_PROBE(probe) LATENCY_TRACKER_PROBE(pelt_hw_tp, probe)
#else
#define LT_PELT_THERMAL_PROBE(probe) LATENCY_TRACKER_PROBE(pelt_thermal_tp, probe)
#endif

/* The estimate that the scheduler acts on and, where it has them, its parts; else -1. */
struct lt_util_est {
	int value;
	int enqueued;
	int ewma;
};

static inline struct lt_util_est lt_util_est(const struct sched_avg *avg)
{
#if LT_LINUX_FROM(6, 8)
	return (struct lt_util_est){ READ_ONCE(avg->util_est) & ~UTIL_AVG_UNCHANGED, -1, -1 };
#else
	int enqueued = READ_ONCE(avg->util_est.enqueued) & ~UTIL_AVG_UNCHANGED;
	int ewma = READ_ONCE(avg->util_est.ewma);

	return (struct lt_util_est){ max(enqueued, ewma), enqueued, ewma };
#endif
}

/* The task that an entity is, or NULL for a group. */
static inline struct task_struct *lt_entity_task(struct sched_entity *se)
{
#ifdef CONFIG_FAIR_GROUP_SCHED
	if (se->my_q)
		return NULL;
#endif
	return container_of(se, struct task_struct, se);
}

/* The runqueue whose root @cfs_rq is; NULL for a group's queue, or without BTF. */
static inline struct rq *lt_root_cfs_rq_owner(struct cfs_rq *cfs_rq)
{
	struct rq *rq = (void *)cfs_rq - latency_tracker_offsets[LT_RQ_CFS].offset;

	if (!lt_has_member(LT_RQ_CFS))
		return NULL;
	if (IS_ENABLED(CONFIG_FAIR_GROUP_SCHED) && lt_member_pointer(cfs_rq, LT_CFS_RQ_RQ) != rq)
		return NULL;
	return rq;
}

struct lt_clamps {
	int min;
	int max;
};

#ifdef CONFIG_UCLAMP_TASK
/*
 * The kernel works out a task's effective clamps when it queues the task, and they
 * stay there afterwards. It does not begin to until someone sets a clamp; till then
 * they are zeros and the request is what counts. @capped says that a maximum of zero
 * has been seen in effect, and so is no sign of that.
 */
static inline struct lt_clamps lt_task_clamps(struct task_struct *task, bool capped)
{
	const struct uclamp_se *clamp = task->uclamp;

	if (!clamp[UCLAMP_MAX].active && !clamp[UCLAMP_MAX].value && !capped)
		clamp = task->uclamp_req;
	return (struct lt_clamps){ clamp[UCLAMP_MIN].value, clamp[UCLAMP_MAX].value };
}

static inline struct lt_clamps lt_rq_clamps(struct rq *rq)
{
	size_t stride = latency_tracker_offsets[LT_RQ_UCLAMP].size / UCLAMP_CNT;
	void *clamp = lt_member(rq, LT_RQ_UCLAMP);

	return (struct lt_clamps){
		lt_member_value(clamp + UCLAMP_MIN * stride, LT_UCLAMP_RQ_VALUE),
		lt_member_value(clamp + UCLAMP_MAX * stride, LT_UCLAMP_RQ_VALUE),
	};
}
#else
static inline struct lt_clamps lt_task_clamps(struct task_struct *task, bool capped)
{
	return (struct lt_clamps){ -1, -1 };
}

static inline struct lt_clamps lt_rq_clamps(struct rq *rq)
{
	return (struct lt_clamps){ -1, -1 };
}
#endif

#endif /* _LATENCY_TRACKER_WRAPPER_PELT_H */
