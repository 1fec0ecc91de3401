/* SPDX-License-Identifier: GPL-2.0 */
/* Members of structures that the kernel keeps private, as its own BTF places them. */
#ifndef _LATENCY_TRACKER_WRAPPER_OFFSETS_H
#define _LATENCY_TRACKER_WRAPPER_OFFSETS_H

#include <linux/compiler.h>

#include "wrapper/btf.h"

/* Each is named after its structure and member; offsets.c says where to look. */
enum lt_offset {
	LT_RQ_LOCK,
	LT_RQ_CPU,
	LT_RQ_CURR,
	LT_RQ_NR_RUNNING,
	LT_RQ_NR_SCHED_IDLE,
	LT_RQ_IDLE_BALANCE,
	LT_RQ_MISFIT_TASK_LOAD,
	LT_RQ_SD,
	LT_RQ_RD,
	LT_RQ_CFS,
	LT_RQ_AVG_CFS,
	LT_RQ_AVG_RT,
	LT_RQ_AVG_DL,
	LT_RQ_AVG_IRQ,
	LT_RQ_AVG_THERMAL,
	LT_RQ_UCLAMP,
	LT_UCLAMP_RQ_VALUE,
	LT_ROOT_DOMAIN_OVERLOADED,
	LT_ROOT_DOMAIN_OVERUTILIZED,
	LT_CFS_RQ_RQ,
	LT_CFS_RQ_THROTTLE_COUNT,
	LT_SLAB_SLAB_CACHE,
	LT_KMEM_CACHE_NAME,
	LT_NR_OFFSETS,
};

extern struct lt_member latency_tracker_offsets[LT_NR_OFFSETS];

int lt_offsets_init(void);
struct rq *latency_tracker_cpu_rq(unsigned int cpu);

static inline bool lt_has_member(enum lt_offset which)
{
	return latency_tracker_offsets[which].size;
}

/* The address of a member; NULL if @object is, or if this kernel has no such member. */
static inline void *lt_member(const void *object, enum lt_offset which)
{
	if (!object || !lt_has_member(which))
		return NULL;
	return (void *)object + latency_tracker_offsets[which].offset;
}

/* The value of an unsigned member of any width, or -1. */
static inline s64 lt_member_value(const void *object, enum lt_offset which)
{
	const void *member = lt_member(object, which);

	if (likely(object && latency_tracker_offsets[which].size == 4))
		return READ_ONCE(*(const u32 *)member);
	switch (member ? latency_tracker_offsets[which].size : 0) {
	case 1:
		return READ_ONCE(*(const u8 *)member);
	case 2:
		return READ_ONCE(*(const u16 *)member);
	case 8:
		return READ_ONCE(*(const u64 *)member);
	default:
		return -1;
	}
}

/* The value of a member that is a pointer, or NULL. */
static inline void *lt_member_pointer(const void *object, enum lt_offset which)
{
	void *const *member = lt_member(object, which);

	return member ? READ_ONCE(*member) : NULL;
}

#endif /* _LATENCY_TRACKER_WRAPPER_OFFSETS_H */
