// SPDX-License-Identifier: GPL-2.0
/*
 * IPIs of known cause and delay. A write of "WHAT CPUS HOLD_NS COUNT" to the
 * parameter "send" makes those other CPUs deaf to interrupts, sends to them, and
 * lets them go HOLD_NS later. The writer must be bound to one CPU.
 */
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/smp.h>

#define MAX_CALLS	1024
#define NR_SLEEPERS	3

static struct cpumask targets;
static unsigned int target, count;
static u64 hold_ns, deadline;
static atomic_t held, handled;
static struct task_struct *interrupted, *sleepers[NR_SLEEPERS];
static call_single_data_t calls[MAX_CALLS];
static bool (*queue_work_remotely)(struct irq_work *work, int cpu);

static void wait_for_deadline(void)
{
	while (ktime_get_mono_fast_ns() < READ_ONCE(deadline))
		cpu_relax();
}

static void set_deadline(void)
{
	WRITE_ONCE(deadline, ktime_get_mono_fast_ns() + hold_ns);
}

static void hold_cpu(void *unused)
{
	WRITE_ONCE(interrupted, current);
	atomic_inc_return(&held);
	wait_for_deadline();
	atomic_dec_return(&held);
}

static void known_call(void *unused)
{
	atomic_inc(&handled);
}

static void other_call(void *unused)
{
	atomic_add(2, &handled);
}

static void known_work(struct irq_work *work)
{
	atomic_add(3, &handled);
}

static struct irq_work work = IRQ_WORK_INIT_HARD(known_work);

static int sleeper(void *unused)
{
	while (!kthread_should_stop())
		schedule_timeout_interruptible(1);
	return 0;
}

static void send_single(void)
{
	smp_call_function_single(target, known_call, NULL, false);
}

/* The deadline must be set before a send that waits. */
static void send_many(void)
{
	guard(preempt)();
	set_deadline();
	smp_call_function_many(&targets, known_call, NULL, true);
}

static void send_queue(void)
{
	for (unsigned int i = 0; i < count; i++) {
		INIT_CSD(&calls[i], i % 2 ? other_call : known_call, NULL);
		smp_call_function_single_async(target, &calls[i]);
	}
}

static void send_reschedule(void)
{
	for (unsigned int i = 0; i < count; i++)
		kick_process(READ_ONCE(interrupted));
}

static void send_wakeups(void)
{
	for (unsigned int i = 0; i < NR_SLEEPERS; i++)
		wake_up_process(sleepers[i]);
}

static void send_remote_work(void)
{
	queue_work_remotely(&work, target);
}

static noinline void send_local_work(void)
{
	local_irq_disable();
	irq_work_queue(&work);
	set_deadline();
	wait_for_deadline();
	local_irq_enable();
	/* The interrupt may come an instruction late, and must find this frame. */
	cpu_relax();
}

static void play(void (*send)(void))
{
	WRITE_ONCE(deadline, U64_MAX);
	preempt_disable();
	smp_call_function_many(&targets, hold_cpu, NULL, false);
	while (atomic_read_acquire(&held) < cpumask_weight(&targets))
		cpu_relax();
	send();
	if (deadline == U64_MAX)
		set_deadline();
	while (atomic_read_acquire(&held))
		cpu_relax();
	preempt_enable();
	/* A grace period outlasts the handlers, and sends no IPI. */
	synchronize_rcu();
}

static int play_with_sleepers(void)
{
	unsigned int n;

	for (n = 0; n < NR_SLEEPERS; n++) {
		sleepers[n] = kthread_create(sleeper, NULL, "sleeper");
		if (IS_ERR(sleepers[n]))
			break;
		kthread_bind(sleepers[n], target);
	}
	/* Wakeups are queued only for a CPU that has nothing to run. */
	schedule_timeout_uninterruptible(HZ / 10);
	if (n == NR_SLEEPERS)
		play(send_wakeups);
	for (unsigned int i = 0; i < n; i++)
		kthread_stop(sleepers[i]);
	return n == NR_SLEEPERS ? 0 : -ENOMEM;
}

static int send_set(const char *text, const struct kernel_param *kp)
{
	static const char *const names[] = {
		"single", "many", "queue", "reschedule", "remote_work", "local_work",
	};
	static void (*const sends[])(void) = {
		send_single, send_many, send_queue, send_reschedule, send_remote_work,
		send_local_work,
	};
	char what[16], cpus[16];
	int i;

	if (sscanf(text, "%15s %15s %llu %u", what, cpus, &hold_ns, &count) != 4 ||
	    cpulist_parse(cpus, &targets) || count > MAX_CALLS || current->nr_cpus_allowed != 1 ||
	    cpumask_test_cpu(task_cpu(current), &targets) ||
	    !cpumask_subset(&targets, cpu_online_mask))
		return -EINVAL;
	target = cpumask_first(&targets);
	if (!strcmp(what, "wakeups"))
		return play_with_sleepers();
	i = match_string(names, ARRAY_SIZE(names), what);
	if (i < 0)
		return i;
	play(sends[i]);
	return 0;
}

static const struct kernel_param_ops send_ops = { .set = send_set };
module_param_cb(send, &send_ops, NULL, 0200);

/* irq_work_queue_on() is not exported. */
static int __init sender_init(void)
{
	struct kprobe probe = { .symbol_name = "irq_work_queue_on", .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&probe);

	if (err)
		return err;
	queue_work_remotely = (void *)probe.addr;
	unregister_kprobe(&probe);
	return 0;
}
module_init(sender_init);

static void __exit sender_exit(void)
{
}
module_exit(sender_exit);

MODULE_DESCRIPTION("Sends IPIs that are handled a known time later");
MODULE_LICENSE("GPL");
