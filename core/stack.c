// SPDX-License-Identifier: GPL-2.0
/* Kernel stacks: taking them safely, and writing them as text. */
#include "core/core.h"
#include "wrapper/unwind.h"

/* Room for two stacks in an event, each of 24 frames with names of 50 bytes. */
#define MAX_STACK_TEXT	1280
#define ARROW		"<-"
#define CUT		ARROW "..."

struct walk {
	struct latency_tracker_stack *stack;
	struct module *tracker;		/* whose leading frames are probes, if any */
	bool leading;
	char *caller;			/* stop at the caller, and name it here */
	char *brief;			/* or keep the frames up to it, with this room for names */
	size_t len;
	unsigned long interrupted;	/* end before the frame that was stopped here */
	bool ended;
};

static __always_inline bool take_frame(void *cookie, unsigned long ip)
{
	struct walk *walk = cookie;
	enum lt_role role;

	if (walk->leading) {
		if (lt_module_text(THIS_MODULE, ip) ||
		    (walk->tracker && lt_module_text(walk->tracker, ip)))
			return true;
		walk->leading = false;
	}
	/* Not every unwinder knows that this is no return address. */
	if (walk->interrupted - ip <= 1) {
		walk->ended = true;
		return false;
	}
	if (walk->caller) {
		walk->len = lt_name(ip, walk->caller, &role);
		return role == LT_ROLE_WAITING || role == LT_ROLE_FILLER;
	}
	if (walk->stack->nr == LT_MAX_FRAMES)
		return false;
	walk->stack->ip[walk->stack->nr++] = ip;
	if (!walk->brief)
		return true;
	lt_name(ip, walk->brief, &role);
	return role == LT_ROLE_WAITING || role == LT_ROLE_FILLER;
}

/* @task is current, or cannot start running. */
static __always_inline void unwind(struct latency_tracker *t, struct task_struct *task,
				   struct pt_regs *regs, struct walk *walk)
{
	bool whole;

	walk->leading = task == current && !regs;
	/* The unwinder is slowest in modules, so spare it the frames of the core. */
	if (walk->leading)
		regs = lt_origin_regs(&this_cpu_ptr(lt_scratch)->origin);
	walk->tracker = t->probes ? t->owner : NULL;
	walk->stack->nr = 0;
	whole = lt_unwind(task, regs, take_frame, walk);
	walk->stack->cut = !whole && !walk->ended;
}

static __always_inline void capture(struct latency_tracker *t, struct task_struct *task,
				    struct pt_regs *regs, struct latency_tracker_stack *stack)
{
	struct walk walk = { .stack = stack };

	unwind(t, task, regs, &walk);
}

/* A sleeper cannot be woken, and so cannot run or exit, while we hold its pi_lock. */
static bool capture_sleeper(struct latency_tracker *t, struct task_struct *task,
			    struct latency_tracker_stack *stack)
{
	bool asleep;

	raw_spin_lock(&task->pi_lock);
	asleep = lt_task_asleep(task);
	if (asleep)
		capture(t, task, NULL, stack);
	raw_spin_unlock(&task->pi_lock);
	return asleep;
}

struct latency_tracker_text lt_stack_lost(struct latency_tracker_report *r)
{
	lt_scratch_of(r)->stacks_lost++;
	return latency_tracker_puts(r, "<lost>");
}

static struct latency_tracker_text to_text(struct latency_tracker_report *r,
					   const struct latency_tracker_stack *stack)
{
	char *start = lt_text_end(r), *out = start;
	char *limit = start + min_t(size_t, lt_text_room(r), MAX_STACK_TEXT) - 2 * strlen(CUT);
	bool cut = stack->cut;
	enum lt_role role;

	for (unsigned int i = 0; i < stack->nr; i++) {
		size_t len = lt_name(stack->ip[i], out, &role);

		if (role == LT_ROLE_FILLER)
			continue;
		if (out + len > limit) {
			cut = true;
			break;
		}
		out += len;
		*out++ = ARROW[0];
		*out++ = ARROW[1];
	}
	if (out == start)
		return lt_stack_lost(r);
	out -= strlen(ARROW);
	if (cut)
		out = memcpy(out, CUT, strlen(CUT)) + strlen(CUT);
	return lt_text_take(r, out - start);
}

static struct latency_tracker_text no_stack(struct latency_tracker_report *r)
{
	return lt_text_take(r, 0);
}

static struct task_struct *waiter(struct latency_tracker_report *r)
{
	return r->task && !r->regs ? r->task : current;
}

/* The waiter's stack, taken once. An open wait has one only while its task sleeps. */
static __always_inline const struct latency_tracker_stack *
own_stack(struct latency_tracker_report *r)
{
	struct lt_scratch *scratch = lt_scratch_of(r);

	if (r->stack || scratch->unwound)
		return r->stack;
	scratch->unwound = true;
	if (!r->open)
		capture(r->tracker, waiter(r), r->regs, &scratch->own);
	else if (!r->task || !capture_sleeper(r->tracker, r->task, &scratch->own))
		return NULL;
	r->stack = &scratch->own;
	return r->stack;
}

struct latency_tracker_text lt_stack_text(struct latency_tracker_report *r)
{
	if (!READ_ONCE(r->tracker->stacks) || !own_stack(r))
		return no_stack(r);
	return to_text(r, r->stack);
}

/**
 * latency_tracker_caller() - the waiter's first frame outside the scheduler and locks
 * @r: the report
 *
 * Unless the whole stack has been taken already, this unwinds no further than that.
 *
 * Return: the function's name, or nothing.
 */
struct latency_tracker_text latency_tracker_caller(struct latency_tracker_report *r)
{
	struct walk walk = { .stack = &lt_scratch_of(r)->other, .caller = lt_text_end(r) };
	const struct latency_tracker_stack *stack = r->open ? own_stack(r) : r->stack;

	if (stack) {
		for (unsigned int i = 0; i < stack->nr && take_frame(&walk, stack->ip[i]); i++)
			;
	} else if (!lt_scratch_of(r)->unwound) {
		unwind(r->tracker, waiter(r), r->regs, &walk);
	}
	return lt_text_take(r, walk.len);
}
EXPORT_SYMBOL_GPL(latency_tracker_caller);

/**
 * latency_tracker_task_stack() - the stack of a task other than the waiter
 * @r: the report that it is for
 * @task: current, or a task that is queued on a runqueue whose lock is held
 * Return: the stack as text.
 */
struct latency_tracker_text latency_tracker_task_stack(struct latency_tracker_report *r,
						       struct task_struct *task)
{
	if (!READ_ONCE(r->tracker->stacks))
		return no_stack(r);
	capture(r->tracker, task, NULL, &lt_scratch_of(r)->other);
	return to_text(r, &lt_scratch_of(r)->other);
}
EXPORT_SYMBOL_GPL(latency_tracker_task_stack);

/**
 * latency_tracker_sleeper_stack() - the stack of any task, if it is asleep
 * @r: the report that it is for, of an open wait: this takes the task's pi_lock
 * @task: the task
 * Return: the stack as text, or nothing.
 */
struct latency_tracker_text latency_tracker_sleeper_stack(struct latency_tracker_report *r,
							  struct task_struct *task)
{
	struct latency_tracker_stack *stack = &lt_scratch_of(r)->other;

	if (!READ_ONCE(r->tracker->stacks) || !capture_sleeper(r->tracker, task, stack))
		return no_stack(r);
	return to_text(r, stack);
}
EXPORT_SYMBOL_GPL(latency_tracker_sleeper_stack);

static __always_inline u64 stash_walk(struct latency_tracker *t, struct task_struct *task,
				      struct pt_regs *regs, bool whole, unsigned long interrupted)
{
	struct walk walk = { .interrupted = interrupted };
	struct lt_scratch *scratch;
	unsigned long flags;
	u64 ticket;

	if (latency_tracker_reentered())
		return 0;
	flags = lt_enter();
	lt_origin_note(&this_cpu_ptr(lt_scratch)->origin);
	scratch = this_cpu_ptr(lt_scratch);
	walk.stack = &scratch->other;
	walk.brief = whole ? NULL : scratch->text;
	unwind(t, task, regs, &walk);
	ticket = latency_tracker_stash(walk.stack,
				       offsetof(typeof(*walk.stack), ip[walk.stack->nr]));
	lt_leave(flags);
	return ticket;
}

/**
 * latency_tracker_stash_stack() - take the current stack, for a later report
 * @t: the tracker
 *
 * In an interrupt it ends at the entry. What lies below is a bystander, and would
 * make each stack differ, so that a storm of them would overflow the stash.
 *
 * Return: a ticket for latency_tracker_stashed_stack(), or 0.
 */
u64 latency_tracker_stash_stack(struct latency_tracker *t)
{
	struct pt_regs *regs = latency_tracker_irq_regs();

	return stash_walk(t, current, NULL, true, regs ? instruction_pointer(regs) : 0);
}
EXPORT_SYMBOL_GPL(latency_tracker_stash_stack);

/**
 * latency_tracker_stash_task() - take a task's stack part way through a wait
 * @t: the tracker
 * @task: current, or the task that this CPU is switching to
 * @regs: an interrupt's registers to start from, or NULL
 * @whole: an event is due; if not, only as much is taken as the summary needs
 * Return: a ticket for latency_tracker_use_stashed(), or 0.
 */
u64 latency_tracker_stash_task(struct latency_tracker *t, struct task_struct *task,
			       struct pt_regs *regs, bool whole)
{
	if (!whole && READ_ONCE(t->group_by) != LT_BY_CALLER)
		return 0;
	return stash_walk(t, task, regs, whole, 0);
}
EXPORT_SYMBOL_GPL(latency_tracker_stash_task);

/**
 * latency_tracker_use_stashed() - give a report a stack that was taken earlier
 * @r: the report, in &latency_tracker.prepare
 * @ticket: if it yields nothing, the stack reads "<lost>"
 */
void latency_tracker_use_stashed(struct latency_tracker_report *r, u64 ticket)
{
	struct latency_tracker_stack *stack = &lt_scratch_of(r)->own;

	if (!latency_tracker_unstash(ticket, stack, sizeof(*stack)))
		stack->nr = 0;
	r->stack = stack;
}
EXPORT_SYMBOL_GPL(latency_tracker_use_stashed);

/**
 * latency_tracker_use_sleeper() - give a report the stack of a sleeping task, or none
 * @r: the report, in &latency_tracker.prepare
 * @task: NULL for no stack; otherwise no scheduler lock may be held
 */
void latency_tracker_use_sleeper(struct latency_tracker_report *r, struct task_struct *task)
{
	struct lt_scratch *scratch = lt_scratch_of(r);

	scratch->unwound = true;
	if (task && capture_sleeper(r->tracker, task, &scratch->own))
		r->stack = &scratch->own;
}
EXPORT_SYMBOL_GPL(latency_tracker_use_sleeper);

/**
 * latency_tracker_stashed_stack() - a stack that was taken earlier
 * @r: the report that it is for
 * @ticket: from latency_tracker_stash_stack(), or 0 for one that was not taken
 * Return: the stack as text, or "<lost>", which is counted.
 */
struct latency_tracker_text latency_tracker_stashed_stack(struct latency_tracker_report *r,
							  u64 ticket)
{
	struct latency_tracker_stack *stack = &lt_scratch_of(r)->other;

	if (!READ_ONCE(r->tracker->stacks))
		return no_stack(r);
	if (!latency_tracker_unstash(ticket, stack, sizeof(*stack)))
		return lt_stack_lost(r);
	return to_text(r, stack);
}
EXPORT_SYMBOL_GPL(latency_tracker_stashed_stack);
