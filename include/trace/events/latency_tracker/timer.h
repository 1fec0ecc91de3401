/* SPDX-License-Identifier: GPL-2.0 */
/* The events of timer; see ../latency_tracker_fields.h. */

#define LT_TIMER_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(prio)							\
		as##_U64(late_ns)						\
		as##_U64(runnable_ns)						\
		as##_TEXT(interrupted_comm)					\
		as##_INT(interrupted_pid)					\
		as##_HEAD(TEXT, stack)						\
		as##_TEXT(interrupted_stack))

#define LT_TIMER_EVENTS(as)							\
	LT_LIST(as##_EVENT(timer_latency, LT_TIMER_LATENCY)			\
		as##_EVENT(timer_timeout, LT_TIMER_LATENCY))
