/* SPDX-License-Identifier: GPL-2.0 */
/* The interrupts that bypass the irq_handler tracepoints. */
#ifndef _LATENCY_TRACKER_WRAPPER_IRQ_H
#define _LATENCY_TRACKER_WRAPPER_IRQ_H

#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "core/probe.h"

/* Elements of a table of probes, which take the vector's number; each ends in a comma. */
#ifdef CONFIG_X86_64
#include <asm/trace/irq_vectors.h>

#define LT_VECTOR_PROBES(edge, probe...)					\
	PARAMS(LATENCY_TRACKER_PROBE(local_timer_##edge, probe),		\
	       LATENCY_TRACKER_PROBE(reschedule_##edge, probe),			\
	       LATENCY_TRACKER_PROBE(call_function_##edge, probe),		\
	       LATENCY_TRACKER_PROBE(call_function_single_##edge, probe),	\
	       LATENCY_TRACKER_PROBE(irq_work_##edge, probe),			\
	       )
#else
#define LT_VECTOR_PROBES(...)
#endif

#endif /* _LATENCY_TRACKER_WRAPPER_IRQ_H */
