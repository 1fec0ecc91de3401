// SPDX-License-Identifier: GPL-2.0
/*
 * The longest time with interrupts off, to within 10 us, on the CPU that loads this:
 * the most that a timer has been late, in its parameter. Write 0 there to start anew.
 */
#include <linux/module.h>

#include "wrapper/compat.h"

#define PERIOD_NS (10 * NSEC_PER_USEC)

static unsigned long longest_ns;
module_param(longest_ns, ulong, 0600);

static struct hrtimer timer;

static enum hrtimer_restart look(struct hrtimer *unused)
{
	ktime_t now = ktime_get();

	longest_ns = max_t(s64, longest_ns, now - hrtimer_get_expires(&timer));
	hrtimer_set_expires(&timer, now + PERIOD_NS);
	return HRTIMER_RESTART;
}

static int __init irqs_watch_init(void)
{
	hrtimer_setup(&timer, look, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}
module_init(irqs_watch_init);

static void __exit irqs_watch_exit(void)
{
	hrtimer_cancel(&timer);
}
module_exit(irqs_watch_exit);

MODULE_DESCRIPTION("Measures time with interrupts off, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
