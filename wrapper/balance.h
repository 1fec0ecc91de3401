/* SPDX-License-Identifier: GPL-2.0 */
/* The load balancer's functions, as each kernel and compiler names them. */
#ifndef _LATENCY_TRACKER_WRAPPER_BALANCE_H
#define _LATENCY_TRACKER_WRAPPER_BALANCE_H

#include <linux/cpumask.h>
#include <linux/jiffies.h>
#include <linux/sched/idle.h>
#include <linux/sched/topology.h>

/* A function or the compiler's clone of it, whose arguments and result may be anything. */
#define LT_OR_CLONE(name...) name, name ".isra.0", name ".constprop.0", name ".constprop.0.isra.0"

#define LT_ANY_OF(names...) ((const char *const []){ names, NULL })

/* Stable kernels take over some of the renames, so every kernel tries them all. */
#define LT_NOHZ_FUNCTIONS	LT_ANY_OF(LT_OR_CLONE("_nohz_idle_balance"))
#define LT_SOFTIRQ_FUNCTIONS	LT_ANY_OF("sched_balance_softirq", "run_rebalance_domains")
/* (rq, idle) */
#define LT_DOMAINS_FUNCTIONS	LT_ANY_OF(LT_OR_CLONE("sched_balance_domains"),	\
					  LT_OR_CLONE("rebalance_domains"))
/* (cpu, rq, sd, idle, ...), returning the number of tasks moved */
#define LT_ATTEMPT_FUNCTIONS	LT_ANY_OF(LT_OR_CLONE("sched_balance_rq"),	\
					  LT_OR_CLONE("load_balance"))
/* The rest take (rq, ...). */
#define LT_NEWIDLE_FUNCTIONS	LT_ANY_OF(LT_OR_CLONE("sched_balance_newidle"),	\
					  LT_OR_CLONE("newidle_balance"))
#define LT_BALANCE_FUNCTIONS	LT_ANY_OF("balance_fair")
#define LT_PICK_FUNCTIONS	LT_ANY_OF("pick_next_task_fair", "pick_task_fair")

/* How long the periodic balancer now leaves a domain alone, in milliseconds. */
static inline unsigned int lt_balance_interval(const struct sched_domain *sd, bool busy)
{
	unsigned int ms = READ_ONCE(sd->balance_interval) * (busy ? sd->busy_factor : 1);
	unsigned long ticks = min(msecs_to_jiffies(ms) - busy, HZ * num_online_cpus() / 10UL);

	return jiffies_to_msecs(max(ticks, 1UL));
}

#endif /* _LATENCY_TRACKER_WRAPPER_BALANCE_H */
