// SPDX-License-Identifier: GPL-2.0
/* Where our timers, work and IPIs may run: not on isolated or nohz_full CPUs. */
#include <linux/sched/isolation.h>

#include "core/core.h"

/**
 * latency_tracker_cpu_isolated() - whether a CPU must be left undisturbed
 * @cpu: the CPU
 * Return: true if it was named in isolcpus= or nohz_full=.
 */
bool latency_tracker_cpu_isolated(unsigned int cpu)
{
	return !housekeeping_cpu(cpu, HK_TYPE_DOMAIN) || !housekeeping_cpu(cpu, HK_TYPE_TIMER);
}
EXPORT_SYMBOL_GPL(latency_tracker_cpu_isolated);

/**
 * latency_tracker_may_disturb() - whether a tracker may run a timer of its own on a CPU
 * @t: the tracker
 * @cpu: the CPU
 * Return: whether "cpus" names it or, while that is empty, whether it is not isolated.
 */
bool latency_tracker_may_disturb(struct latency_tracker *t, unsigned int cpu)
{
	const struct latency_tracker_list *list;

	guard(preempt)();
	list = rcu_dereference_sched(t->cpus);
	return list ? latency_tracker_list_admits(list, cpu) : !latency_tracker_cpu_isolated(cpu);
}
EXPORT_SYMBOL_GPL(latency_tracker_may_disturb);

/* The CPU stays online while the caller keeps preemption off. */
unsigned int lt_housekeeping_cpu(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (!latency_tracker_cpu_isolated(cpu))
			return cpu;
	}
	return cpumask_first(cpu_online_mask);
}
