/* SPDX-License-Identifier: GPL-2.0 */
/* The perf counters that are read at each switch. */
#ifndef _LATENCY_TRACKER_ONCPU_COUNTERS_H
#define _LATENCY_TRACKER_ONCPU_COUNTERS_H

#include "latency_tracker.h"

extern struct lt_counter_set __rcu *lt_counters;
extern const struct latency_tracker_knob_type latency_tracker_type_counters;

int lt_counters_init(void);
void lt_counters_exit(void);

/* The caller keeps the knob and the list of CPUs from changing. */
int lt_counters_open(const struct latency_tracker_knob *knob,
		     const struct latency_tracker_list *cpus);
void lt_counters_close(void);

void __lt_counters_switch(struct lt_counter_set *set);
struct latency_tracker_text lt_counters_text(struct latency_tracker_report *r);

/* End one run on this CPU and begin the next. Interrupts are off. */
static __always_inline void lt_counters_switch(void)
{
	struct lt_counter_set *set = rcu_dereference_sched(lt_counters);

	if (set)
		__lt_counters_switch(set);
}

#endif /* _LATENCY_TRACKER_ONCPU_COUNTERS_H */
