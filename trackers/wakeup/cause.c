// SPDX-License-Identifier: GPL-2.0
/* Why a runnable task did not run: the history of its CPUs, read backwards. */
#include <linux/hash.h>

#include "history.h"

#define MAX_LEGS	16
#define IDLE_MARKS	8
/* A mark is made a little before the count that it tells of has changed. */
#define SETTLE_NS	(100 * NSEC_PER_USEC)

/* The time that each task ran, the idle task too, over NR_MARKS switches at most. */
struct ledger {
	unsigned int count;
	u16 index[2 * NR_MARKS];	/* by pid: a row, or 0 */
	u16 slot[1 + NR_MARKS];		/* by row: where in @index */
	pid_t pid[1 + NR_MARKS];
	u64 ns[1 + NR_MARKS];
};

struct inquiry {
	struct latency_tracker_report *report;
	struct verdict *verdict;
	struct ledger *ledger;
	unsigned long group;		/* the waiter's, if it can be throttled */
	unsigned int switches_left;	/* marks that may yet be read for who ran */
	unsigned int looks_left;	/* and for throttling */
};

/* A moment in a CPU's history. */
struct place {
	u64 time;
	s64 irq;			/* irq_time() then */
	u64 n;				/* the mark to read back from */
};

static struct ledger __percpu *ledgers;

static __always_inline void charge(struct ledger *ledger, pid_t pid, u64 ns)
{
	size_t slot = hash_32(pid, ilog2(ARRAY_SIZE(ledger->index))), row;

	for (; (row = ledger->index[slot]); slot = (slot + 1) % ARRAY_SIZE(ledger->index)) {
		if (likely(ledger->pid[row] == pid)) {
			ledger->ns[row] += ns;
			return;
		}
	}
	row = ++ledger->count;
	ledger->index[slot] = row;
	ledger->slot[row] = slot;
	ledger->pid[row] = pid;
	ledger->ns[row] = ns;
}

/* Empty the ledger into the verdict. Returns the pid with the most time, or 0. */
static pid_t settle(struct inquiry *q)
{
	pid_t waiter = q->report->who.pid, culprit = 0;
	struct ledger *ledger = q->ledger;
	u64 most = 0, tasks = 0;

	for (size_t row = ledger->count; row; row--) {
		pid_t pid = ledger->pid[row];
		u64 ns = ledger->ns[row];

		ledger->index[ledger->slot[row]] = 0;
		if (!pid)
			q->verdict->part[PART_IDLE] = ns;
		/* A task can be woken before it has left the CPU. That time stays unknown. */
		if (!pid || pid == waiter)
			continue;
		tasks += ns;
		if (ns >= most) {
			most = ns;
			culprit = pid;
		}
	}
	ledger->count = 0;
	q->verdict->part[PART_TASKS] = tasks;
	q->verdict->culprit_ns = most;
	return culprit;
}

/*
 * Split a stretch in which the waiter was not throttled, reading back from its end. Each
 * switch is placed by a clock that stands still in interrupts, so that theirs is no task's
 * time. Under overload this reads a thousand marks for each report.
 */
static noinline void read_stretch(struct inquiry *q, const struct marks *marks,
				  const struct place *from, const struct place *to)
{
	u64 span = to->time - from->time, in_irq = min_t(u64, to->irq - from->irq, span);
	u64 start = from->time - from->irq, at = start + span - in_irq;
	u64 n = to->n, last = n - min_t(u64, n, q->switches_left);
	struct ledger *ledger = q->ledger;
	struct mark mark;

	for (; at > start && n > last && history_mark(marks, n, &mark); n--) {
		u64 since = max(mark.time - mark.irq, start);

		if (likely(mark.what % MARK_TYPES == MARK_SWITCH && since < at)) {
			charge(ledger, mark.what / MARK_TYPES, at - since);
			at = since;
		}
	}
	q->switches_left -= to->n - n;
	q->verdict->part[PART_IRQ] += in_irq;
}

/*
 * Move @at back over the last change in how many of the waiter's groups are throttled, and
 * return what that does to the count. If there is none, move it as far as is known and return 0.
 */
static int last_change(struct inquiry *q, const struct leg *leg, struct place *at)
{
	const struct marks *marks = history_of(leg->cpu);
	bool any = q->group && READ_ONCE(marks->quota_changed) > leg->from;
	struct mark mark, oldest = { at->time, at->irq };
	u64 n = at->n, last = n - min_t(u64, n, q->looks_left);
	int step = 0;

	for (; any && !step && n > last && history_mark(marks, n, &mark); n--) {
		oldest = mark;
		if (mark.time <= leg->from)
			break;
		if (unlikely(mark.what % MARK_TYPES != MARK_SWITCH) && mark.time <= leg->to)
			step = (mark.what == q->group + MARK_UNTHROTTLE) -
			       (mark.what == q->group + MARK_THROTTLE);
	}
	q->looks_left -= at->n - n;
	if (!any || oldest.time <= leg->from)
		*at = (struct place){ leg->from, leg->irq_from };
	else
		*at = (struct place){ min(oldest.time, at->time),
				      clamp(oldest.irq, leg->irq_from, at->irq), n };
	return step;
}

/*
 * Throttling holds the waiter only before the time that this returns. Returns false
 * if that cannot be told.
 */
static bool throttling_ends(struct inquiry *q, const struct leg *leg, struct place at, u64 *end)
{
	*end = q->group && (leg->held || !LT_THROTTLES_TASKS) ? leg->to : 0;
	if (!LT_THROTTLES_TASKS || !*end)
		return true;
	/* A task that is held is let go at the first unthrottle, and not held again. */
	for (int step, depth = leg->throttled; (step = last_change(q, leg, &at)); depth += step) {
		if (!depth && step > 0)
			*end = at.time;
	}
	return at.time == leg->from;
}

/* Returns false if the marks contradict the count of throttled groups. */
static bool read_leg(struct inquiry *q, const struct leg *leg)
{
	const struct marks *marks = history_of(leg->cpu);
	struct place at = { leg->to, max(leg->irq_to, leg->irq_from), history_length(marks) };
	int depth = q->group ? max_t(int, leg->throttled, 0) : 0;
	u64 throttling_end;

	if (!throttling_ends(q, leg, at, &throttling_end))
		return true;
	for (;;) {
		struct place to = at;
		int step = last_change(q, leg, &at);

		if (depth && to.time <= throttling_end)
			q->verdict->part[PART_THROTTLED] += to.time - at.time;
		else
			read_stretch(q, marks, &at, &to);
		if (!step)
			return true;
		depth += step;
		if (depth < 0 || (q->report->open && q->report->now - at.time < SETTLE_NS))
			return false;
	}
}

static bool read_legs(struct inquiry *q, struct wait *wait)
{
	struct latency_tracker_report *r = q->report;
	/* An open wait may be migrating, and then its CPU does not match. */
	struct leg leg = data_race(wait->leg);
	u64 start = r->now - r->delay, end = r->now;

	if (r->partial || leg.cpu != r->cpu)
		return false;
	leg_end(&leg, r->task, r->now);
	if (READ_ONCE(wait->group) != lt_task_group(r->task))
		return false;
	if (lt_task_has_quota(r->task)) {
		q->group = (unsigned long)lt_task_group(r->task);
		if (history_quota_known_since(r->now) > start || (r->open && leg.throttled < 0))
			return false;
	}

	for (unsigned int n = 0; n < MAX_LEGS; n++) {
		leg.to = clamp(leg.to, start, end);
		leg.from = leg.earlier ? clamp(leg.from, start, leg.to) : start;
		end = leg.from;
		if (!read_leg(q, &leg))
			return false;
		if (!leg.earlier || !leg_load(leg.earlier, &leg))
			break;
	}
	return true;
}

/* Split a wait into parts that add up to it. What the history does not cover is unknown. */
void cause_find(struct latency_tracker_report *r, struct verdict *verdict)
{
	struct inquiry q = { r, verdict, this_cpu_ptr(ledgers),
			     .switches_left = NR_MARKS, .looks_left = 2 * NR_MARKS };
	u64 *part = verdict->part;
	pid_t culprit;
	bool sound;

	*verdict = (struct verdict){};
	sound = read_legs(&q, r->data);
	culprit = settle(&q);
	if (!sound)
		*verdict = (struct verdict){};
	else if (culprit)
		verdict->culprit_task = history_identify(culprit, r->now - r->delay,
							 &verdict->culprit);

	part[PART_UNKNOWN] = r->delay - part[PART_TASKS] - part[PART_THROTTLED] - part[PART_IRQ] -
			     part[PART_IDLE];
	verdict->cause = PART_UNKNOWN;
	for (enum part p = 0; p < PART_UNKNOWN; p++) {
		if (part[p] > part[verdict->cause])
			verdict->cause = p;
	}
}

/*
 * Every CPU gets a look at its last few marks. Until one has shown itself busy it gets
 * more, of those that are @spare: brief tasks come and go, on PREEMPT_RT at each tick.
 */
static bool mostly_idle(unsigned int cpu, u64 start, u64 now, unsigned int *spare)
{
	const struct marks *marks = history_of(cpu);
	u64 n = history_length(marks), at = now, idle = 0, busy = 0, half = (now - start) / 2;
	struct mark mark;

	/* A history that covers too little of the wait need not be read. */
	if (n >= NR_MARKS && history_mark(marks, n - (NR_MARKS - 2), &mark) &&
	    mark.time >= now - half)
		return false;
	for (unsigned int read = 1; history_mark(marks, n, &mark); read++, n--) {
		if (mark.what % MARK_TYPES == MARK_SWITCH) {
			u64 since = clamp(mark.time, start, at);

			if (mark.what == MARK_SWITCH)
				idle += at - since;
			else
				busy += at - since;
			at = since;
		}
		if (idle > half || busy >= half)
			break;
		if (read < IDLE_MARKS)
			continue;
		if (!*spare || (busy > idle && busy > half / 8))
			break;
		--*spare;
	}
	return idle > half;
}

/* A CPU that the task was allowed to use and that sat idle for most of its wait, or -1. */
int cause_idle_cpu(struct latency_tracker_report *r)
{
	unsigned int cpu, spare = NR_MARKS;

	for_each_cpu_and(cpu, &r->task->cpus_mask, cpu_active_mask) {
		if (mostly_idle(cpu, r->now - r->delay, r->now, &spare))
			return cpu;
	}
	return -1;
}

size_t cause_cpu_bytes(void)
{
	return sizeof(struct ledger);
}

int cause_alloc(void)
{
	ledgers = alloc_percpu(struct ledger);
	return ledgers ? 0 : -ENOMEM;
}

void cause_free(void)
{
	free_percpu(ledgers);
}
