// SPDX-License-Identifier: GPL-2.0
/*
 * Operations that only the kernel can repeat. Reading /sys/kernel/debug/workloads/NAME
 * runs many of one, after a warm-up, and gives the picoseconds that each took.
 */
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kthread.h>
#include <linux/module.h>

#define WARM_UP		4000
#define ROUNDS		20000

static u64 time_rounds(void (*operation)(void))
{
	u64 start = 0;

	for (int i = -WARM_UP; i < ROUNDS; i++) {
		if (!i)
			start = ktime_get_ns();
		operation();
	}
	return (ktime_get_ns() - start) * 1000 / ROUNDS;
}

static void empty_tasklet(struct tasklet_struct *unused)
{
}

static DECLARE_TASKLET(tasklet, empty_tasklet);

static void raise_tasklet(void)
{
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
}

static int softirq_get(void *unused, u64 *ps)
{
	*ps = time_rounds(raise_tasklet);
	return 0;
}

static int irq;

static irqreturn_t empty_handler(int number, void *data)
{
	return IRQ_HANDLED;
}

static void raise_irq(void)
{
	generic_handle_irq_safe(irq);
}

static int interrupt_get(void *unused, u64 *ps)
{
	int err;

	irq = irq_alloc_desc(NUMA_NO_NODE);
	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(irq, IRQ_NOREQUEST);
	err = request_irq(irq, empty_handler, IRQF_NO_THREAD, KBUILD_MODNAME, NULL);
	if (!err) {
		*ps = time_rounds(raise_irq);
		free_irq(irq, NULL);
	}
	irq_free_desc(irq);
	return err;
}

static DEFINE_MUTEX(mutex);

/* Between two SCHED_FIFO tasks of one priority, yielding does just this. */
#define take_turns yield

/* Each of two tasks finds the lock taken in every round. */
static noinline void contend(void)
{
	mutex_lock(&mutex);
	take_turns();
	mutex_unlock(&mutex);
	take_turns();
}

static int contender(void *unused)
{
	while (!kthread_should_stop())
		contend();
	return 0;
}

static int contention_get(void *unused, u64 *ps)
{
	struct task_struct *rival = kthread_create(contender, NULL, "contender");

	if (IS_ERR(rival))
		return PTR_ERR(rival);
	sched_set_fifo(current);
	sched_set_fifo(rival);
	wake_up_process(rival);
	*ps = time_rounds(contend) / 2;
	kthread_stop(rival);
	sched_set_normal(current, 0);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(softirq_fops, softirq_get, NULL, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(interrupt_fops, interrupt_get, NULL, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(contention_fops, contention_get, NULL, "%llu\n");

static struct dentry *dir;

static int __init workloads_init(void)
{
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file_unsafe("softirq", 0400, dir, NULL, &softirq_fops);
	debugfs_create_file_unsafe("interrupt", 0400, dir, NULL, &interrupt_fops);
	debugfs_create_file_unsafe("contention", 0400, dir, NULL, &contention_fops);
	return 0;
}
module_init(workloads_init);

static void __exit workloads_exit(void)
{
	debugfs_remove(dir);
	tasklet_kill(&tasklet);
}
module_exit(workloads_exit);

MODULE_DESCRIPTION("Workloads for the benchmark of latency-tracker");
MODULE_LICENSE("GPL");
