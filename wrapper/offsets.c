// SPDX-License-Identifier: GPL-2.0
/* Where each private member is, read once from the running kernel's BTF. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "wrapper/offsets.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* A member that has been renamed has a line for each name, and the first found counts. */
static const struct {
	enum lt_offset which;
	const char *type;
	const char *path;
} wanted[] = {
	{ LT_RQ_LOCK, "rq", "__lock" },
	{ LT_RQ_CPU, "rq", "cpu" },
	{ LT_RQ_CURR, "rq", "curr" },
	{ LT_RQ_NR_RUNNING, "rq", "nr_running" },
	{ LT_RQ_NR_SCHED_IDLE, "rq", "cfs.h_nr_idle" },
	{ LT_RQ_NR_SCHED_IDLE, "rq", "cfs.idle_h_nr_running" },
	{ LT_RQ_IDLE_BALANCE, "rq", "idle_balance" },
	{ LT_RQ_MISFIT_TASK_LOAD, "rq", "misfit_task_load" },
	{ LT_RQ_SD, "rq", "sd" },
	{ LT_RQ_RD, "rq", "rd" },
	{ LT_RQ_CFS, "rq", "cfs" },
	{ LT_RQ_AVG_CFS, "rq", "cfs.avg" },
	{ LT_RQ_AVG_RT, "rq", "avg_rt" },
	{ LT_RQ_AVG_DL, "rq", "avg_dl" },
	{ LT_RQ_AVG_IRQ, "rq", "avg_irq" },
	{ LT_RQ_AVG_THERMAL, "rq", "avg_hw" },
	{ LT_RQ_AVG_THERMAL, "rq", "avg_thermal" },
	{ LT_RQ_UCLAMP, "rq", "uclamp" },
	{ LT_UCLAMP_RQ_VALUE, "uclamp_rq", "value" },
	{ LT_ROOT_DOMAIN_OVERLOADED, "root_domain", "overloaded" },
	{ LT_ROOT_DOMAIN_OVERLOADED, "root_domain", "overload" },
	{ LT_ROOT_DOMAIN_OVERUTILIZED, "root_domain", "overutilized" },
	{ LT_CFS_RQ_RQ, "cfs_rq", "rq" },
	{ LT_CFS_RQ_THROTTLE_COUNT, "cfs_rq", "throttle_count" },
	{ LT_SLAB_SLAB_CACHE, "slab", "slab_cache" },
	{ LT_KMEM_CACHE_NAME, "kmem_cache", "name" },
};

struct lt_member latency_tracker_offsets[LT_NR_OFFSETS] __read_mostly;
EXPORT_SYMBOL_GPL(latency_tracker_offsets);

static struct rq __percpu *runqueues;

/**
 * latency_tracker_cpu_rq() - a CPU's runqueue
 * @cpu: the CPU
 * Return: the runqueue, or NULL on a kernel without BTF or group scheduling.
 */
struct rq *latency_tracker_cpu_rq(unsigned int cpu)
{
	return runqueues ? (struct rq *)per_cpu_ptr((char __percpu *)runqueues, cpu) : NULL;
}
EXPORT_SYMBOL_GPL(latency_tracker_cpu_rq);

/* The per-CPU variable is not exported, but each task points into it. */
static void find_runqueues(void)
{
#ifdef CONFIG_FAIR_GROUP_SCHED
	void *rq;
	s64 cpu;

	preempt_disable();
	rq = lt_member_pointer(READ_ONCE(current->se.cfs_rq), LT_CFS_RQ_RQ);
	preempt_enable();
	cpu = lt_member_value(rq, LT_RQ_CPU);
	if (cpu >= 0 && cpu < nr_cpu_ids)
		runqueues = (struct rq __percpu *)((unsigned long)rq - per_cpu_offset(cpu));
#endif
}

static int find_members(const void *data, size_t size)
{
	struct lt_btf btf;
	int err = lt_btf_open(&btf, data, size);

	if (err)
		return err;
	for (unsigned int i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!lt_has_member(wanted[i].which))
			latency_tracker_offsets[wanted[i].which] =
				lt_btf_member(&btf, wanted[i].type, wanted[i].path);
		cond_resched();
	}
	lt_btf_close(&btf);
	return 0;
}

static int read_members(struct file *file)
{
	size_t size = i_size_read(file_inode(file));
	void *data = kvmalloc(size, GFP_KERNEL);
	ssize_t got = 1;
	loff_t pos = 0;
	int err;

	if (!data)
		return -ENOMEM;
	/* sysfs gives a page at a time. */
	while (pos < size && got > 0) {
		got = kernel_read(file, data + pos, size - pos, &pos);
		cond_resched();
	}
	err = got < 0 ? got : find_members(data, pos);
	kvfree(data);
	return err;
}

/* Fails only for want of memory: without BTF the members are simply missing. */
int lt_offsets_init(void)
{
	struct file *file = filp_open(BTF_PATH, O_RDONLY, 0);
	int err = PTR_ERR_OR_ZERO(file);

	if (!err) {
		err = read_members(file);
		filp_close(file, NULL);
	}
	if (err == -ENOMEM)
		return err;
	if (err)
		pr_notice("cannot read %s (%pe): private scheduler fields will be unknown\n",
			  BTF_PATH, ERR_PTR(err));
	find_runqueues();
	return 0;
}
