// SPDX-License-Identifier: GPL-2.0
/*
 * ipi: from sending an inter-processor interrupt, or queueing a call, to its handler.
 *
 * A handler is not told who sent for it, so the sender leaves a note in the
 * target's mailbox: under the vector, or under the address of the queued call.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hash.h>

#include "core/event.h"
#include "latency_tracker.h"
#include "wrapper/ipi.h"

#define CALL_BITS	6
#define NR_NOTES	8

/* A key is one of these, or a call's address. */
#define FREE		0UL
#define WRITING		1UL
#define POSTED		2UL

enum type { CALL, RESCHEDULE, IRQ_WORK, NR_TYPES };
enum group { BY_CALLBACK, BY_FROM_CPU, NR_GROUPS };

struct note {
	u64 sent;		/* 0 if our own reporting sent it */
	unsigned long callsite;
	void *callback;
	unsigned int from_cpu;
	enum lt_vector vector;
};

/* Any CPU may claim a free note; only the target frees one. */
struct tray {
	unsigned long key[NR_NOTES];
	struct note note[NR_NOTES];
} ____cacheline_aligned;

struct mailbox {
	struct tray vectors[LT_NR_VECTORS];
	struct tray calls[1 << CALL_BITS];
	atomic_t calls_dropped;			/* and not yet started */

	/* The rest is this CPU's own. */
	bool own_work_raised ____cacheline_aligned;	/* the last irq_work was ours */
	bool own_work_running;
	struct latency_tracker_stack callsite;
};

static const char *const types[NR_TYPES + 1] = {
	[CALL] = "call",
	[RESCHEDULE] = "reschedule",
	[IRQ_WORK] = "irq_work",
};

static const char *const groups[NR_GROUPS + 1] = {
	[BY_CALLBACK] = "callback",
	[BY_FROM_CPU] = "from_cpu",
};

static const struct {
	const char *name;
	enum type type;
} vectors[LT_NR_VECTORS] = {
	[LT_VECTOR_RESCHEDULE] = { "reschedule", RESCHEDULE },
	[LT_VECTOR_CALL_SINGLE] = { "call_function_single", LT_IPI_SEES_CALLS ? IRQ_WORK : CALL },
	[LT_VECTOR_CALL_MANY] = { "call_function", CALL },
	[LT_VECTOR_IRQ_WORK] = { "irq_work", IRQ_WORK },
};

static struct latency_tracker tracker;
static struct mailbox __percpu *mailboxes;

/* An event raises an irq_work to wake the trace's reader, which may take another IPI. */
static __always_inline bool sent_by_us(void)
{
	if (likely(!latency_tracker_reentered() && !this_cpu_read(mailboxes->own_work_running)))
		return lt_in_irq_work_thread() && this_cpu_read(mailboxes->own_work_raised);
	return !in_nmi();
}

/* Returns whether there was room. */
static __always_inline bool post(struct tray *tray, unsigned long key, enum lt_vector vector,
				 unsigned long callsite, void *callback)
{
	for (unsigned int i = 0; i < NR_NOTES; i++) {
		if (READ_ONCE(tray->key[i]) != FREE ||
		    cmpxchg_acquire(&tray->key[i], FREE, WRITING) != FREE)
			continue;
		tray->note[i] = (struct note){ 0, callsite, callback, smp_processor_id(), vector };
		if (likely(!sent_by_us()))
			tray->note[i].sent = latency_tracker_now();
		/* Pairs with the acquire in find(). */
		smp_store_release(&tray->key[i], key);
		return true;
	}
	latency_tracker_count(&tracker, LT_DROPPED_FULL);
	return false;
}

/* The mask of the notes with a key. */
static __always_inline unsigned long find(struct tray *tray, unsigned long key)
{
	unsigned long found = 0;

#pragma GCC unroll 8
	for (unsigned int i = 0; i < NR_NOTES; i++) {
		/* Pairs with the release in post(). */
		if (unlikely(smp_load_acquire(&tray->key[i]) == key))
			found |= BIT(i);
	}
	return found;
}

static __always_inline void take(struct tray *tray, unsigned int i, enum type type, u64 now)
{
	struct note *note = &tray->note[i];

	if (likely(note->sent))
		latency_tracker_interval(&tracker, type, NULL, note, note->sent, now);
	else
		latency_tracker_count(&tracker, LT_DROPPED_REENTRY);
	/* Pairs with the acquire in post(). */
	smp_store_release(&tray->key[i], FREE);
}

static __always_inline void lt_ipi_sent(unsigned int cpu, enum lt_vector vector,
					unsigned long callsite, void *callback)
{
	if (vector == LT_VECTOR_IRQ_WORK)
		this_cpu_write(mailboxes->own_work_raised, sent_by_us());
	post(&per_cpu_ptr(mailboxes, cpu)->vectors[vector], POSTED, vector, callsite, callback);
}

/* One interrupt answers all the sends before it. */
static __always_inline void lt_ipi_arrived(enum lt_vector vector)
{
	struct mailbox *mailbox = this_cpu_ptr(mailboxes);
	struct tray *tray = &mailbox->vectors[vector];
	unsigned long found = find(tray, POSTED);
	u64 now;

	if (!found) {
		if (!LT_IPI_SEES_CALLS || vector != LT_VECTOR_CALL_SINGLE)
			latency_tracker_count(&tracker, LT_DROPPED_UNPAIRED);
		return;
	}
	now = latency_tracker_now();
	for (; found; found &= found - 1) {
		if (vector == LT_VECTOR_IRQ_WORK && !tray->note[__ffs(found)].sent)
			mailbox->own_work_running = true;
		take(tray, __ffs(found), vectors[vector].type, now);
	}
}

static void lt_ipi_work_done(void)
{
	this_cpu_write(mailboxes->own_work_running, false);
}

static __always_inline void lt_ipi_call_queued(unsigned int cpu, const void *call,
					       unsigned long callsite, void *callback)
{
	struct mailbox *mailbox = per_cpu_ptr(mailboxes, cpu);

	if (!post(&mailbox->calls[hash_ptr(call, CALL_BITS)], (unsigned long)call,
		  LT_VECTOR_CALL_SINGLE, callsite, callback))
		atomic_inc(&mailbox->calls_dropped);
}

static __always_inline void lt_ipi_call_started(const void *call)
{
	struct mailbox *mailbox = this_cpu_ptr(mailboxes);
	struct tray *tray = &mailbox->calls[hash_ptr(call, CALL_BITS)];
	unsigned long found = find(tray, (unsigned long)call);
	unsigned int oldest;

	if (unlikely(!found)) {
		if (atomic_dec_if_positive(&mailbox->calls_dropped) < 0)
			latency_tracker_count(&tracker, LT_DROPPED_UNPAIRED);
		return;
	}
	/* A call that no one waits for can be queued again just before it starts. */
	oldest = __ffs(found);
	while (unlikely(found &= found - 1)) {
		if (tray->note[__ffs(found)].sent < tray->note[oldest].sent)
			oldest = __ffs(found);
	}
	take(tray, oldest, CALL, latency_tracker_now());
}

static const struct latency_tracker_probe probes[] = {
	LT_IPI_PROBES,
	{}
};

static void reset_cpu(unsigned int cpu)
{
	memset(per_cpu_ptr(mailboxes, cpu), 0, sizeof(struct mailbox));
}

/* The summary's "caller" is the call site. Its address is that of the next instruction. */
static void prepare(struct latency_tracker_report *r)
{
	struct latency_tracker_stack *stack = &this_cpu_ptr(mailboxes)->callsite;
	struct note *note = r->data;

	stack->ip[0] = note->callsite ? note->callsite - 1 : 0;
	stack->nr = 1;
	r->stack = stack;
}

static struct latency_tracker_text callback_text(struct latency_tracker_report *r)
{
	struct note *note = r->data;

	if (note->callback)
		return latency_tracker_symbol_text(r, (unsigned long)note->callback);
	return latency_tracker_puts(r, vectors[note->vector].name);
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_ipi_latency *event = record;
	struct note *note = r->data;

	event->from_cpu = note->from_cpu;
	event->type = latency_tracker_text(types[r->kind]);
	event->callsite = latency_tracker_symbol_text(r, r->stack->ip[0]);
	event->callback = callback_text(r);
	event->stack = latency_tracker_task_stack(r, current);
}

static struct latency_tracker_text group(struct latency_tracker_report *r, unsigned int n)
{
	struct latency_tracker_text label;
	struct note *note = r->data;

	if (n == BY_FROM_CPU)
		return latency_tracker_printf(r, "from_cpu=%u", note->from_cpu);
	label = latency_tracker_puts(r, "callback=");
	callback_text(r);
	return latency_tracker_extend(r, label);
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("ipi"),
	.threshold = NSEC_PER_MSEC,
	.cpu_bytes = sizeof(struct mailbox),
	.kinds = types,
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_ipi_latency,
	.prepare = prepare,
	.describe = describe,
	.group = group,
	.reset_cpu = reset_cpu,
	.start = lt_ipi_start,
	.stop = lt_ipi_stop,
};

static int __init ipi_init(void)
{
	int err;

	mailboxes = alloc_percpu(struct mailbox);
	if (!mailboxes)
		return -ENOMEM;
	err = latency_tracker_create(&tracker);
	if (err)
		free_percpu(mailboxes);
	return err;
}
module_init(ipi_init);

static void __exit ipi_exit(void)
{
	latency_tracker_destroy(&tracker);
	free_percpu(mailboxes);
}
module_exit(ipi_exit);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, types, set, "types of IPI to track", .value = &tracker.kinds_off);

MODULE_DESCRIPTION("Reports inter-processor interrupts that are handled late");
MODULE_LICENSE("GPL");
