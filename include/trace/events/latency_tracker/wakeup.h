/* SPDX-License-Identifier: GPL-2.0 */
/* The events of wakeup; see ../latency_tracker_fields.h. */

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

#define LT_WAKEUP_TIMEOUT(as)							\
	LT_LIST(LT_WAKEUP_LATENCY(as)						\
		as##_INT(partial))

#define LT_WAKEUP_EVENTS(as)							\
	LT_LIST(as##_EVENT(wakeup_latency, LT_WAKEUP_LATENCY)			\
		as##_EVENT(wakeup_timeout, LT_WAKEUP_TIMEOUT))
