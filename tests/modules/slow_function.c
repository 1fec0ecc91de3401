// SPDX-License-Identifier: GPL-2.0
/* Makes the first call of a kernel function after each write to "delay_us" take that long. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/timekeeping.h>

static char *function;
module_param(function, charp, 0400);
MODULE_PARM_DESC(function, "the function to slow down");

static unsigned int delay_us;
module_param(delay_us, uint, 0600);
MODULE_PARM_DESC(delay_us, "how long its next call spins; reads 0 once that has begun");

static bool softirq;
module_param(softirq, bool, 0400);
MODULE_PARM_DESC(softirq, "wait for a call from a softirq");

static int spin(struct kprobe *probe, struct pt_regs *regs)
{
	u64 end = ktime_get_mono_fast_ns();

	if (softirq && !in_serving_softirq())
		return 0;
	end += xchg(&delay_us, 0) * NSEC_PER_USEC;
	while (ktime_get_mono_fast_ns() < end)
		barrier();
	return 0;
}

static struct kprobe probe = { .pre_handler = spin };

static int __init slow_function_init(void)
{
	probe.symbol_name = function;
	return register_kprobe(&probe);
}
module_init(slow_function_init);

static void __exit slow_function_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(slow_function_exit);

MODULE_DESCRIPTION("Slows one call of a kernel function, for tests");
MODULE_LICENSE("GPL");
