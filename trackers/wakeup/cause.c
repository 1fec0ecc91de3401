// SPDX-License-Identifier: GPL-2.0
/* Why a runnable task did not run: the history of its CPUs, read backwards. */
#include <linux/hash.h>

#include "history.h"

#define MAX_LEGS	16
#define IDLE_MARKS	8
/* A mark is made a little before the count that it tells of has changed. */
#define SETTLE_NS	(100 * NSEC_PER_USEC)

/* The time that each task ran. A verdict reads NR_MARKS marks at most. */
struct ledger {
	unsigned int count;
	u16 index[2 * NR_MARKS];	/* by pid: 1 + the row, or 0 */
	u16 slot[NR_MARKS];		/* by row: where in @index */
	pid_t pid[NR_MARKS];
	u64 ns[NR_MARKS];
};

struct inquiry {
	struct latency_tracker_report *report;
	struct verdict *verdict;
	struct ledger *ledger;
	unsigned long group;		/* the waiter's, if it can be throttled */
	unsigned int marks_left;
};

static struct ledger __percpu *ledgers;

static void charge(struct inquiry *q, pid_t pid, u64 ns)
{
	struct ledger *ledger = q->ledger;
	unsigned int slot = hash_32(pid, ilog2(ARRAY_SIZE(ledger->index))), row;

	/* A task can be woken before it has left the CPU. That time stays unknown. */
	if (!ns || pid == q->report->who.pid)
		return;
	q->verdict->part[pid ? PART_TASKS : PART_IDLE] += ns;
	if (!pid)
		return;

	while (ledger->index[slot] && ledger->pid[ledger->index[slot] - 1] != pid)
		slot = (slot + 1) % ARRAY_SIZE(ledger->index);
	if (!ledger->index[slot]) {
		row = ledger->count++;
		ledger->index[slot] = row + 1;
		ledger->slot[row] = slot;
		ledger->pid[row] = pid;
		ledger->ns[row] = 0;
	}
	ledger->ns[ledger->index[slot] - 1] += ns;
}

/* Empty the ledger. Returns the pid with the most time, or 0. */
static pid_t settle(struct ledger *ledger, u64 *most)
{
	pid_t pid = 0;

	for (*most = 0; ledger->count;) {
		unsigned int row = --ledger->count;

		ledger->index[ledger->slot[row]] = 0;
		if (ledger->ns[row] >= *most) {
			*most = ledger->ns[row];
			pid = ledger->pid[row];
		}
	}
	return pid;
}

/* Going backwards over a mark: the change in how many of the waiter's groups are throttled. */
static int throttle_step(struct inquiry *q, const struct leg *leg, const struct mark *mark)
{
	if (!q->group || mark->time > leg->to)
		return 0;
	return (mark->what == q->group + MARK_UNTHROTTLE) -
	       (mark->what == q->group + MARK_THROTTLE);
}

/*
 * Throttling holds the waiter only before the time that this returns. Returns false
 * if that cannot be told.
 */
static bool throttling_ends(struct inquiry *q, const struct leg *leg, u64 *end)
{
	int depth = leg->throttled;
	struct mark mark;

	*end = q->group && (leg->held || !LT_THROTTLES_TASKS) ? leg->to : 0;
	if (!LT_THROTTLES_TASKS || !*end)
		return true;
	/* A task that is held is let go at the first unthrottle, and not held again. */
	for (u64 n = history_length(leg->cpu); n; n--) {
		if (!history_mark(leg->cpu, n, &mark))
			return false;
		if (mark.time <= leg->from)
			break;
		if (!depth && throttle_step(q, leg, &mark) > 0)
			*end = mark.time;
		depth += throttle_step(q, leg, &mark);
	}
	return true;
}

/* Returns false if the marks contradict the count of throttled groups. */
static bool read_leg(struct inquiry *q, const struct leg *leg)
{
	u64 at = leg->to, irq = max(leg->irq_to, leg->irq_from), ran = 0, throttling_end;
	int depth = q->group ? max_t(int, leg->throttled, 0) : 0;
	u64 n = history_length(leg->cpu), *part = q->verdict->part;
	struct mark mark;

	if (!throttling_ends(q, leg, &throttling_end))
		return true;
	for (; (at > leg->from || ran) && q->marks_left; q->marks_left--, n--) {
		int step;

		if (!history_mark(leg->cpu, n, &mark))
			break;
		if (mark.time < at && at > leg->from) {
			u64 since = max(mark.time, leg->from), span = at - since;
			u64 irq_since = since == leg->from ? leg->irq_from :
					clamp(mark.irq, leg->irq_from, irq);
			u64 in_irq = min(irq - irq_since, span);

			if (depth && at <= throttling_end) {
				part[PART_THROTTLED] += span;
			} else {
				part[PART_IRQ] += in_irq;
				ran += span - in_irq;
			}
			at = since;
			irq = irq_since;
		}

		/* Only the switch that began a stretch says whose it was. */
		if (mark.what % MARK_TYPES == MARK_SWITCH) {
			charge(q, mark.what / MARK_TYPES, ran);
			ran = 0;
		}
		step = throttle_step(q, leg, &mark);
		depth += step;
		if (depth < 0 ||
		    (step && q->report->open && q->report->now - mark.time < SETTLE_NS))
			return false;
		if (!n)
			break;
	}
	return true;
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
	struct inquiry q = { r, verdict, this_cpu_ptr(ledgers), .marks_left = NR_MARKS };
	u64 *part = verdict->part;
	pid_t culprit;
	bool sound;

	*verdict = (struct verdict){};
	sound = read_legs(&q, r->data);
	culprit = settle(q.ledger, &verdict->culprit_ns);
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
	u64 n = history_length(cpu), at = now, idle = 0, busy = 0, half = (now - start) / 2;
	struct mark mark;

	for (unsigned int read = 1; history_mark(cpu, n, &mark); read++, n--) {
		if (mark.what % MARK_TYPES == MARK_SWITCH) {
			u64 since = clamp(mark.time, start, at);

			if (mark.what == MARK_SWITCH)
				idle += at - since;
			else
				busy += at - since;
			at = since;
		}
		if (!n || idle > half || busy >= half)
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
