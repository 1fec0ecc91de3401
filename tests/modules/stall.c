// SPDX-License-Identifier: GPL-2.0
/*
 * Stalls of known length inside the kernel. Writing a number of nanoseconds to
 * /sys/kernel/debug/stall/ACTION runs stall_ACTION() as the writer.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/semaphore.h>
#include <linux/slab.h>

#include "wrapper/compat.h"

/* Keeps a function on the stack where its last call would otherwise be a jump. */
#define keep_frame() barrier()

static __always_inline void spin(u64 ns)
{
	for (u64 end = ktime_get_ns() + ns; ktime_get_ns() < end;)
		barrier();
}

static void nap(u64 ns)
{
	ktime_t time = ns;

	if (!ns)
		return;
	set_current_state(TASK_UNINTERRUPTIBLE);
	schedule_hrtimeout(&time, HRTIMER_MODE_REL_HARD);
}

static u64 tasklet_ns;

static void run_tasklet(struct tasklet_struct *tasklet)
{
	spin(tasklet_ns);
}

static DECLARE_TASKLET(tasklet, run_tasklet);
static DECLARE_TASKLET(second_tasklet, run_tasklet);

static noinline void stall_in_kernel(u64 ns)
{
	spin(ns);
}

static noinline void stall_slow_tasklet(u64 ns)
{
	tasklet_ns = ns;
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
}

/* Keep softirqs off after a raise, and raise the vector again half way. */
static noinline void stall_late_tasklet(u64 ns)
{
	tasklet_ns = 0;
	local_bh_disable();
	tasklet_schedule(&tasklet);
	spin(ns / 2);
	tasklet_schedule(&second_tasklet);
	spin(ns / 2);
	local_bh_enable();
	keep_frame();
}

/* Outside an interrupt, a raise is left to ksoftirqd. */
static noinline void stall_starved_tasklet(u64 ns)
{
	tasklet_ns = 0;
	local_irq_disable();
	tasklet_schedule(&tasklet);
	spin(ns);
	local_irq_enable();
}

static noinline void stall_tasklet_storm(u64 ns)
{
	for (u64 end = ktime_get_ns() + ns; ktime_get_ns() < end;)
		stall_slow_tasklet(50 * NSEC_PER_USEC);
}

/* Each of these takes its lock, holds it for the time given and releases it. */
static DEFINE_RAW_SPINLOCK(test_spinlock);
static DEFINE_RWLOCK(test_rwlock);
static DEFINE_MUTEX(test_mutex);
static DECLARE_RWSEM(test_rwsem);
static DEFINE_RT_MUTEX(test_rt_mutex);
DEFINE_STATIC_PERCPU_RWSEM(test_percpu_rwsem);
static struct semaphore test_semaphore = __SEMAPHORE_INITIALIZER(test_semaphore, 1);
static struct kmem_cache *cache;
static struct mutex *slab_mutex;	/* the one object in that cache */

/* The address of the kernel's per-CPU "runqueues", on a kernel where each starts with its lock. */
static unsigned long runqueues;
module_param(runqueues, ulong, 0600);

static raw_spinlock_t *first_rq_lock(void)
{
	return per_cpu_ptr((raw_spinlock_t __percpu *)runqueues, 0);
}

#define HOLD(action, take, wait, release, lock...)	\
	static noinline void stall_##action(u64 ns)	\
	{						\
		take(lock);				\
		wait(ns);				\
		release(lock);				\
		keep_frame();				\
	}

/* A waiter spins while the owner runs, and then sleeps. */
static void spin_then_nap(u64 ns)
{
	spin(ns / 2);
	nap(ns / 2);
}

HOLD(spinlock, raw_spin_lock_irq, spin, raw_spin_unlock_irq, &test_spinlock)
HOLD(rq_lock, raw_spin_lock_irq, spin, raw_spin_unlock_irq, first_rq_lock())
HOLD(rwlock_read, read_lock, spin, read_unlock, &test_rwlock)
HOLD(rwlock_write, write_lock, spin, write_unlock, &test_rwlock)
HOLD(mutex, mutex_lock, nap, mutex_unlock, &test_mutex)
HOLD(busy_mutex, mutex_lock, spin_then_nap, mutex_unlock, &test_mutex)
HOLD(slab_mutex, mutex_lock, nap, mutex_unlock, slab_mutex)
HOLD(rwsem_read, down_read, nap, up_read, &test_rwsem)
HOLD(rwsem_write, down_write, nap, up_write, &test_rwsem)
HOLD(mmap_lock, down_write, nap, up_write, &current->mm->mmap_lock)
HOLD(percpu_rwsem_read, percpu_down_read, nap, percpu_up_read, &test_percpu_rwsem)
HOLD(percpu_rwsem_write, percpu_down_write, nap, percpu_up_write, &test_percpu_rwsem)
HOLD(rt_mutex, rt_mutex_lock, nap, rt_mutex_unlock, &test_rt_mutex)
HOLD(semaphore, down, nap, up, &test_semaphore)
HOLD(siglock, spin_lock_irq, spin, spin_unlock_irq, &rcu_access_pointer(current->sighand)->siglock)
HOLD(zone_lock, spin_lock_irq, spin, spin_unlock_irq, &NODE_DATA(0)->node_zones[ZONE_MOVABLE].lock)

static noinline void stall_mutex_interruptible(u64 ns)
{
	if (!mutex_lock_interruptible(&test_mutex))
		mutex_unlock(&test_mutex);
	keep_frame();
}

static noinline void stall_semaphore_timeout(u64 ns)
{
	if (!down_timeout(&test_semaphore, nsecs_to_jiffies(ns)))
		up(&test_semaphore);
	keep_frame();
}

static struct hrtimer timer;

static enum hrtimer_restart lock_in_interrupt(struct hrtimer *unused)
{
	raw_spin_lock(&test_spinlock);
	raw_spin_unlock(&test_spinlock);
	return HRTIMER_NORESTART;
}

/* After that long, an interrupt on this CPU takes the spinlock. */
static void stall_interrupt(u64 ns)
{
	hrtimer_start(&timer, ns, HRTIMER_MODE_REL_PINNED_HARD);
}

#define ACTION(action) { .name = #action, .run = stall_##action }

static struct action {
	const char *name;
	void (*run)(u64 ns);
} actions[] = {
	ACTION(in_kernel), ACTION(slow_tasklet), ACTION(late_tasklet), ACTION(starved_tasklet),
	ACTION(tasklet_storm), ACTION(spinlock), ACTION(rwlock_read), ACTION(rwlock_write),
	ACTION(mutex), ACTION(busy_mutex), ACTION(slab_mutex), ACTION(rwsem_read),
	ACTION(rwsem_write), ACTION(mmap_lock), ACTION(percpu_rwsem_read),
	ACTION(percpu_rwsem_write), ACTION(rt_mutex), ACTION(semaphore), ACTION(siglock),
	ACTION(mutex_interruptible), ACTION(semaphore_timeout), ACTION(interrupt),
	ACTION(zone_lock), ACTION(rq_lock),
};

/* Threads that share an ordinary file take turns to write to it. */
static int action_open(struct inode *inode, struct file *file)
{
	return simple_open(inode, file) ?: stream_open(inode, file);
}

static ssize_t action_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	struct action *action = file->private_data;
	u64 ns;
	int err = kstrtou64_from_user(text, len, 10, &ns);

	if (err)
		return err;
	action->run(ns);
	return len;
}

static const struct file_operations action_fops = {
	.owner = THIS_MODULE,
	.open = action_open,
	.write = action_write,
};

static struct dentry *dir;

/* A cache with a constructor is never merged with another, and so keeps its name. */
static void construct(void *mutex)
{
	mutex_init((struct mutex *)mutex);
}

static int __init stall_init(void)
{
	cache = kmem_cache_create("stall_cache", sizeof(*slab_mutex), 0, SLAB_PANIC, construct);
	slab_mutex = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	hrtimer_setup(&timer, lock_in_interrupt, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (unsigned int i = 0; i < ARRAY_SIZE(actions); i++)
		debugfs_create_file(actions[i].name, 0200, dir, &actions[i], &action_fops);
	return 0;
}
module_init(stall_init);

static void __exit stall_exit(void)
{
	debugfs_remove(dir);
	hrtimer_cancel(&timer);
	tasklet_kill(&tasklet);
	tasklet_kill(&second_tasklet);
	kmem_cache_free(cache, slab_mutex);
	kmem_cache_destroy(cache);
}
module_exit(stall_exit);

MODULE_DESCRIPTION("Stalls of known length, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
