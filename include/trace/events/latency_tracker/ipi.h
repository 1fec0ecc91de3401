/* SPDX-License-Identifier: GPL-2.0 */
/* The events of ipi; see ../latency_tracker_fields.h. */

#define LT_IPI_LATENCY(as)							\
	LT_LIST(LT_WAIT(as)							\
		as##_INT(from_cpu)						\
		as##_TEXT(type)							\
		as##_TEXT(callsite)						\
		as##_TEXT(callback)						\
		as##_TEXT(stack))

#define LT_IPI_EVENTS(as)							\
	LT_LIST(as##_EVENT(ipi_latency, LT_IPI_LATENCY))
