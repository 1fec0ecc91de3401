/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every event and its fields, in the order in which they print. The records that
 * trackers fill, the tracepoints, and the lines of "worst" and "pending" are all
 * made from these lists. Each event also ends in "skipped".
 *
 * A HEAD field is filled in by the core, the others by the tracker.
 */
#ifndef _LATENCY_TRACKER_FIELDS_H
#define _LATENCY_TRACKER_FIELDS_H

#define LT_LIST(items...) items

#define LT_EVENTS(as)								\
	LT_LIST(as##_EVENT(offcpu_latency, LT_OFFCPU_LATENCY)			\
		as##_EVENT(offcpu_timeout, LT_OFFCPU_TIMEOUT)			\
		as##_EVENT(wakeup_latency, LT_WAKEUP_LATENCY)			\
		as##_EVENT(wakeup_timeout, LT_WAKEUP_TIMEOUT)			\
		as##_EVENT(custom_latency, LT_CUSTOM_LATENCY)			\
		as##_EVENT(custom_timeout, LT_CUSTOM_LATENCY))

#define LT_TASK(as)								\
	LT_LIST(as##_HEAD(TEXT, comm)						\
		as##_HEAD(INT, pid)						\
		as##_HEAD(INT, tgid)						\
		as##_HEAD(U64, cgroup))

#define LT_WAIT(as)								\
	LT_LIST(as##_HEAD(U64, delay_ns)					\
		as##_HEAD(INT, cpu))

#define LT_TASK_WAIT(as...) LT_LIST(LT_TASK(as) LT_WAIT(as))

#define LT_OFFCPU_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(state)						\
		as##_U64(blocked_ns)						\
		as##_U64(runnable_ns)						\
		as##_TEXT(waker_comm)						\
		as##_INT(waker_pid)						\
		as##_TEXT(waker_context)					\
		as##_TEXT(chain)						\
		as##_HEAD(TEXT, stack)						\
		as##_TEXT(waker_stack)						\
		as##_TEXT(user_stack))

#define LT_OFFCPU_TIMEOUT(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(at_least)						\
		as##_TEXT(state)						\
		as##_HEAD(TEXT, stack))

#define LT_WAKEUP_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(prio)							\
		as##_TEXT(reason)						\
		as##_TEXT(waker_comm)						\
		as##_INT(waker_pid)						\
		as##_TEXT(cause)						\
		as##_U64(tasks_ns)						\
		as##_U64(throttled_ns)						\
		as##_U64(irq_ns)						\
		as##_U64(idle_ns)						\
		as##_U64(unknown_ns)						\
		as##_TEXT(culprit_comm)						\
		as##_INT(culprit_pid)						\
		as##_U64(culprit_cgroup)					\
		as##_U64(culprit_ns)						\
		as##_INT(idle_cpu)						\
		as##_HEAD(TEXT, stack)						\
		as##_TEXT(culprit_stack))

/* The record of an open wait starts like that of one that has ended. */
#define LT_WAKEUP_TIMEOUT(as) LT_LIST(LT_WAKEUP_LATENCY(as) as##_INT(at_least))

/* For trackers outside this tree. */
#define LT_CUSTOM_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(tracker)						\
		as##_TEXT(kind)							\
		as##_U64(id)							\
		as##_HEAD(TEXT, stack))

#endif /* _LATENCY_TRACKER_FIELDS_H */
