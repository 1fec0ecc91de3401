/* SPDX-License-Identifier: GPL-2.0 */
/* The events of load_balance; see ../latency_tracker_fields.h. */

#define LT_LOAD_BALANCE_LATENCY(as)						\
	LT_LIST(LT_WAIT(as)							\
		as##_TEXT(phase)						\
		as##_INT(lb_cpu)						\
		as##_TEXT(idle)							\
		as##_INT(level)							\
		as##_INT(moved)							\
		as##_INT(overloaded)						\
		as##_INT(overutilized)						\
		as##_S64(misfit_load)						\
		as##_TEXT(intervals)						\
		as##_HEAD(TEXT, stack))

#define LT_LOAD_BALANCE_EVENTS(as)						\
	LT_LIST(as##_EVENT(load_balance_latency, LT_LOAD_BALANCE_LATENCY))
