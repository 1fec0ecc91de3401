/* SPDX-License-Identifier: GPL-2.0 */
/* The events of syscalls; see ../latency_tracker_fields.h. */

#define LT_SYSCALLS_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(nr)							\
		as##_INT(compat)						\
		as##_S64(ret)							\
		as##_TEXT(state)						\
		as##_HEAD(TEXT, stack))

#define LT_SYSCALLS_TIMEOUT(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_INT(nr)							\
		as##_INT(compat)						\
		as##_TEXT(state)						\
		as##_HEAD(TEXT, stack))

#define LT_SYSCALLS_EVENTS(as)							\
	LT_LIST(as##_EVENT(syscalls_latency, LT_SYSCALLS_LATENCY)		\
		as##_EVENT(syscalls_timeout, LT_SYSCALLS_TIMEOUT))
