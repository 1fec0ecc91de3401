// SPDX-License-Identifier: GPL-2.0
/*
 * lock_contention: from the first attempt at a lock to getting it or giving up.
 *
 * Waits nest. One that spins stays on its CPU, and goes on that CPU's stack. One
 * that may sleep uses its task's entry, or hangs a further entry below that.
 */
#include "core/event.h"
#include "core/sched.h"
#include "lock.h"

/* A task, a softirq and an interrupt, each in a rwlock and the spinlock inside it. */
#define MAX_SPINS	6
/* The depth goes in the low bits of the key. */
#define MAX_SLEEPS	8

/* Each that has readers is followed by its two kinds, so that READ and WRITE can be added. */
enum type {
	SPINLOCK, RWLOCK_READ, RWLOCK_WRITE,
	SEMAPHORE, RWSEM_READ, RWSEM_WRITE,
	RT_MUTEX, RT_MUTEX_READ, RT_MUTEX_WRITE,
	MUTEX, PERCPU_READ, PERCPU_WRITE,
};

static const char *const types[] = {
	"spinlock", "rwlock:read", "rwlock:write",
	"semaphore", "rwsem:read", "rwsem:write",
	"rt_mutex", "rt_mutex:read", "rt_mutex:write",
	"mutex", "percpu_rwsem:read", "percpu_rwsem:write",
	NULL
};

static const char *const groups[] = { [BY_LOCK] = "lock", [BY_OWNER] = "owner", NULL };

struct spin {
	u64 start;
	struct wait wait;
};

static DEFINE_PER_CPU(struct spin[MAX_SPINS], spins);
static DEFINE_PER_CPU(unsigned int, nr_spins);
static atomic_t nr_interruptible __read_mostly;

static __always_inline struct wait *wait_of(struct latency_tracker_entry *entry)
{
	return latency_tracker_entry_priv(entry);
}

static __always_inline enum type type_of(unsigned int flags)
{
	unsigned int access = (flags & (LCB_F_READ | LCB_F_WRITE)) / LCB_F_READ;

	static_assert(LCB_F_WRITE == 2 * LCB_F_READ);
	if (flags & LCB_F_MUTEX)
		return MUTEX;
	if (flags & LCB_F_SPIN)
		return SPINLOCK + access;
	if (flags & LCB_F_RT)
		return RT_MUTEX + access;
	return (flags & LCB_F_PERCPU ? MUTEX : SEMAPHORE) + access;
}

static noinline void begin_spin(void *lock, unsigned int flags)
{
	unsigned int depth = this_cpu_read(nr_spins);
	struct spin *spin;

	if (unlikely(depth == MAX_SPINS))
		return;
	/* Claim the place before filling it: an interrupt may want the next. */
	this_cpu_write(nr_spins, depth + 1);
	barrier();
	spin = this_cpu_ptr(&spins[depth]);
	spin->wait.lock = lock;
	spin->wait.flags = flags;
	spin->start = latency_tracker_now();
}

/* The entry for a wait inside those that @entry has open, or NULL if it is one of them. */
static noinline struct latency_tracker_entry *nest(struct latency_tracker_entry *entry, void *lock)
{
	unsigned int depth = 1;

	for (; wait_of(entry)->inner; depth++)
		entry = wait_of(entry)->inner;
	if (wait_of(entry)->lock == lock || depth == MAX_SLEEPS)
		return NULL;
	wait_of(entry)->inner = latency_tracker_keep(&lock_tracker, (void *)current + depth);
	return wait_of(entry)->inner;
}

/* The task's state is set by the time of its last begin before it sleeps. */
static __always_inline void note_state(struct wait *wait)
{
	if (unlikely(READ_ONCE(current->__state) & TASK_INTERRUPTIBLE) && !wait->interruptible) {
		wait->interruptible = true;
		atomic_inc(&nr_interruptible);
	}
}

static __always_inline void begin_sleep(void *lock, unsigned int flags)
{
	struct latency_tracker_entry *entry = latency_tracker_find(&lock_tracker, current);
	struct wait *wait;

	if (entry && unlikely(entry->start) && wait_of(entry)->lock == lock) {
		note_state(wait_of(entry));
		return;
	}
	/* A mutex begins anew each time that it spins or sleeps. This one began before we did. */
	if (unlikely(flags & LCB_F_MUTEX && !(flags & LCB_F_SPIN && task_is_running(current))))
		return;
	entry = entry ?: latency_tracker_keep(&lock_tracker, current);
	if (unlikely(!entry))
		return;
	latency_tracker_remember(&lock_tracker, LT_MEMO_RUNNING, entry);
	if (unlikely(entry->start))
		entry = nest(entry, lock);
	if (unlikely(!entry))
		return;

	wait = wait_of(entry);
	wait->lock = lock;
	wait->flags = flags;
	wait->released = false;
	wait->held = false;
	note_state(wait);
	read_owner(&wait->owner, lt_lock_owner(lock, flags), current);
	latency_tracker_begin(entry, type_of(flags), latency_tracker_now());
}

/* With its flags known, the commonest wait has none of the tests for the others. */
static noinline void begin_mutex(void *lock)
{
	begin_sleep(lock, LCB_F_MUTEX | LCB_F_SPIN);
}

static noinline void begin_other(void *lock, unsigned int flags)
{
	begin_sleep(lock, flags);
}

static void on_begin(void *data, void *lock, unsigned int flags)
{
	/* A mutex that has spun goes to sleep: the same wait, and as a rule nothing to note. */
	if (flags == LCB_F_MUTEX && !(READ_ONCE(current->__state) & TASK_INTERRUPTIBLE))
		return;
	guard(latency_tracker_probe)();
	if (latency_tracker_reentered())
		return;
	if (flags == (LCB_F_MUTEX | LCB_F_SPIN))
		begin_mutex(lock);
	else if (flags & LCB_F_SPIN)
		begin_spin(lock, flags);
	else
		begin_other(lock, flags);
}

static noinline void end_spin(struct spin *spin, int error)
{
	spin->wait.error = error;
	latency_tracker_interval(&lock_tracker, type_of(spin->wait.flags), current, &spin->wait,
				 spin->start, latency_tracker_now());
	barrier();
	this_cpu_dec(nr_spins);
}

static __always_inline void end_sleep(struct latency_tracker_entry *entry, void *lock, int error)
{
	if (unlikely(!entry || wait_of(entry)->lock != lock)) {
		latency_tracker_count(&lock_tracker, LT_DROPPED_UNPAIRED);
		return;
	}
	if (unlikely(wait_of(entry)->interruptible)) {
		wait_of(entry)->interruptible = false;
		atomic_dec(&nr_interruptible);
	}
	wait_of(entry)->error = error;
	latency_tracker_end(&lock_tracker, entry, current, latency_tracker_now());
}

static noinline void end_nested(struct latency_tracker_entry *outer, void *lock, int error)
{
	unsigned int depth = 1;

	for (; wait_of(wait_of(outer)->inner)->inner; depth++)
		outer = wait_of(outer)->inner;
	if (wait_of(wait_of(outer)->inner)->lock != lock) {
		latency_tracker_count(&lock_tracker, LT_DROPPED_NESTING);
		return;
	}
	end_sleep(wait_of(outer)->inner, lock, error);
	wait_of(outer)->inner = NULL;
	latency_tracker_forget(&lock_tracker, (void *)current + depth);
}

static void on_end(void *data, void *lock, int error)
{
	struct latency_tracker_entry *entry;
	unsigned int depth;

	guard(latency_tracker_probe)();
	if (latency_tracker_reentered()) {
		latency_tracker_count(&lock_tracker, LT_DROPPED_REENTRY);
		return;
	}
	depth = this_cpu_read(nr_spins);
	if (depth && this_cpu_read(spins[depth - 1].wait.lock) == lock) {
		end_spin(this_cpu_ptr(&spins[depth - 1]), error);
	} else {
		entry = latency_tracker_own(&lock_tracker);
		if (entry && unlikely(wait_of(entry)->inner))
			end_nested(entry, lock, error);
		else
			end_sleep(entry, lock, error);
	}
	if (unlikely(rcu_access_pointer(lock_injections)) && !error)
		lock_inject(lock);
}

/* The owner wakes the waiter. Its stack shows where it held the lock, unless it holds it still. */
static noinline bool wants_release(struct latency_tracker_entry *entry, struct task_struct *task,
				   u64 start, u64 now)
{
	struct wait *wait = wait_of(entry);
	enum latency_tracker_outlook outlook;

	if (!in_task() || wait->released || wait->owner.pid != current->pid ||
	    lt_lock_owner(wait->lock, wait->flags) == current)
		return false;
	outlook = latency_tracker_foresee(&lock_tracker, entry->kind, task, wait, now - start, now);
	wait->held = outlook == LT_EVENT_HELD;
	return outlook == LT_EVENT_DUE ||
	       (READ_ONCE(lock_tracker.group_by) == LT_NR_GROUPS + BY_OWNER &&
		READ_ONCE(lock_tracker.stacks));
}

static noinline void waking_waiter(struct task_struct *task)
{
	struct latency_tracker_entry *entry;
	struct wait *wait;
	u64 start, now;

	entry = latency_tracker_recall(&lock_tracker, LT_MEMO_RUNNING, task);
	start = entry ? READ_ONCE(entry->start) : 0;
	if (!start)
		return;
	latency_tracker_remember(&lock_tracker, LT_MEMO_RUNNING, entry);
	wait = wait_of(entry);
	if (wait->owner.task != current)
		return;
	now = latency_tracker_now();
	if (unlikely(now - start >= READ_ONCE(lock_tracker.threshold)) &&
	    wants_release(entry, task, start, now)) {
		wait->owner_stack = latency_tracker_stash_stack(&lock_tracker);
		wait->released = true;
	}
}

/* Every wakeup comes here. Most end an interruptible sleep, and few lock waits are one. */
static void on_waking(void *data, struct task_struct *task)
{
	guard(latency_tracker_probe)();
	if (!(READ_ONCE(task->__state) & TASK_INTERRUPTIBLE) || atomic_read(&nr_interruptible))
		waking_waiter(task);
}

/* The end is attached first, so that no wait is left open. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(contention_end, on_end),
	LATENCY_TRACKER_PROBE(contention_begin, on_begin),
	LATENCY_TRACKER_PROBE(sched_waking, on_waking),
	{}
};

static void reset_cpu(unsigned int cpu)
{
	per_cpu(nr_spins, cpu) = 0;
	/* While tracking is off no entry is left to count. */
	if (!latency_tracker_on(&lock_tracker))
		atomic_set(&nr_interruptible, 0);
}

static bool filter(struct task_struct *task, void *wait)
{
	return lock_filter(task, ((struct wait *)wait)->lock);
}

static void prepare(struct latency_tracker_report *r)
{
	r->held = !r->open && ((struct wait *)r->data)->held;
}

struct latency_tracker lock_tracker = {
	LATENCY_TRACKER_DEFAULTS("lock_contention"),
	.threshold = NSEC_PER_MSEC,
	.timeout = NSEC_PER_SEC,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct wait),
	.kinds = types,
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_lock_contention_latency,
	.timeout_event = &latency_tracker_lock_contention_timeout,
	.filter = filter,
	.prepare = prepare,
	.describe = lock_describe,
	.group = lock_group,
	.reset_cpu = reset_cpu,
	.show_stats = lock_inject_stats,
};

LATENCY_TRACKER_KNOBS(lock_tracker);
LATENCY_TRACKER_TASK_KNOBS(lock_tracker);
LATENCY_TRACKER_KNOB(lock_tracker, types, set, "types of lock to track, such as mutex,rwsem",
		     .value = &lock_tracker.kinds_off);

static int __init lock_contention_init(void)
{
	int err = lock_names_init() ?: latency_tracker_create(&lock_tracker);

	if (err)
		lock_names_exit();
	else
		lock_inject_init();
	return err;
}
module_init(lock_contention_init);

static void __exit lock_contention_exit(void)
{
	latency_tracker_destroy(&lock_tracker);
	lock_inject_exit();
	lock_names_exit();
}
module_exit(lock_contention_exit);

MODULE_DESCRIPTION("Reports long waits for kernel locks, with the lock and its owner");
MODULE_LICENSE("GPL");
