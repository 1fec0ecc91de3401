/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the core share among themselves. Not for trackers. */
#ifndef _LATENCY_TRACKER_CORE_H
#define _LATENCY_TRACKER_CORE_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kallsyms.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "latency_tracker.h"
#include "wrapper/origin.h"

#define LT_NR_STRIPES	64
#define LT_CHUNK_BITS	9
#define LT_RECORD_SIZE	384
#define LT_TEXT_SIZE	3400	/* with the record and its labels, under a page */

struct lt_pool {
	raw_spinlock_t lock;		/* for @free and @used */
	struct latency_tracker_entry *free;
	unsigned int used;		/* entries that were ever handed out */
	unsigned int capacity;
	unsigned int expected;		/* entries that may be wanted all at once */
	size_t entry_size;
	void **chunks;
	struct lt_pool_cache __percpu *cache;
	struct mutex grow_lock;		/* for @capacity and @chunks */
	unsigned long kicked;
	struct irq_work local_kick;
	call_single_data_t remote_kick;
	struct work_struct refill;
};

struct lt_scan {
	struct hrtimer timer;
	unsigned int next;		/* the entry to look at */
	u64 pass_start;
	bool sweeping;			/* this pass also collects unused entries */
	u64 swept;			/* when the last such pass ended */
	unsigned long grace;		/* and RCU's state then */
};

struct lt_stripe {
	raw_spinlock_t lock;		/* for changes to the chains of some buckets */
} ____cacheline_aligned_in_smp;

struct lt_core {
	struct latency_tracker *tracker;
	unsigned int nr_kinds;
	bool own_filter;
	struct lt_worst __rcu *worst;
	struct lt_summary __rcu *summary;
	struct dentry *dir;
	int file_error;
	struct hlist_node hotplug;
	struct list_head sharer;
	struct lt_scan scan;
	atomic_t entries ____cacheline_aligned_in_smp;
	struct lt_pool pool;
	struct lt_stripe stripe[LT_NR_STRIPES];
};

/* With LT_KEYS_BYTES, this follows an entry's private data. */
struct lt_tail {
	struct latency_tracker_who who;
	bool ignored;			/* that task did not pass the filters */
	u16 len;
	u8 key[] __aligned(8);
};

static inline struct lt_tail *lt_tail(struct latency_tracker *t,
				      struct latency_tracker_entry *entry)
{
	return latency_tracker_entry_priv(entry) + ALIGN(t->priv_size, 8);
}

/* Each CPU's room for one report; it is the caller's between lt_enter() and lt_leave(). */
struct lt_scratch {
	struct latency_tracker_report report;
	u8 record[LT_RECORD_SIZE] __aligned(8);
	struct latency_tracker_stack own;	/* the waiter's stack */
	struct latency_tracker_stack other;
	struct lt_origin origin;		/* where the core was called from */
	bool unwound;
	unsigned int stacks_lost;
	size_t used;
	char text[LT_TEXT_SIZE + LT_MAX_SYMBOL];
	char symbol[KSYM_SYMBOL_LEN];
};

extern struct lt_scratch __percpu *lt_scratch;

static inline struct lt_scratch *lt_scratch_of(struct latency_tracker_report *r)
{
	return container_of(r, struct lt_scratch, report);
}

/* All that locks or reports runs between these two; see latency_tracker_reentered(). */
static __always_inline unsigned long lt_enter(void)
{
	unsigned long flags;

	local_irq_save(flags);
	__this_cpu_inc(latency_tracker_depth);
	return flags;
}

static __always_inline void lt_leave(unsigned long flags)
{
	__this_cpu_dec(latency_tracker_depth);
	local_irq_restore(flags);
}

/* When tracking started, or 0. With preemption off, t->core then stays. */
static inline u64 lt_since(struct latency_tracker *t)
{
	/* Pairs with the release when tracking starts. */
	return smp_load_acquire(&t->since);
}

/* latency_tracker.c */
extern struct mutex lt_config_lock;
#define lt_configured(p) rcu_dereference_protected(p, lockdep_is_held(&lt_config_lock))
int lt_reconfigure(struct latency_tracker *t);

/* files.c */
int lt_files_init(void);
void lt_files_exit(void);
int lt_files_create(struct latency_tracker *t);
void lt_files_remove(struct latency_tracker *t);
void lt_publish(struct latency_tracker *t, const char *name, umode_t mode, void *data,
		const struct file_operations *fops);

/* module.c */
extern int lt_hotplug_state;

/* isolation.c */
unsigned int lt_housekeeping_cpu(void);

/* pool.c */
int lt_pool_create(struct latency_tracker *t);
void lt_pool_destroy(struct lt_pool *pool);
int lt_pool_fill(struct latency_tracker *t);
struct latency_tracker_entry *lt_pool_alloc(struct latency_tracker *t);
void lt_pool_free(struct lt_pool *pool, struct latency_tracker_entry *entry);
size_t lt_pool_bytes(struct lt_pool *pool);

static inline unsigned int lt_pool_used(struct lt_pool *pool)
{
	/* Pairs with the release in take_shared(). */
	return smp_load_acquire(&pool->used);
}

static inline struct latency_tracker_entry *lt_pool_entry(struct lt_pool *pool, unsigned int n)
{
	return pool->chunks[n >> LT_CHUNK_BITS] + n % BIT(LT_CHUNK_BITS) * pool->entry_size;
}

/* table.c */

/* Take a reference to an entry that may be free, and see it as it was filled. */
static inline bool lt_entry_hold(struct latency_tracker_entry *entry)
{
	if (!refcount_inc_not_zero(&entry->refs))
		return false;
	/* Orders later loads after the reference; see add_locked() and task_freed(). */
	smp_mb__after_atomic();
	return true;
}

struct lt_insert {
	const void *key;
	size_t len;
	unsigned int kind;
	u64 start;
	const void *priv;
	enum { LT_KEEP_OLD, LT_REPLACE_OLD, LT_ADD } mode;
	struct latency_tracker_entry *replaced;
};

int lt_table_create(struct latency_tracker *t);
void lt_table_destroy(struct latency_tracker *t);
void lt_table_flush(struct latency_tracker *t);
size_t lt_table_bytes(struct latency_tracker *t);
struct latency_tracker_entry *lt_table_insert(struct latency_tracker *t, struct lt_insert *in);
struct latency_tracker_entry *lt_table_take(struct latency_tracker *t, const void *key, size_t len);
bool lt_table_remove(struct latency_tracker *t, struct latency_tracker_entry *entry);
void lt_table_sweep(struct latency_tracker *t, struct latency_tracker_entry *entry);

/* tasks.c */
extern const struct latency_tracker_probe lt_task_probes[];
void lt_tasks_adopt(struct latency_tracker *t);

/* probe.c */
int lt_probes_attach(struct latency_tracker *t, const struct latency_tracker_probe *probes);
void lt_probes_detach(struct latency_tracker *t, const struct latency_tracker_probe *probes);

/* share.c */
void lt_share_join(struct latency_tracker *t);
void lt_share_leave(struct latency_tracker *t);

/* knob.c, filter.c */
void lt_knobs_publish(struct latency_tracker *t);
bool lt_knobs_filter(struct latency_tracker *t);
int lt_knob_accepts(const struct latency_tracker_knob *knob, const char *text, const char *what);
bool lt_task_passes(struct latency_tracker *t, struct task_struct *task);
bool __lt_wait_passes(struct latency_tracker *t, struct task_struct *task, void *data, int cpu);

static inline bool lt_wait_passes(struct latency_tracker *t, unsigned int kind,
				  struct task_struct *task, void *data, int cpu)
{
	return !(READ_ONCE(t->kinds_off) & BIT(kind)) &&
	       (!READ_ONCE(t->filtered) || __lt_wait_passes(t, task, data, cpu));
}

/* books.c */
void lt_books_publish(struct latency_tracker *t);
int lt_books_renew(struct latency_tracker *t);
void lt_books_free(struct latency_tracker *t);
const char *lt_kind_name(struct latency_tracker *t, unsigned int kind);

/* events.c */
enum lt_field_type { LT_TEXT, LT_U64, LT_HEX, LT_S64, LT_INT };

struct lt_field {
	const char *name;
	enum lt_field_type type;
	size_t offset;
};

struct latency_tracker_event {
	const struct lt_field *(*fields)(void);	/* ends in one without a name */
	size_t size;
	bool (*enabled)(void);
	void (*emit)(const void *record);
};

/* A record that owns its text. */
struct lt_kept_record {
	u8 record[LT_RECORD_SIZE] __aligned(8);
	size_t used;
	char text[LT_TEXT_SIZE + LT_RECORD_SIZE];
};

void lt_record_keep(struct lt_kept_record *kept, const struct latency_tracker_event *event,
		    const void *record);
void lt_record_show(struct seq_file *m, const struct latency_tracker_event *event,
		    const void *record, const char *delay_name);

/* report.c */
struct latency_tracker_head;

struct latency_tracker_report *lt_report_open(struct latency_tracker *t, unsigned int kind,
					      struct task_struct *task,
					      struct latency_tracker_entry *entry, void *data);
bool lt_rate_admits(struct latency_tracker_report *r, enum latency_tracker_count admitted,
		    enum latency_tracker_count limited);
void lt_report_name(struct latency_tracker_report *r, struct latency_tracker_head *head);
void lt_report_ended(struct latency_tracker_report *r);
void *lt_report_describe(struct latency_tracker_report *r);
bool lt_report_timeout(struct latency_tracker_report *r, u64 start);
void lt_report_deliver(struct latency_tracker_report *r, void *record, bool emit, bool rank);

/* text.c */

/* Where the next text goes. There is always room for one symbol to be tried there. */
static inline char *lt_text_end(struct latency_tracker_report *r)
{
	return lt_scratch_of(r)->text + lt_scratch_of(r)->used;
}

static inline size_t lt_text_room(struct latency_tracker_report *r)
{
	return LT_TEXT_SIZE - lt_scratch_of(r)->used;
}

/* Claim what was written at lt_text_end(). */
static inline struct latency_tracker_text lt_text_take(struct latency_tracker_report *r, size_t len)
{
	struct latency_tracker_text text = { lt_text_end(r), min(len, lt_text_room(r)) };

	lt_scratch_of(r)->used += text.len;
	return text;
}

/* user_stack.c */
int lt_user_stack_init(void);
void lt_user_stack_exit(void);
void lt_user_stack_sync(void);
bool lt_user_stack_defer(struct latency_tracker_report *r, bool emit, bool rank);

/* worst.c */
void lt_worst_publish(struct latency_tracker *t);
struct lt_worst *lt_worst_alloc(unsigned int nr_kinds);
size_t lt_worst_bytes(unsigned int nr_kinds);
bool lt_worst_admits(struct latency_tracker *t, unsigned int kind, u64 delay);
void lt_worst_add(struct latency_tracker_report *r, const void *record);

/* summary.c */
void lt_summary_publish(struct latency_tracker *t);
struct lt_summary *lt_summary_alloc(unsigned int group_by);
size_t lt_summary_bytes(void);
int lt_summary_regroup(struct latency_tracker *t);
void lt_summary_add(struct latency_tracker_report *r);

/* scan.c, pending.c */
void lt_pending_publish(struct latency_tracker *t);
void lt_scan_init(struct lt_scan *scan);
void lt_scan_start(struct latency_tracker *t);
void lt_scan_stop(struct latency_tracker *t);
struct latency_tracker_report *lt_inspect(struct latency_tracker *t,
					  struct latency_tracker_entry *entry, u64 start);
bool lt_still_open(struct latency_tracker_entry *entry, u64 start);

/* module_symbols.c */
int lt_module_symbols_init(void);
void lt_module_symbols_exit(void);
void lt_module_symbols_update(struct module *module, enum module_state state);
const char *lt_module_symbol(unsigned long address);

/* stack.c, names.c, stash.c */
struct latency_tracker_text lt_stack_text(struct latency_tracker_report *r);
struct latency_tracker_text lt_stack_lost(struct latency_tracker_report *r);

enum lt_role {
	LT_ROLE_CODE,
	LT_ROLE_WAITING,	/* the scheduler, a lock or the softirq loop: not a caller */
	LT_ROLE_FILLER,		/* left out of stacks */
	LT_ROLE_UNKNOWN,	/* no symbol, so the name is the address */
};

int lt_names_init(void);
void lt_names_exit(void);
size_t lt_name(unsigned long address, char *name, enum lt_role *role);
int lt_stash_init(void);
void lt_stash_exit(void);

#endif /* _LATENCY_TRACKER_CORE_H */
