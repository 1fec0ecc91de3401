// SPDX-License-Identifier: GPL-2.0
/* From a long wait to its event: the rate limit, the record, and who gets it. */
#include "core/core.h"
#include "core/event.h"
#include "wrapper/cgroup.h"

/**
 * latency_tracker_identify() - note who a task is
 * @who: receives the answer
 * @task: the task; NULL gives pid 0 and no name
 *
 * Call it with preemption off.
 */
void latency_tracker_identify(struct latency_tracker_who *who, struct task_struct *task)
{
	if (!task) {
		*who = (struct latency_tracker_who){};
		return;
	}
	who->pid = task->pid;
	who->tgid = task->tgid;
	memcpy(who->comm, task->comm, sizeof(who->comm));
	who->cgroup = cgroup_id(lt_task_cgroup(task));
}
EXPORT_SYMBOL_GPL(latency_tracker_identify);

/* Each report runs up a debt of time, which may reach a second. Returns the new one, or 0. */
static u64 next_debt(struct latency_tracker *t, const struct latency_tracker_tally *tally, u64 now)
{
	u64 rate = READ_ONCE(t->max_rate), debt;

	if (!rate)
		return now;
	debt = max(READ_ONCE(tally->rate_debt), now) + NSEC_PER_SEC / rate;
	return debt - now <= NSEC_PER_SEC ? debt : 0;
}

static struct latency_tracker_tally *own_tally(struct latency_tracker_report *r)
{
	struct latency_tracker_tally __percpu *tally = READ_ONCE(r->tracker->lane[r->kind].tally);

	return this_cpu_ptr(tally);
}

/* Charge a report to the rate limit, and count it as one or the other. */
bool lt_rate_admits(struct latency_tracker_report *r, enum latency_tracker_count admitted,
		    enum latency_tracker_count limited)
{
	struct latency_tracker *t = r->tracker;
	struct latency_tracker_tally *tally = own_tally(r);
	u64 debt = r->held ? 0 : next_debt(t, tally, r->now);
	u64 *count = &tally->count[debt ? admitted : limited];

	WRITE_ONCE(*count, *count + 1);
	if (debt)
		WRITE_ONCE(tally->rate_debt, debt);
	else
		__this_cpu_inc(t->cpu->skipped);
	return debt;
}

/**
 * latency_tracker_foresee() - whether to take a stack for a wait that has yet to end
 * @t: the tracker
 * @kind: the kind of wait
 * @task: who waits
 * @data: for &latency_tracker.filter
 * @delay: how long it has waited, which is at least the threshold
 * @now: from latency_tracker_now()
 *
 * A storm of long waits must not cost a stack each. After %LT_EVENT_HELD, set
 * &latency_tracker_report.held, so that no event goes out without that stack.
 *
 * Return: what would become of the wait if it ended now on @task's CPU.
 */
enum latency_tracker_outlook latency_tracker_foresee(struct latency_tracker *t, unsigned int kind,
						     struct task_struct *task, void *data,
						     u64 delay, u64 now)
{
	struct latency_tracker_tally __percpu *tally = READ_ONCE(t->lane[kind].tally);

	if (!READ_ONCE(t->stacks) || !lt_since(t) || !lt_wait_passes(t, kind, task, data, -1))
		return LT_EVENT_NONE;
	/* It has yet to get a CPU, and that may be what puts it among the worst. */
	if (lt_worst_admits(t, kind, 2 * delay))
		return LT_EVENT_DUE;
	if (!t->event->enabled())
		return LT_EVENT_NONE;
	return next_debt(t, per_cpu_ptr(tally, task_cpu(task)), now) ? LT_EVENT_DUE : LT_EVENT_HELD;
}
EXPORT_SYMBOL_GPL(latency_tracker_foresee);

/* Start a report in this CPU's scratch. The caller is inside lt_enter(). */
struct latency_tracker_report *lt_report_open(struct latency_tracker *t, unsigned int kind,
					      struct task_struct *task,
					      struct latency_tracker_entry *entry, void *data)
{
	struct lt_scratch *scratch = this_cpu_ptr(lt_scratch);
	struct latency_tracker_report *r = &scratch->report;

	*r = (struct latency_tracker_report){
		.tracker = t, .kind = kind, .task = task, .entry = entry, .data = data,
		.cpu = smp_processor_id(),
	};
	if (entry && t->keys == LT_KEYS_BYTES)
		r->who = lt_tail(t, entry)->who;
	else
		latency_tracker_identify(&r->who, task);
	scratch->used = 0;
	scratch->unwound = false;
	lt_origin_forget(&scratch->origin);
	scratch->stacks_lost = 0;
	return r;
}

static void describe_custom(struct latency_tracker_report *r, struct lt_custom_latency *event)
{
	event->tracker = latency_tracker_text(r->tracker->name);
	event->kind = latency_tracker_text(lt_kind_name(r->tracker, r->kind));
	event->id = r->id;
}

/* Say in a record whom it is about. */
void lt_report_name(struct latency_tracker_report *r, struct latency_tracker_head *head)
{
	head->comm = latency_tracker_comm(r, r->who.comm);
	head->pid = r->who.pid;
	head->tgid = r->who.tgid;
	head->cgroup = r->who.cgroup;
}

/* Fill in the record of the event that a report calls for. */
void *lt_report_describe(struct latency_tracker_report *r)
{
	struct latency_tracker *t = r->tracker;
	struct latency_tracker_head *head = (void *)lt_scratch_of(r)->record;

	memset(head, 0, (r->open ? t->timeout_event : t->event)->size);
	lt_report_name(r, head);
	head->delay_ns = r->delay;
	head->cpu = r->cpu;
	head->stack = lt_stack_text(r);
	if (t->event == &latency_tracker_custom_latency)
		describe_custom(r, (void *)head);
	else if (t->describe)
		t->describe(r, head);
	return head;
}

/* Send a finished record to the tracepoint, to the list of the worst, or to both. */
void lt_report_deliver(struct latency_tracker_report *r, void *record, bool emit, bool rank)
{
	struct latency_tracker *t = r->tracker;
	struct latency_tracker_head *head = record;

	if (emit) {
		head->skipped = __this_cpu_xchg(t->cpu->skipped, 0);
		(r->open ? t->timeout_event : t->event)->emit(record);
	}
	if (rank)
		lt_worst_add(r, record);
	for (unsigned int n = lt_scratch_of(r)->stacks_lost; n; n--)
		latency_tracker_count(t, LT_STACKS_LOST);
}

/* Whether anyone gets an event that the rate limit has let through. */
static bool traced(struct latency_tracker *t, const struct latency_tracker_event *event)
{
	if (event->enabled())
		return true;
	/* Whoever starts tracing later has missed nothing. */
	__this_cpu_write(t->cpu->skipped, 0);
	return false;
}

void lt_report_ended(struct latency_tracker_report *r)
{
	struct latency_tracker *t = r->tracker;
	bool emit, rank;
	void *record;

	if (t->prepare)
		t->prepare(r);
	emit = lt_rate_admits(r, LT_REPORTED, LT_RATE_LIMITED) && traced(t, t->event);
	rank = lt_worst_admits(t, r->kind, r->delay);
	if (emit || rank) {
		record = lt_report_describe(r);
		if (!r->user_stack || !lt_user_stack_defer(r, emit, rank))
			lt_report_deliver(r, record, emit, rank);
	}
	lt_summary_add(r);
}

/* Returns whether that took the work of describing the wait. */
bool lt_report_timeout(struct latency_tracker_report *r, u64 start)
{
	struct latency_tracker *t = r->tracker;
	void *record = NULL;

	if (t->timeout_event->enabled() && next_debt(t, own_tally(r), r->now))
		record = lt_report_describe(r);
	if (lt_still_open(r->entry, start) &&
	    lt_rate_admits(r, LT_TIMEOUTS, LT_TIMEOUTS_RATE_LIMITED) &&
	    traced(t, t->timeout_event) && record)
		lt_report_deliver(r, record, true, false);
	return record;
}
