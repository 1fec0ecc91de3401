/* SPDX-License-Identifier: GPL-2.0 */
/* The events of offcpu; see ../latency_tracker_fields.h. */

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
		as##_INT(partial)						\
		as##_TEXT(state)						\
		as##_HEAD(TEXT, stack))

#define LT_OFFCPU_EVENTS(as)							\
	LT_LIST(as##_EVENT(offcpu_latency, LT_OFFCPU_LATENCY)			\
		as##_EVENT(offcpu_timeout, LT_OFFCPU_TIMEOUT))
