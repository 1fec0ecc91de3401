// SPDX-License-Identifier: GPL-2.0
/* softirq: for each vector, the wait from its first raise to its start, and then its run. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>

#include "core/event.h"
#include "latency_tracker.h"

enum phase {
	WAIT,
	RUN,
};

static const char *const phases[] = { [WAIT] = "wait", [RUN] = "run", NULL };
static const char *const groups[] = { "vector", NULL };

static const char *const vectors[NR_SOFTIRQS + 1] = {
	[HI_SOFTIRQ] = "HI",
	[TIMER_SOFTIRQ] = "TIMER",
	[NET_TX_SOFTIRQ] = "NET_TX",
	[NET_RX_SOFTIRQ] = "NET_RX",
	[BLOCK_SOFTIRQ] = "BLOCK",
	[IRQ_POLL_SOFTIRQ] = "IRQ_POLL",
	[TASKLET_SOFTIRQ] = "TASKLET",
	[SCHED_SOFTIRQ] = "SCHED",
	[HRTIMER_SOFTIRQ] = "HRTIMER",
	[RCU_SOFTIRQ] = "RCU",
};

/* A softirq that PREEMPT_RT preempts stays on its CPU, and no other runs there meanwhile. */
struct stamps {
	u64 raised[NR_SOFTIRQS];
	u64 raised_again[NR_SOFTIRQS];
	u64 started[NR_SOFTIRQS];
};

static DEFINE_PER_CPU_ALIGNED(struct stamps, stamps);
static struct latency_tracker tracker;
static u64 vectors_off;

/*
 * The kernel takes all pending vectors at once and then runs them in turn. One that
 * is raised again before its turn runs twice, and each run has its own wait.
 */
static void on_raise(void *data, unsigned int vector)
{
	if (local_softirq_pending() >> vector & 1)
		return;
	if (likely(!__this_cpu_read(stamps.raised[vector])))
		__this_cpu_write(stamps.raised[vector], latency_tracker_now());
	else if (!__this_cpu_read(stamps.raised_again[vector]))
		__this_cpu_write(stamps.raised_again[vector], latency_tracker_now());
}

static void on_entry(void *data, unsigned int vector)
{
	u64 now, raised, again;

	guard(latency_tracker_probe)();
	now = latency_tracker_now();
	this_cpu_write(stamps.started[vector], now);
	/* Interrupts are on. One that comes between these two finds a raise waiting. */
	raised = this_cpu_read(stamps.raised[vector]);
	this_cpu_write(stamps.raised[vector], 0);
	again = this_cpu_read(stamps.raised_again[vector]);
	if (unlikely(again)) {
		this_cpu_write(stamps.raised_again[vector], 0);
		/* PREEMPT_RT queues timers apart, so their repeats looked like first raises. */
		if (local_softirq_pending() >> vector & 1)
			this_cpu_write(stamps.raised[vector], again);
	}
	latency_tracker_interval(&tracker, WAIT, current, (void *)(long)vector, raised, now);
}

static void on_exit(void *data, unsigned int vector)
{
	guard(latency_tracker_probe)();
	latency_tracker_interval(&tracker, RUN, current, (void *)(long)vector,
				 this_cpu_read(stamps.started[vector]), latency_tracker_now());
}

/* Entry is attached first, so that no stamp is left behind for a later run to find. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(softirq_entry, on_entry),
	LATENCY_TRACKER_PROBE(softirq_exit, on_exit),
	LATENCY_TRACKER_PROBE(softirq_raise, on_raise),
	{}
};

static void reset_cpu(unsigned int cpu)
{
	memset(per_cpu_ptr(&stamps, cpu), 0, sizeof(struct stamps));
}

static bool filter(struct task_struct *task, void *vector)
{
	return !(READ_ONCE(vectors_off) & BIT((long)vector));
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_softirq_latency *event = record;

	event->vector = latency_tracker_text(vectors[(long)r->data]);
	event->phase = latency_tracker_text(phases[r->kind]);
}

static struct latency_tracker_text group(struct latency_tracker_report *r, unsigned int n)
{
	return latency_tracker_printf(r, "vector=%s phase=%s", vectors[(long)r->data],
				      phases[r->kind]);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("softirq"),
	.threshold = NSEC_PER_MSEC,
	.kinds = phases,
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_softirq_latency,
	.filter = filter,
	.describe = describe,
	.group = group,
	.reset_cpu = reset_cpu,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, phases, set, "wait, run or both", .value = &tracker.kinds_off);
LATENCY_TRACKER_KNOB(tracker, vectors, set, "vectors to track, such as NET_RX,TIMER",
		     .value = &vectors_off, .names = vectors, .filter = true);

MODULE_DESCRIPTION("Reports softirqs that start late or run long");
MODULE_LICENSE("GPL");
