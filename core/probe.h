/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks into the kernel: tracepoints, and functions that have none. */
#ifndef _LATENCY_TRACKER_PROBE_H
#define _LATENCY_TRACKER_PROBE_H

#include <linux/irq.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

struct kprobe;
struct kretprobe;

struct latency_tracker_probe {
	const char *tracepoint;
	void *function;
};

/**
 * LATENCY_TRACKER_PROBE() - an element of &latency_tracker.probes
 * @name: the tracepoint, whose <trace/events/...> header must be included
 * @probe: takes the tracker as "void *", then the tracepoint's arguments.
 *	Any other prototype fails the build.
 */
#define LATENCY_TRACKER_PROBE(name, probe...) {					\
	.tracepoint = #name,							\
	.function = __builtin_choose_expr(sizeof((check_trace_callback_type_##name(probe), 0)), \
					  probe, NULL),				\
}

int latency_tracker_register_kprobe(struct kprobe *probe, const char *const *names);
int latency_tracker_register_kretprobe(struct kretprobe *probe, const char *const *names);

DECLARE_PER_CPU(unsigned int, latency_tracker_depth);

/**
 * latency_tracker_reentered() - whether this probe may have interrupted the core
 *
 * The core's own locks and reports fire the lock and IPI tracepoints. A probe
 * on those leaves such a wait alone and counts it as %LT_DROPPED_REENTRY.
 *
 * Return: true inside the core, and in an NMI.
 */
static __always_inline bool latency_tracker_reentered(void)
{
	return unlikely(this_cpu_read(latency_tracker_depth) | in_nmi());
}

/**
 * latency_tracker_irq_regs() - where the interrupt that this probe runs in struck
 * Return: the interrupted code's registers, or NULL outside a hard interrupt.
 */
static __always_inline struct pt_regs *latency_tracker_irq_regs(void)
{
	return in_hardirq() ? get_irq_regs() : NULL;
}

#endif /* _LATENCY_TRACKER_PROBE_H */
