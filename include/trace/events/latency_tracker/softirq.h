/* SPDX-License-Identifier: GPL-2.0 */
/* The events of softirq; see ../latency_tracker_fields.h. */

#define LT_SOFTIRQ_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(vector)						\
		as##_TEXT(phase)						\
		as##_HEAD(TEXT, stack))

#define LT_SOFTIRQ_EVENTS(as)							\
	LT_LIST(as##_EVENT(softirq_latency, LT_SOFTIRQ_LATENCY))
