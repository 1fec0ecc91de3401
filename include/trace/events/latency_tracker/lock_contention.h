/* SPDX-License-Identifier: GPL-2.0 */
/* The events of lock_contention; see ../latency_tracker_fields.h. */

#define LT_LOCK_CONTENTION_LATENCY(as)						\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(lock)							\
		as##_HEX(address)						\
		as##_TEXT(type)							\
		as##_TEXT(caller)						\
		as##_INT(acquired)						\
		as##_TEXT(owner_comm)						\
		as##_INT(owner_pid)						\
		as##_HEAD(TEXT, stack)						\
		as##_TEXT(owner_stack))

#define LT_LOCK_CONTENTION_EVENTS(as)						\
	LT_LIST(as##_EVENT(lock_contention_latency, LT_LOCK_CONTENTION_LATENCY)	\
		as##_EVENT(lock_contention_timeout, LT_LOCK_CONTENTION_LATENCY))
