// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's fault injection does not reach the per-CPU allocator. Writing N to
 * this module's parameter fails the writer's Nth such allocation from then on.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

static struct task_struct *victim;
static unsigned int nth;

static int set_nth(const char *text, const struct kernel_param *kp)
{
	WRITE_ONCE(victim, current);
	return param_set_uint(text, kp);
}
module_param_call(nth, set_nth, param_get_uint, &nth, 0600);

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (current == READ_ONCE(victim) && in_task() && nth && !--nth) {
		free_percpu((void __percpu *)regs_return_value(regs));
		regs_set_return_value(regs, 0);
	}
	return 0;
}

static struct kretprobe probe = { .handler = on_return };

static int __init fail_percpu_init(void)
{
	probe.kp.symbol_name = "pcpu_alloc_noprof";
	return register_kretprobe(&probe);
}
module_init(fail_percpu_init);

static void __exit fail_percpu_exit(void)
{
	unregister_kretprobe(&probe);
}
module_exit(fail_percpu_exit);

MODULE_DESCRIPTION("Fails a per-CPU allocation, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
