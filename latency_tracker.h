/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The API for trackers. A tracker describes itself in a struct latency_tracker
 * and tells the core about waits in one of three ways:
 *
 *  - latency_tracker_event_in() and latency_tracker_event_out() match the two
 *    ends of a wait by a key of any bytes.
 *  - latency_tracker_keep() leaves an entry with its key between waits, so that
 *    latency_tracker_begin() and latency_tracker_end() allocate and lock nothing.
 *  - latency_tracker_interval() takes a wait that has already finished.
 *
 * All three are safe in interrupts, under the runqueue lock and on PREEMPT_RT.
 * The last two need preemption off, as it is in a probe.
 */
#ifndef _LATENCY_TRACKER_H
#define _LATENCY_TRACKER_H

#include <linux/device/driver.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/rculist_nulls.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "core/knob.h"
#include "core/probe.h"
#include "core/report.h"
#include "core/tally.h"
#include "wrapper/compat.h"

#define LT_MAX_KINDS	16
#define LT_MAX_KEY_SIZE	256
#define LT_HASH_BITS	16

struct seq_file;

/**
 * enum latency_tracker_keys - what a tracker's open waits are keyed by
 * @LT_KEYS_NONE: nothing; it only hands over finished intervals
 * @LT_KEYS_BYTES: up to &latency_tracker.key_size bytes
 * @LT_KEYS_TASK: the task that waits, as a pointer, whose low three bits are the
 *	tracker's own. The core forgets the plain pointer when the task is freed.
 */
enum latency_tracker_keys {
	LT_KEYS_NONE,
	LT_KEYS_BYTES,
	LT_KEYS_TASK,
};

/**
 * enum latency_tracker_why - why &latency_tracker.callback runs
 * @LT_OVER_THRESHOLD: the wait has ended, and took at least the threshold
 * @LT_TIMED_OUT: it is still open after the timeout, and stays open
 * @LT_REPLACED: a newer "in" has taken its key
 * @LT_STALE: it was collected after &latency_tracker.stale_ns without an "out"
 */
enum latency_tracker_why {
	LT_OVER_THRESHOLD,
	LT_TIMED_OUT,
	LT_REPLACED,
	LT_STALE,
};

/**
 * struct latency_tracker_entry - a key in the hash, and its wait
 * @start: when the wait began, or 0 between waits
 * @kind: index into &latency_tracker.kinds
 *
 * The tracker's private data follows it. Entries are reused at once but stay
 * entries until the tracker is destroyed, as with SLAB_TYPESAFE_BY_RCU.
 */
struct latency_tracker_entry {
	/* private: */
	struct hlist_nulls_node node;
	unsigned long word;	/* a hashed key of pointer size, else 0 */
	refcount_t refs;
	u16 bucket;
	bool hashed;
	/* public: */
	u8 kind;
	u64 start;
	/* private: */
	union {
		u64 timed_out;	/* the start of the last wait that did */
		struct latency_tracker_entry *next_free;
	};
};

/* In place of a wait that timed out: the entry goes at the next sweep. */
#define LT_UNUSED U64_MAX

/* Values of &latency_tracker.group_by. The tracker's own groups follow these. */
enum latency_tracker_group {
	LT_BY_CALLER,
	LT_BY_TASK,
	LT_BY_CGROUP,
	LT_BY_KIND,
	LT_NR_GROUPS,
};

/* Each CPU can remember two entries, which saves hashing their keys again. */
enum latency_tracker_memo {
	LT_MEMO_RUNNING,
	LT_MEMO_WOKEN,
	LT_NR_MEMOS,
};

struct latency_tracker_cpu {
	struct latency_tracker_entry *memo[LT_NR_MEMOS];
	u64 skipped;
};

/**
 * struct latency_tracker - a tracker; start it from LATENCY_TRACKER_DEFAULTS()
 * @name: of its debugfs folder
 * @owner: its module, whose LATENCY_TRACKER_KNOB()s that name it appear there
 * @keys: what identifies an open wait
 * @key_size: the longest key, with %LT_KEYS_BYTES
 * @priv_size: bytes of private data in each entry
 * @cpu_bytes: memory of its own on each CPU, for "memory_bytes" in the stats
 * @duplicates: an "in" on an open key adds a wait instead of replacing it
 * @shares_moments: it uses latency_tracker_switch_time() and latency_tracker_waking()
 * @stale_ns: collect a wait from latency_tracker_event_in() at this age; 0 is never
 * @unused_ns: with %LT_KEYS_BYTES, collect a kept entry that latency_tracker_reuse()
 *	has not given out for once or twice this long; 0 is never
 * @kinds: names of the kinds of wait, ending in NULL; without it there is one
 * @idle_kinds: mask of the kinds that are mere sleep, which "pending" lists last
 * @groups: its own choices for "group_by", ending in NULL
 * @probes: tracepoints to attach in this order, ending in an empty one
 * @event: emitted over the threshold; custom_latency by default
 * @timeout_event: emitted at the timeout, and listed in "pending"; custom_timeout
 *	by default, if @event is not set either
 * @priv: the tracker's own
 * @hash: hashes a key; jhash by default
 * @match: whether two keys are the same; by default, whether their bytes are
 * @callback: hears of a keyed wait, whatever the rate limit. @id is from the
 *	"out". It runs without preemption, perhaps in an interrupt, and for
 *	%LT_TIMED_OUT perhaps while another CPU ends the wait.
 * @filter: whether to measure a wait; asked only while one of the tracker's
 *	knobs that is marked as a filter is set
 * @adopt: the kind of wait that a task is already in when tracking starts, or -1
 * @waiting: whether the task of an open entry is really waiting. With
 *	%LT_KEYS_BYTES there is no task, and @unused_ns drops a wait that is not.
 * @prepare: adjusts each report, before the core decides what to do with it
 * @describe: fills the tracker's own fields of @event or, for an open wait, of
 *	@timeout_event; asked only if someone will see them
 * @group: a "field=value" label for the report, under the nth of @groups
 * @reset_cpu: clears state for a CPU on which no probe runs: before the probes
 *	attach, and before the CPU comes online
 * @start: runs once the probes are attached; no wait is measured until it returns
 * @stop: undoes @start, before the probes are detached
 * @reconfigured: runs after @start, and while tracking after each change of a knob
 * @show_stats: adds "name value" lines to the stats file
 * @threshold: this and what follows are the knobs' values; set defaults here
 * @timeout: see @threshold
 * @tracking_on: see @threshold
 * @stacks: see @threshold
 * @max_rate: see @threshold
 * @max_entries: see @threshold; 0 scales it with RAM
 * @group_by: see @threshold
 * @kinds_off: mask of the kinds that are not selected
 */
struct latency_tracker {
	const char *name;
	struct module *owner;
	enum latency_tracker_keys keys;
	size_t key_size;
	size_t priv_size;
	size_t cpu_bytes;
	bool duplicates;
	bool shares_moments;
	u64 stale_ns;
	u64 unused_ns;
	const char *const *kinds;
	unsigned long idle_kinds;
	const char *const *groups;
	const struct latency_tracker_probe *probes;
	const struct latency_tracker_event *event;
	const struct latency_tracker_event *timeout_event;
	void *priv;

	u32 (*hash)(const void *key, size_t len, u32 seed);
	bool (*match)(const void *a, size_t a_len, const void *b, size_t b_len);
	void (*callback)(struct latency_tracker *t, struct latency_tracker_entry *entry,
			 enum latency_tracker_why why, u64 delay, u64 id);
	bool (*filter)(struct task_struct *task, void *data);
	int (*adopt)(struct task_struct *task);
	bool (*waiting)(struct task_struct *task, struct latency_tracker_entry *entry);
	void (*prepare)(struct latency_tracker_report *r);
	void (*describe)(struct latency_tracker_report *r, void *record);
	struct latency_tracker_text (*group)(struct latency_tracker_report *r, unsigned int n);
	void (*reset_cpu)(unsigned int cpu);
	int (*start)(void);
	void (*stop)(void);
	void (*reconfigured)(void);
	void (*show_stats)(struct seq_file *m);

	u64 threshold;
	u64 timeout;
	u64 tracking_on;
	u64 stacks;
	u64 max_rate;
	u64 max_entries;
	u64 group_by;
	u64 kinds_off;

	/* private: */
	struct latency_tracker_list __rcu *pid, *comm, *cgroup, *cpus;
	struct hlist_nulls_head *buckets;
	struct latency_tracker_cpu __percpu *cpu;
	struct latency_tracker_lane lane[LT_MAX_KINDS];
	u32 seed;
	bool filtered;
	bool follows;		/* another tracker sees each moment first */
	u64 since;		/* when tracking started; 0 while it is off */
	struct lt_core *core;
};

#define LATENCY_TRACKER_DEFAULTS(tracker_name)					\
	.name = tracker_name, .owner = THIS_MODULE, .tracking_on = 1,		\
	.stacks = 1, .max_rate = 1000

/* The init and exit of a module that is one tracker and nothing else. */
#define module_latency_tracker(tracker)						\
	module_driver(tracker, latency_tracker_create, latency_tracker_destroy)

int latency_tracker_create(struct latency_tracker *t);
void latency_tracker_destroy(struct latency_tracker *t);

int latency_tracker_event_in(struct latency_tracker *t, const void *key, size_t len,
			     unsigned int kind, const void *priv);
int latency_tracker_event_out(struct latency_tracker *t, const void *key, size_t len, u64 id);
int latency_tracker_event_cancel(struct latency_tracker *t, const void *key, size_t len);

struct latency_tracker_entry *latency_tracker_get(struct latency_tracker *t, const void *key,
						  size_t len);
void latency_tracker_put(struct latency_tracker *t, struct latency_tracker_entry *entry);
const void *latency_tracker_entry_key(struct latency_tracker *t,
				      struct latency_tracker_entry *entry, size_t *len);

struct latency_tracker_entry *latency_tracker_keep(struct latency_tracker *t, const void *key);
void latency_tracker_forget(struct latency_tracker *t, const void *key);

void latency_tracker_show_unhooked(struct seq_file *m, struct latency_tracker *t,
				   unsigned long kinds);

/* Work that is queued here keeps off isolated CPUs. */
extern struct workqueue_struct *latency_tracker_workqueue;

void latency_tracker_charge(struct latency_tracker *t, struct latency_tracker_entry *entry);
void latency_tracker_charge_to(struct latency_tracker *t, struct latency_tracker_entry *entry,
			       const struct latency_tracker_who *who, bool passes);
void latency_tracker_charge_like(struct latency_tracker *t, struct latency_tracker_entry *entry,
				 struct latency_tracker_entry *other);
bool latency_tracker_task_passes(struct latency_tracker *t, struct task_struct *task);

bool latency_tracker_cpu_isolated(unsigned int cpu);
bool latency_tracker_may_disturb(struct latency_tracker *t, unsigned int cpu);

struct latency_tracker_entry *__latency_tracker_find(struct latency_tracker *t, const void *key);
void __latency_tracker_finish(struct latency_tracker *t, unsigned int kind,
			      struct task_struct *task, void *data, u64 start, u64 now);
void __latency_tracker_finish_entry(struct latency_tracker *t, struct latency_tracker_entry *entry,
				    struct task_struct *task, u64 start, u64 now, u64 id);

/**
 * latency_tracker_now() - the clock that all waits are timed by
 * Return: monotonic nanoseconds, comparable across CPUs.
 */
static __always_inline u64 latency_tracker_now(void)
{
	return ktime_get_mono_fast_ns();
}

/**
 * latency_tracker_on() - whether tracking has started and not stopped
 * @t: the tracker
 * Return: true while waits are measured.
 */
static inline bool latency_tracker_on(struct latency_tracker *t)
{
	return READ_ONCE(t->since);
}

/**
 * latency_tracker_entry_priv() - an entry's private data
 * @entry: the entry
 * Return: &latency_tracker.priv_size bytes, which start as zeros.
 */
static __always_inline void *latency_tracker_entry_priv(struct latency_tracker_entry *entry)
{
	return entry + 1;
}

/**
 * latency_tracker_count() - count a wait that was dropped, or another mishap
 * @t: the tracker
 * @what: the line of the stats file
 */
static __always_inline void latency_tracker_count(struct latency_tracker *t,
						  enum latency_tracker_count what)
{
	struct latency_tracker_tally __percpu *tally = READ_ONCE(t->lane[0].tally);

	this_cpu_inc(tally->count[what]);
}

static __always_inline u32 latency_tracker_hash_word(unsigned long word, u32 seed)
{
	return __jhash_nwords(lower_32_bits(word), upper_32_bits(word), 0, seed);
}

static __always_inline bool latency_tracker_entry_is(struct latency_tracker_entry *entry,
						     const void *key)
{
	/* This saves the callers a test. */
	if (!entry)
		__builtin_unreachable();
	/* Pairs with the release that publishes a new entry's key. */
	return smp_load_acquire(&entry->word) == (unsigned long)key;
}

static __always_inline struct latency_tracker_entry *
latency_tracker_find_in(struct latency_tracker *t, unsigned long bucket, const void *key)
{
	struct latency_tracker_entry *entry;
	struct hlist_nulls_node *node;

	/* An entry that is reused under our feet leads into another chain. */
	do {
		hlist_nulls_for_each_entry_rcu(entry, node, &t->buckets[bucket], node) {
			if (likely(latency_tracker_entry_is(entry, key)))
				return entry;
		}
	} while (unlikely(get_nulls_value(node) != bucket));
	return NULL;
}

/**
 * latency_tracker_find() - look up the entry that is kept with a pointer
 * @t: a tracker with the default hash
 * @key: the pointer, which the caller must keep from being forgotten meanwhile
 *
 * Takes no lock and writes nothing.
 *
 * Return: the entry, or NULL.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_find(struct latency_tracker *t, const void *key)
{
	u16 bucket = latency_tracker_hash_word((unsigned long)key, t->seed);

	return latency_tracker_find_in(t, bucket, key);
}

/**
 * latency_tracker_obtain() - latency_tracker_find(), or else latency_tracker_keep()
 * @t: a tracker with the default hash
 * @key: the pointer
 * Return: the entry; or NULL, counted as a drop.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_obtain(struct latency_tracker *t, const void *key)
{
	return latency_tracker_find(t, key) ?: latency_tracker_keep(t, key);
}

/**
 * latency_tracker_reuse() - the entry for a pointer's next wait, made now if need be
 * @t: a tracker with &latency_tracker.unused_ns, for objects whose end is not seen
 * @key: the pointer
 *
 * The entry stays while preemption is off, and for as long as its wait is open.
 *
 * Return: the entry; or NULL, counted as a drop.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_reuse(struct latency_tracker *t, const void *key)
{
	struct latency_tracker_entry *entry = latency_tracker_find(t, key);

	if (likely(entry && READ_ONCE(entry->timed_out) != LT_UNUSED))
		return entry;
	return latency_tracker_keep(t, key);
}

/**
 * latency_tracker_remember() - note an entry that this CPU will soon want again
 * @t: the tracker
 * @memo: which note
 * @entry: the entry, not NULL
 */
static __always_inline void latency_tracker_remember(struct latency_tracker *t,
						     enum latency_tracker_memo memo,
						     struct latency_tracker_entry *entry)
{
	this_cpu_write(t->cpu->memo[memo], entry);
}

/**
 * latency_tracker_recall() - latency_tracker_find(), trying this CPU's note first
 * @t: the tracker
 * @memo: which note
 * @key: the pointer
 * Return: the entry, or NULL.
 */
static __always_inline struct latency_tracker_entry *
latency_tracker_recall(struct latency_tracker *t, enum latency_tracker_memo memo, const void *key)
{
	struct latency_tracker_entry *entry = this_cpu_read(t->cpu->memo[memo]);

	if (likely(latency_tracker_entry_is(entry, key)))
		return entry;
	return __latency_tracker_find(t, key);
}

/**
 * latency_tracker_begin() - open a wait on a kept entry, or restart it
 * @entry: the entry, with its private data already filled in
 * @kind: the kind of wait
 * @now: from latency_tracker_now()
 */
static __always_inline void latency_tracker_begin(struct latency_tracker_entry *entry,
						  unsigned int kind, u64 now)
{
	WRITE_ONCE(entry->kind, kind);
	/* Pairs with the acquire of whoever finds the wait open from outside. */
	smp_store_release(&entry->start, now);
}

/**
 * latency_tracker_end() - close the wait on a kept entry and measure it
 * @t: the tracker
 * @entry: the entry; if it has no open wait, that is counted as a drop
 * @task: who waited: current, or the task that this CPU is switching to. NULL
 *	after latency_tracker_charge().
 * @now: from latency_tracker_now()
 */
static __always_inline void latency_tracker_end(struct latency_tracker *t,
						struct latency_tracker_entry *entry,
						struct task_struct *task, u64 now)
{
	u64 start = READ_ONCE(entry->start);
	const struct latency_tracker_lane *lane = t->lane;

	WRITE_ONCE(entry->start, 0);
	if (unlikely(!latency_tracker_tally_usual(lane + entry->kind, start, now)))
		__latency_tracker_finish_entry(t, entry, task, start, now, 0);
}

/**
 * latency_tracker_interval() - measure a wait that needed no entry
 * @t: the tracker
 * @kind: the kind of wait
 * @task: who waited, as for latency_tracker_end(); NULL if it was no task
 * @data: for the tracker's hooks
 * @start: from latency_tracker_now(); 0 if it was missed, which counts as a drop
 * @now: from latency_tracker_now()
 */
static __always_inline void latency_tracker_interval(struct latency_tracker *t, unsigned int kind,
						     struct task_struct *task, void *data,
						     u64 start, u64 now)
{
	if (unlikely(!latency_tracker_tally_usual(&t->lane[kind], start, now)))
		__latency_tracker_finish(t, kind, task, data, start, now);
}

#endif /* _LATENCY_TRACKER_H */
