/* SPDX-License-Identifier: GPL-2.0 */
/* The events of irqs_off; see ../latency_tracker_fields.h. */

#define LT_IRQS_OFF_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_HEAD(TEXT, stack))

#define LT_IRQS_OFF_EVENTS(as)							\
	LT_LIST(as##_EVENT(irqs_off_latency, LT_IRQS_OFF_LATENCY))
