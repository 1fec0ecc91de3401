// SPDX-License-Identifier: GPL-2.0
/*
 * irqs_off: a timer on each CPU fires late by as much as interrupts stayed off after
 * it was due, and interrupts the code that turned them back on.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/irq.h>
#include <linux/suspend.h>

#include "core/event.h"
#include "latency_tracker.h"

static struct latency_tracker tracker;
static u64 period = 4 * NSEC_PER_MSEC;

static DEFINE_PER_CPU(struct hrtimer, timers);
static int hotplug_state;

/* Why no timer may run. The lock nests in cpus_read_lock(), which keeps hotplug out. */
enum pause { PAUSE_OFF, PAUSE_SUSPEND };
static unsigned long pauses = BIT(PAUSE_OFF);
static DEFINE_MUTEX(pause_lock);

static enum hrtimer_restart on_expiry(struct hrtimer *timer)
{
	u64 due = hrtimer_get_expires(timer);

	/* The clock that timers expire by can be a little ahead of ours. */
	latency_tracker_interval(&tracker, 0, current, get_irq_regs(), due,
				 max(latency_tracker_now(), due));
	hrtimer_forward_now(timer, READ_ONCE(period));
	return HRTIMER_RESTART;
}

static void arm(void *unused)
{
	hrtimer_start(this_cpu_ptr(&timers), READ_ONCE(period), HRTIMER_MODE_REL_PINNED_HARD);
}

static int arm_cpu(unsigned int cpu)
{
	if (!pauses && latency_tracker_may_disturb(&tracker, cpu))
		smp_call_function_single(cpu, arm, NULL, true);
	return 0;
}

static int disarm_cpu(unsigned int cpu)
{
	hrtimer_cancel(per_cpu_ptr(&timers, cpu));
	return 0;
}

/* Start the timers afresh, wherever they may now run. */
static void set_pause(enum pause why, bool paused)
{
	unsigned int cpu;

	cpus_read_lock();
	mutex_lock(&pause_lock);
	__assign_bit(why, &pauses, paused);
	for_each_online_cpu(cpu) {
		disarm_cpu(cpu);
		arm_cpu(cpu);
	}
	mutex_unlock(&pause_lock);
	cpus_read_unlock();
}

/* Interrupts are off for long stretches on the way into a system sleep and out of it. */
static int on_power(struct notifier_block *block, unsigned long action, void *unused)
{
	bool going = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		     action == PM_RESTORE_PREPARE;

	set_pause(PAUSE_SUSPEND, going);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power };

static int start(void)
{
	unsigned int cpu;
	int err;

	if (hrtimer_resolution > NSEC_PER_USEC) {
		pr_err("needs high-resolution timers, which this kernel is running without\n");
		return -ENODEV;
	}
	for_each_possible_cpu(cpu)
		hrtimer_setup(per_cpu_ptr(&timers, cpu), on_expiry, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	pauses = BIT(PAUSE_OFF);
	/* Calling back now would wake a thread on each isolated CPU. */
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME ":online",
						  arm_cpu, disarm_cpu);
	if (hotplug_state < 0)
		return hotplug_state;
	err = register_pm_notifier(&power_notifier);
	if (err)
		cpuhp_remove_state_nocalls(hotplug_state);
	return err;
}

static void reconfigured(void)
{
	set_pause(PAUSE_OFF, false);
}

static void stop(void)
{
	unregister_pm_notifier(&power_notifier);
	set_pause(PAUSE_OFF, true);
	cpuhp_remove_state_nocalls(hotplug_state);
}

static void prepare(struct latency_tracker_report *r)
{
	struct pt_regs *regs = r->data;

	if (regs && !user_mode(regs))
		r->regs = regs;
	else
		latency_tracker_use_sleeper(r, NULL);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("irqs_off"),
	.threshold = 10 * NSEC_PER_MSEC,
	.cpu_bytes = sizeof(struct hrtimer),
	.event = &latency_tracker_irqs_off_latency,
	.prepare = prepare,
	.start = start,
	.stop = stop,
	.reconfigured = reconfigured,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, period, duration, "how often each CPU is tested; at least 100us",
		     .value = &period, .min = 100 * NSEC_PER_USEC, .max = 60 * NSEC_PER_SEC);

MODULE_DESCRIPTION("Reports CPUs that keep interrupts off too long, and the code that did");
MODULE_LICENSE("GPL");
