// SPDX-License-Identifier: GPL-2.0
/*
 * The scan for waits that have timed out or gone stale. It runs from a timer
 * interrupt, because a thread would be starved by the very hogs that it is to
 * report, and so it takes only a small slice of the entries at a time.
 */
#include "core/core.h"

#define SLICE_ENTRIES	128
#define SLICE_GAP_NS	(10 * NSEC_PER_USEC)

static DEFINE_PER_CPU(u64, rest_until);

/* Whether all that was read of an entry since its @start still belongs to that wait. */
bool lt_still_open(struct latency_tracker_entry *entry, u64 start)
{
	/* Orders those reads before this one. */
	smp_rmb();
	return READ_ONCE(entry->start) == start && READ_ONCE(entry->hashed);
}

/*
 * Open a report on the wait that began at @start, or return NULL if it is over or
 * filtered out. The caller holds the entry, is inside lt_enter() and has seen
 * that tracking is on, which together keep the task from being freed.
 */
struct latency_tracker_report *lt_inspect(struct latency_tracker *t,
					  struct latency_tracker_entry *entry, u64 start)
{
	void *priv = latency_tracker_entry_priv(entry);
	unsigned int kind = READ_ONCE(entry->kind);
	struct latency_tracker_report *r;
	struct task_struct *task = NULL;
	u64 now;

	if (t->keys == LT_KEYS_TASK) {
		task = (struct task_struct *)(READ_ONCE(entry->word) & ~7UL);
		if (!task || (t->waiting && !t->waiting(task, entry)))
			return NULL;
	} else if (lt_tail(t, entry)->ignored || (t->waiting && !t->waiting(NULL, entry))) {
		return NULL;
	}
	now = latency_tracker_now();
	if (!lt_still_open(entry, start) || now < start ||
	    !lt_wait_passes(t, kind, task, priv, task ? task_cpu(task) : -1))
		return NULL;

	r = lt_report_open(t, kind, task, entry, priv);
	r->open = true;
	r->partial = start <= READ_ONCE(t->since);
	r->now = now;
	r->delay = now - (r->partial ? max(start, READ_ONCE(t->since)) : start);
	r->cpu = task ? task_cpu(task) : -1;
	if (t->prepare)
		t->prepare(r);
	return r;
}

static bool older(u64 start, u64 now, u64 limit)
{
	return limit && now > start && now - start >= limit;
}

/* Returns whether an event was made, which is enough work for one slice. */
static bool time_out(struct latency_tracker *t, struct latency_tracker_entry *entry, u64 start)
{
	unsigned long flags = lt_enter();
	struct latency_tracker_report *r = lt_inspect(t, entry, start);
	u64 delay = r ? r->delay : 0;
	bool worked = r && lt_report_timeout(r, start);

	lt_leave(flags);
	if (!r)
		return false;
	WRITE_ONCE(entry->timed_out, start);
	if (t->callback)
		t->callback(t, entry, LT_TIMED_OUT, delay, 0);
	return worked;
}

static void sweep(struct latency_tracker *t, struct latency_tracker_entry *entry, u64 start)
{
	if (!lt_entry_hold(entry))
		return;
	if (!start)
		lt_table_sweep(t, entry);
	else if (t->waiting && !t->waiting(NULL, entry) && try_cmpxchg(&entry->start, &start, 0))
		latency_tracker_count(t, LT_DROPPED_STALE);
	latency_tracker_put(t, entry);
}

static bool check(struct latency_tracker *t, struct latency_tracker_entry *entry, u64 now)
{
	/* Pairs with latency_tracker_begin(). */
	u64 start = smp_load_acquire(&entry->start);
	bool late, stale, worked = false;

	if (t->core->scan.sweeping)
		sweep(t, entry, start);
	if (!start)
		return false;
	late = older(start, now, READ_ONCE(t->timeout)) && READ_ONCE(entry->timed_out) != start;
	stale = older(start, now, t->stale_ns);
	if (!(late || stale) || !lt_entry_hold(entry))
		return false;

	if (late)
		worked = time_out(t, entry, start);
	if (stale && lt_still_open(entry, start) && lt_table_remove(t, entry)) {
		latency_tracker_count(t, LT_DROPPED_STALE);
		if (t->callback)
			t->callback(t, entry, LT_STALE, now - start, 0);
	}
	latency_tracker_put(t, entry);
	return worked;
}

/* A third of the limit leaves a pass some room to be slower than the last. */
static u64 period(struct latency_tracker *t)
{
	u64 limit = min_not_zero(READ_ONCE(t->timeout), t->stale_ns ?: t->unused_ns);

	return limit ? clamp_val(limit / 3, NSEC_PER_MSEC, 60 * NSEC_PER_SEC) : 0;
}

/* Returns when the next pass is due if this one is over, or else 0. */
static u64 scan_some(struct latency_tracker *t, u64 now)
{
	unsigned int used = lt_pool_used(&t->core->pool);
	struct lt_scan *scan = &t->core->scan;

	if (!scan->next) {
		scan->pass_start = now;
		scan->sweeping = older(scan->swept, now, t->unused_ns) &&
				 (!scan->swept || poll_state_synchronize_rcu(scan->grace));
	}
	for (unsigned int n = 0; n < SLICE_ENTRIES && scan->next < used; n++) {
		if (check(t, lt_pool_entry(&t->core->pool, scan->next++), now))
			break;
	}
	if (scan->next < used)
		return 0;
	scan->next = 0;
	if (scan->sweeping) {
		scan->swept = now;
		scan->grace = get_state_synchronize_rcu();
	}
	return scan->pass_start + period(t);
}

/*
 * After a slice the CPU rests from all trackers' scans for at least as long. Otherwise
 * their timers could follow one another within one interrupt, and make the others late.
 */
static enum hrtimer_restart scan_slice(struct hrtimer *timer)
{
	struct latency_tracker *t = container_of(timer, struct lt_core, scan.timer)->tracker;
	u64 now = latency_tracker_now(), next = __this_cpu_read(rest_until), end, due;

	if (!lt_since(t) || !period(t))
		return HRTIMER_NORESTART;
	if (now >= next) {
		due = scan_some(t, now);
		end = latency_tracker_now();
		next = end + max_t(s64, end - now, SLICE_GAP_NS);
		__this_cpu_write(rest_until, next);
		/* Those that have been waiting go first. */
		next = max(next + 1, due);
	}
	hrtimer_start(timer, next, HRTIMER_MODE_ABS_PINNED_HARD);
	return HRTIMER_NORESTART;
}

static void arm(void *timer)
{
	hrtimer_start(timer, SLICE_GAP_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

void lt_scan_init(struct lt_scan *scan)
{
	hrtimer_setup(&scan->timer, scan_slice, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
}

/* Start or restart the scan, on a CPU that is not isolated, if it has any work. */
void lt_scan_start(struct latency_tracker *t)
{
	if (t->keys == LT_KEYS_NONE || !t->timeout_event || !lt_since(t) || !period(t))
		return;
	lt_scan_stop(t);
	guard(preempt)();
	smp_call_function_single(lt_housekeeping_cpu(), arm, &t->core->scan.timer, true);
}

void lt_scan_stop(struct latency_tracker *t)
{
	hrtimer_cancel(&t->core->scan.timer);
}
