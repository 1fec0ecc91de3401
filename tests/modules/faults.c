// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel's fault injection lacks. Writing N to "percpu" fails the writer's Nth
 * per-CPU allocation from then on. Writing N to "at_load" sets its fail-nth when it next
 * loads a module, once the kernel's notifiers, which warn if they lack memory, have run.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

static struct task_struct *victim;
static unsigned int percpu, at_load;

static int set_nth(const char *text, const struct kernel_param *kp)
{
	WRITE_ONCE(victim, current);
	return param_set_uint(text, kp);
}
module_param_call(percpu, set_nth, param_get_uint, &percpu, 0600);
module_param_call(at_load, set_nth, param_get_uint, &at_load, 0600);

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
#ifdef CONFIG_FAULT_INJECTION
	if (current == READ_ONCE(victim) && state == MODULE_STATE_COMING && at_load)
		current->fail_nth = xchg(&at_load, 0);
#endif
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = on_module, .priority = INT_MIN };

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (current == READ_ONCE(victim) && in_task() && percpu && !--percpu) {
		free_percpu((void __percpu *)regs_return_value(regs));
		regs_set_return_value(regs, 0);
	}
	return 0;
}

static struct kretprobe probe = { .handler = on_return };

static int __init faults_init(void)
{
	int err;

	probe.kp.symbol_name = "pcpu_alloc_noprof";
	err = register_kretprobe(&probe);
	return err ?: register_module_notifier(&notifier);
}
module_init(faults_init);

static void __exit faults_exit(void)
{
	unregister_module_notifier(&notifier);
	unregister_kretprobe(&probe);
}
module_exit(faults_exit);

MODULE_DESCRIPTION("Fails allocations, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
