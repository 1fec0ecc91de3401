/* SPDX-License-Identifier: GPL-2.0 */
/* The events of oncpu; see ../latency_tracker_fields.h. */

#define LT_ONCPU_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(prio)							\
		as##_INT(preempted)						\
		as##_TEXT(counters)						\
		as##_HEAD(TEXT, stack))

#define LT_ONCPU_TIMEOUT(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(partial)						\
		as##_INT(prio)							\
		as##_HEAD(TEXT, stack))

#define LT_ONCPU_EVENTS(as)							\
	LT_LIST(as##_EVENT(oncpu_latency, LT_ONCPU_LATENCY)			\
		as##_EVENT(oncpu_timeout, LT_ONCPU_TIMEOUT))
