// SPDX-License-Identifier: GPL-2.0
/* A tracker's life, and a wait's: in, out and the threshold. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/tracepoint.h>

#include "core/core.h"
#include "core/event.h"

/* Serializes creation, destruction, knobs and the readers of what they replace. */
DEFINE_MUTEX(lt_config_lock);

/* What a CPU remembers at first. Its key matches none. */
static struct latency_tracker_entry no_entry;

/* Tell the usual path which waits it can count without a closer look. */
static void update_lanes(struct latency_tracker *t)
{
	bool own = lt_knobs_filter(t);
	bool filtered = own || rcu_access_pointer(t->pid) || rcu_access_pointer(t->comm) ||
			rcu_access_pointer(t->cgroup) || rcu_access_pointer(t->cpus);

	WRITE_ONCE(t->core->own_filter, own);
	WRITE_ONCE(t->filtered, filtered);
	for (unsigned int kind = 0; kind < t->core->nr_kinds; kind++) {
		bool off = t->kinds_off & BIT(kind);

		WRITE_ONCE(t->lane[kind].off, off);
		WRITE_ONCE(t->lane[kind].after, t->since && !filtered && !off ? t->since : U64_MAX);
		WRITE_ONCE(t->lane[kind].threshold, t->threshold);
	}
}

static const struct latency_tracker_probe *core_probes(struct latency_tracker *t)
{
	return t->keys == LT_KEYS_TASK ? lt_task_probes : NULL;
}

/* Wait until no probe is running, nor anything that one has deferred. */
static void quiesce(struct latency_tracker *t)
{
	tracepoint_synchronize_unregister();
	synchronize_rcu();
	lt_user_stack_sync();
	lt_table_flush(t);
}

static int start_tracking(struct latency_tracker *t)
{
	unsigned int cpu;
	int err;

	if (t->reset_cpu) {
		for_each_possible_cpu(cpu)
			t->reset_cpu(cpu);
	}
	err = cpuhp_state_add_instance_nocalls(lt_hotplug_state, &t->core->hotplug);
	if (err)
		return err;
	lt_share_join(t);
	err = lt_probes_attach(t, core_probes(t));
	if (err)
		goto leave;
	err = lt_probes_attach(t, t->probes);
	if (err)
		goto detach_core;
	err = t->start ? t->start() : 0;
	if (err)
		goto detach;

	/* Pairs with lt_since(). */
	smp_store_release(&t->since, latency_tracker_now());
	update_lanes(t);
	if (t->keys == LT_KEYS_TASK)
		lt_tasks_adopt(t);
	return 0;

detach:
	lt_probes_detach(t, t->probes);
detach_core:
	lt_probes_detach(t, core_probes(t));
leave:
	lt_share_leave(t);
	cpuhp_state_remove_instance_nocalls(lt_hotplug_state, &t->core->hotplug);
	quiesce(t);
	return err;
}

static void stop_tracking(struct latency_tracker *t)
{
	WRITE_ONCE(t->since, 0);
	update_lanes(t);
	cpuhp_state_remove_instance_nocalls(lt_hotplug_state, &t->core->hotplug);
	lt_scan_stop(t);
	if (t->stop)
		t->stop();
	lt_share_leave(t);
	lt_probes_detach(t, t->probes);
	lt_probes_detach(t, core_probes(t));
	quiesce(t);
}

/* Bring a tracker in line with its knobs. */
int lt_reconfigure(struct latency_tracker *t)
{
	int err;

	lockdep_assert_held(&lt_config_lock);
	err = lt_pool_fill(t) ?: lt_summary_regroup(t);
	if (!err && t->tracking_on && !t->since)
		err = start_tracking(t);
	if (err)
		return err;
	if (!t->tracking_on && t->since)
		stop_tracking(t);
	update_lanes(t);
	lt_scan_start(t);
	if (t->since && t->reconfigured)
		t->reconfigured();
	return 0;
}

static int check_description(struct latency_tracker *t, unsigned int nr_kinds)
{
	const char *fault = NULL;

	if (!t->name)
		fault = "has no name";
	else if (nr_kinds > LT_MAX_KINDS)
		fault = "has too many kinds";
	else if (t->keys == LT_KEYS_BYTES && (!t->key_size || t->key_size > LT_MAX_KEY_SIZE))
		fault = "needs a key_size from 1 to " __stringify(LT_MAX_KEY_SIZE);
	else if (t->priv_size > SZ_1K)
		fault = "has more than 1 KiB of private data in an entry";
	else if (t->match && !t->hash)
		fault = "has its own match and so needs its own hash";
	else if (t->max_entries > LT_MAX_ENTRIES)
		fault = "allows too many entries";
	if (!fault)
		return 0;
	pr_err("tracker %s %s\n", t->name ?: "?", fault);
	return -EINVAL;
}

static int alloc_parts(struct latency_tracker *t)
{
	unsigned int cpu;

	t->cpu = alloc_percpu(struct latency_tracker_cpu);
	if (!t->cpu)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		memset_p((void **)per_cpu_ptr(t->cpu, cpu)->memo, &no_entry, LT_NR_MEMOS);
	return lt_books_renew(t) ?: lt_table_create(t);
}

static void free_parts(struct latency_tracker *t)
{
	lt_table_destroy(t);
	lt_books_free(t);
	free_percpu(t->cpu);
	kfree(t->core);
	t->core = NULL;
}

/**
 * latency_tracker_create() - start a tracker
 * @t: its description, which must stay until latency_tracker_destroy()
 *
 * Allocates its table, attaches its probes and makes its debugfs folder. May sleep.
 *
 * Return: 0, or an error after which nothing is left behind.
 */
int latency_tracker_create(struct latency_tracker *t)
{
	unsigned int nr_kinds = 1;
	int err;

	while (t->kinds && t->kinds[nr_kinds])
		nr_kinds++;
	err = check_description(t, nr_kinds);
	if (err)
		return err;

	mutex_lock(&lt_config_lock);
	if (!t->event) {
		t->event = &latency_tracker_custom_latency;
		t->timeout_event = &latency_tracker_custom_timeout;
	}
	/* One entry for each 64 KiB of RAM is twice the kernel's limit on threads. */
	if (!t->max_entries)
		t->max_entries = clamp_val(totalram_pages() * PAGE_SIZE / SZ_64K, SZ_32K,
					   LT_MAX_ENTRIES);
	t->seed = get_random_u32();
	t->core = kzalloc(sizeof(*t->core), GFP_KERNEL);
	if (!t->core) {
		mutex_unlock(&lt_config_lock);
		return -ENOMEM;
	}
	t->core->tracker = t;
	t->core->nr_kinds = nr_kinds;
	lt_scan_init(&t->core->scan);
	err = alloc_parts(t);
	if (!err) {
		update_lanes(t);
		err = lt_reconfigure(t);
	}
	if (err)
		free_parts(t);
	mutex_unlock(&lt_config_lock);
	if (err)
		return err;
	err = lt_files_create(t);
	if (err)
		latency_tracker_destroy(t);
	return err;
}
EXPORT_SYMBOL_GPL(latency_tracker_create);

/**
 * latency_tracker_destroy() - stop a tracker and free all that it holds
 * @t: the tracker
 *
 * Forgets open waits, and sleeps until each entry from latency_tracker_get() has
 * been put. The latency_tracker_event_*() functions and latency_tracker_get()
 * may be called meanwhile and afterwards; they find the tracker off.
 */
void latency_tracker_destroy(struct latency_tracker *t)
{
	/* This waits for readers and writers, who may be waiting for the lock. */
	lt_files_remove(t);

	mutex_lock(&lt_config_lock);
	if (t->since)
		stop_tracking(t);
	free_parts(t);
	mutex_unlock(&lt_config_lock);
}
EXPORT_SYMBOL_GPL(latency_tracker_destroy);

/* Count a wait that the usual path would not. Returns whether to report it. */
static __always_inline bool measure(struct latency_tracker *t, unsigned int kind,
				    struct task_struct *task, void *data, u64 start, u64 now)
{
	struct latency_tracker_tally __percpu *tally = READ_ONCE(t->lane[kind].tally);
	u64 since = lt_since(t), delay = now - start, max;

	if (!since || !lt_wait_passes(t, kind, task, data, smp_processor_id()))
		return false;
	if (start <= since || now < start) {
		latency_tracker_count(t, start <= since ? LT_DROPPED_UNPAIRED :
							  LT_DROPPED_NEGATIVE);
		return false;
	}
	if (delay >= READ_ONCE(t->threshold) && latency_tracker_reentered()) {
		latency_tracker_count(t, LT_DROPPED_REENTRY);
		return false;
	}

	latency_tracker_tally_add(tally, delay);
	do {
		max = this_cpu_read(tally->max_ns);
	} while (delay > max && this_cpu_cmpxchg(tally->max_ns, max, delay) != max);
	return delay >= READ_ONCE(t->threshold) && !latency_tracker_reentered();
}

static __always_inline void report(struct latency_tracker_report *r, u64 start, u64 now, u64 id)
{
	r->delay = now - start;
	r->now = now;
	r->id = id;
	lt_origin_note(&lt_scratch_of(r)->origin);
	lt_report_ended(r);
}

void __latency_tracker_finish(struct latency_tracker *t, unsigned int kind,
			      struct task_struct *task, void *data, u64 start, u64 now)
{
	unsigned long flags;

	if (!measure(t, kind, task, data, start, now))
		return;
	flags = lt_enter();
	report(lt_report_open(t, kind, task, NULL, data), start, now, 0);
	lt_leave(flags);
}
EXPORT_SYMBOL_GPL(__latency_tracker_finish);

void __latency_tracker_finish_entry(struct latency_tracker *t, struct latency_tracker_entry *entry,
				    struct task_struct *task, u64 start, u64 now, u64 id)
{
	void *priv = latency_tracker_entry_priv(entry);
	unsigned long flags;

	if (t->keys == LT_KEYS_BYTES && lt_tail(t, entry)->ignored)
		return;
	if (!measure(t, entry->kind, task, priv, start, now))
		return;
	if (t->callback)
		t->callback(t, entry, LT_OVER_THRESHOLD, now - start, id);
	flags = lt_enter();
	report(lt_report_open(t, entry->kind, task, entry, priv), start, now, id);
	lt_leave(flags);
}
EXPORT_SYMBOL_GPL(__latency_tracker_finish_entry);

/* Whether a keyed call may go ahead. The caller has turned preemption off. */
static int admit(struct latency_tracker *t, size_t len)
{
	if (t->keys != LT_KEYS_BYTES || !len || len > t->key_size)
		return -EINVAL;
	if (!lt_since(t))
		return -ESHUTDOWN;
	if (!latency_tracker_reentered())
		return 0;
	latency_tracker_count(t, LT_DROPPED_REENTRY);
	return -EBUSY;
}

/**
 * latency_tracker_event_in() - open a wait
 * @t: a tracker with %LT_KEYS_BYTES
 * @key: identifies the wait; it is copied
 * @len: bytes in @key
 * @kind: index into &latency_tracker.kinds, or 0
 * @priv: copied into the entry's private data, unless it is NULL
 *
 * The wait is charged to the current task, and the task filters test that task
 * now. Unless keys may be duplicates, an open wait with this key is replaced.
 *
 * Return: 0; -EINVAL for a bad length or kind; -ESHUTDOWN while tracking is off;
 * or, counted as a drop, -ENOSPC at max_entries, -ENOMEM if the preallocated
 * entries have run out, -EBUSY in an NMI or inside the core.
 */
int latency_tracker_event_in(struct latency_tracker *t, const void *key, size_t len,
			     unsigned int kind, const void *priv)
{
	struct lt_insert in = {
		.key = key, .len = len, .kind = kind, .priv = priv,
		.mode = t->duplicates ? LT_ADD : LT_REPLACE_OLD,
	};
	int err;

	guard(preempt)();
	err = admit(t, len);
	if (err)
		return err;
	if (kind >= t->core->nr_kinds)
		return -EINVAL;

	in.start = latency_tracker_now();
	err = PTR_ERR_OR_ZERO(lt_table_insert(t, &in));
	if (in.replaced) {
		latency_tracker_count(t, LT_DROPPED_REPLACED);
		if (t->callback)
			t->callback(t, in.replaced, LT_REPLACED,
				    in.start - min(in.start, in.replaced->start), 0);
		latency_tracker_put(t, in.replaced);
	}
	return err;
}
EXPORT_SYMBOL_GPL(latency_tracker_event_in);

/* Take a key's wait out of the hash. The caller has turned preemption off. */
static struct latency_tracker_entry *take(struct latency_tracker *t, const void *key, size_t len)
{
	int err = admit(t, len);

	return err ? ERR_PTR(err) : lt_table_take(t, key, len) ?: ERR_PTR(-ENOENT);
}

/**
 * latency_tracker_event_out() - close a wait and measure it
 * @t: the tracker
 * @key: as given to latency_tracker_event_in(); of duplicates, the oldest is closed
 * @len: bytes in @key
 * @id: passed to the callback, and shown in the event
 *
 * Over the threshold, the callback runs and the event has the caller's stack.
 *
 * Return: 0; -ENOENT if no such wait is open, which is counted as a drop; or
 * -EINVAL, -ESHUTDOWN or -EBUSY as for latency_tracker_event_in().
 */
int latency_tracker_event_out(struct latency_tracker *t, const void *key, size_t len, u64 id)
{
	struct latency_tracker_entry *entry;

	guard(preempt)();
	entry = take(t, key, len);
	if (entry == ERR_PTR(-ENOENT))
		latency_tracker_count(t, LT_DROPPED_UNPAIRED);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	__latency_tracker_finish_entry(t, entry, NULL, entry->start, latency_tracker_now(), id);
	latency_tracker_put(t, entry);
	return 0;
}
EXPORT_SYMBOL_GPL(latency_tracker_event_out);

/**
 * latency_tracker_event_cancel() - close a wait without measuring it
 * @t: the tracker
 * @key: as for latency_tracker_event_out()
 * @len: bytes in @key
 *
 * Return: as for latency_tracker_event_out(), but -ENOENT is not counted.
 */
int latency_tracker_event_cancel(struct latency_tracker *t, const void *key, size_t len)
{
	struct latency_tracker_entry *entry;

	guard(preempt)();
	entry = take(t, key, len);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	latency_tracker_put(t, entry);
	return 0;
}
EXPORT_SYMBOL_GPL(latency_tracker_event_cancel);
