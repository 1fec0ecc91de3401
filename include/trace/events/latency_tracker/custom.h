/* SPDX-License-Identifier: GPL-2.0 */
/* The events of trackers outside this tree; see ../latency_tracker_fields.h. */

#define LT_CUSTOM_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(tracker)						\
		as##_TEXT(kind)							\
		as##_U64(id)							\
		as##_HEAD(TEXT, stack))

#define LT_CUSTOM_EVENTS(as)							\
	LT_LIST(as##_EVENT(custom_latency, LT_CUSTOM_LATENCY)			\
		as##_EVENT(custom_timeout, LT_CUSTOM_LATENCY))
