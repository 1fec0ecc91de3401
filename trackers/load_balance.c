// SPDX-License-Identifier: GPL-2.0
/* load_balance: each phase of the load balancer, from its function's entry to its return. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>

#include "core/event.h"
#include "latency_tracker.h"
#include "wrapper/balance.h"
#include "wrapper/offsets.h"

enum phase { NOHZ, SOFTIRQ, DOMAINS, NEWIDLE, ATTEMPT, BALANCE_FAIR, PICK_NEXT, NR_PHASES };
enum idle { UNKNOWN, NONE, BUSY, IDLE, NEWLY_IDLE };

#define ALL_PHASES	GENMASK(NR_PHASES - 1, 0)
#define SWITCH_PHASES	(BIT(NEWIDLE) | BIT(BALANCE_FAIR) | BIT(PICK_NEXT))

static const char *const phases[NR_PHASES + 1] = {
	[NOHZ] = "nohz",
	[SOFTIRQ] = "softirq",
	[DOMAINS] = "domains",
	[NEWIDLE] = "newidle",
	[ATTEMPT] = "attempt",
	[BALANCE_FAIR] = "balance_fair",
	[PICK_NEXT] = "pick_next",
};

static const char *const idle_names[] = {
	[UNKNOWN] = "unknown",
	[NONE] = "none",
	[BUSY] = "busy",
	[IDLE] = "idle",
	[NEWLY_IDLE] = "newly_idle",
};

/* One call of a phase. What is not known is NULL or -1. */
struct call {
	u64 start;
	struct pt_regs *regs;		/* at the return */
	struct rq *rq;
	struct sched_domain *sd;
	int cpu;
	enum idle idle;
	unsigned int moved_before;
};

struct hook {
	struct kretprobe probe;
	const char *const *functions;
	enum phase phase;
	bool clone;			/* its arguments and result cannot be trusted */
	unsigned long missed;		/* of the probe's misses, those that are counted */
};

static struct hook hooks[NR_PHASES] = {
	[NOHZ] = { .phase = NOHZ, .functions = LT_NOHZ_FUNCTIONS },
	[SOFTIRQ] = { .phase = SOFTIRQ, .functions = LT_SOFTIRQ_FUNCTIONS },
	[DOMAINS] = { .phase = DOMAINS, .functions = LT_DOMAINS_FUNCTIONS },
	[NEWIDLE] = { .phase = NEWIDLE, .functions = LT_NEWIDLE_FUNCTIONS },
	[ATTEMPT] = { .phase = ATTEMPT, .functions = LT_ATTEMPT_FUNCTIONS },
	[BALANCE_FAIR] = { .phase = BALANCE_FAIR, .functions = LT_BALANCE_FUNCTIONS },
	[PICK_NEXT] = { .phase = PICK_NEXT, .functions = LT_PICK_FUNCTIONS },
};

static struct latency_tracker tracker;
static unsigned long hooked, unhookable;	/* masks of phases */

/*
 * Tasks that each CPU's attempts have moved: periodic ones, and those on the way to
 * idle. On PREEMPT_RT the second kind can happen while the first is preempted.
 */
static DEFINE_PER_CPU(unsigned int, moved[2]);

static bool on_switch_path(const struct call *call)
{
	return call->idle == NEWLY_IDLE || call->idle == NONE;
}

static struct hook *hook_of(struct kretprobe_instance *instance)
{
	struct kretprobe *probe = get_kretprobe(instance);

	return probe ? container_of(probe, struct hook, probe) : NULL;
}

static enum idle idle_argument(struct pt_regs *regs, unsigned int n)
{
	enum cpu_idle_type type = regs_get_kernel_argument(regs, n);

	return type == CPU_NEWLY_IDLE ? NEWLY_IDLE : type == CPU_IDLE ? IDLE : BUSY;
}

static void read_arguments(const struct hook *hook, struct pt_regs *regs, struct call *call)
{
	bool clone = READ_ONCE(hook->clone);
	s64 idle;

	switch (hook->phase) {
	case NOHZ:
		call->idle = IDLE;
		break;
	case SOFTIRQ:
		idle = lt_member_value(latency_tracker_cpu_rq(call->cpu), LT_RQ_IDLE_BALANCE);
		call->idle = idle < 0 ? UNKNOWN : idle ? IDLE : BUSY;
		break;
	case DOMAINS:
		call->cpu = -1;
		if (clone)
			break;
		call->rq = (struct rq *)regs_get_kernel_argument(regs, 0);
		call->idle = idle_argument(regs, 1);
		break;
	case ATTEMPT:
		call->cpu = clone ? -1 : regs_get_kernel_argument(regs, 0);
		if (clone)
			break;
		call->rq = (struct rq *)regs_get_kernel_argument(regs, 1);
		call->sd = (struct sched_domain *)regs_get_kernel_argument(regs, 2);
		call->idle = idle_argument(regs, 3);
		break;
	case NEWIDLE:
		call->idle = NEWLY_IDLE;
		break;
	default:
		/* Core scheduling picks for a CPU's siblings too. */
		call->rq = (struct rq *)regs_get_kernel_argument(regs, 0);
		call->idle = NONE;
	}
}

static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct call *call = (struct call *)instance->data;
	struct hook *hook = hook_of(instance);

	if (unlikely(!hook))
		return 1;
	*call = (struct call){ .cpu = smp_processor_id() };
	read_arguments(hook, regs, call);
	call->moved_before = this_cpu_read(moved[on_switch_path(call)]);
	call->start = latency_tracker_now();
	return 0;
}

/* The kernel tells no one of a miss, so each return looks for new ones. */
static __always_inline void count_missed(struct hook *hook)
{
	unsigned long missed = (unsigned int)READ_ONCE(hook->probe.nmissed) +
			       READ_ONCE(hook->probe.kp.nmissed);
	unsigned long counted = READ_ONCE(hook->missed);

	if (likely(missed <= counted) || cmpxchg(&hook->missed, counted, missed) != counted)
		return;
	for (; counted < missed; counted++)
		latency_tracker_count(&tracker, LT_DROPPED_MISSED);
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct call *call = (struct call *)instance->data;
	u64 now = latency_tracker_now();
	struct hook *hook = hook_of(instance);

	if (unlikely(!hook))
		return 0;
	if (call->sd)
		this_cpu_add(moved[on_switch_path(call)], (int)regs_return_value(regs));
	call->regs = regs;
	latency_tracker_interval(&tracker, hook->phase, NULL, call, call->start, now);
	count_missed(hook);
	return 0;
}

static int attach(enum phase phase)
{
	struct hook *hook = &hooks[phase];
	int err;

	/* A CPU can be in one phase twice: in its idle loop, and in a softirq on top. */
	hook->probe = (struct kretprobe){
		.entry_handler = on_entry, .handler = on_return,
		.data_size = sizeof(struct call), .maxactive = 2 * num_possible_cpus(),
	};
	hook->missed = 0;
	hook->clone = true;
	err = latency_tracker_register_kretprobe(&hook->probe, hook->functions);
	if (err)
		return err;
	WRITE_ONCE(hook->clone, !!strchr(hook->probe.kp.symbol_name, '.'));
	WRITE_ONCE(hooked, hooked | BIT(phase));
	return 0;
}

static void detach(unsigned long mask)
{
	struct kretprobe *probes[NR_PHASES];
	unsigned int phase, count = 0;

	mask &= hooked;
	WRITE_ONCE(hooked, hooked & ~mask);
	for_each_set_bit(phase, &mask, NR_PHASES)
		probes[count++] = &hooks[phase].probe;
	unregister_kretprobes(probes, count);
	for_each_set_bit(phase, &mask, NR_PHASES)
		count_missed(&hooks[phase]);
}

static void log_unhookable(unsigned long mask, bool fatal)
{
	char list[256];
	unsigned int phase, len = 0;

	for_each_set_bit(phase, &mask, NR_PHASES)
		len += scnprintf(list + len, sizeof(list) - len, "%s%s (%s)", len ? ", " : "",
				 phases[phase], hooks[phase].functions[0]);
	pr_warn("cannot hook %s: inlined, renamed or not built in this kernel; %s\n", list,
		fatal ? "\"phases\" must name one that can be hooked" : "the other phases work");
}

/* Hook the chosen phases and no others, or change nothing if none of them can be. */
static int start(void)
{
	unsigned long chosen = ~tracker.kinds_off & ALL_PHASES, before = hooked;
	/* Only an attempt tells how many tasks the phases around it have moved. */
	unsigned long needed = chosen | BIT(ATTEMPT), absent = needed & ~hooked;
	unsigned int phase;

	for_each_set_bit(phase, &absent, NR_PHASES) {
		if (attach(phase) == -ENOMEM) {
			detach(~before);
			return -ENOMEM;
		}
	}
	if (chosen & ~hooked)
		log_unhookable(chosen & ~hooked, !(chosen & hooked));
	if (!(chosen & hooked)) {
		detach(~before);
		return -ENODEV;
	}
	detach(~needed);
	unhookable = chosen & ~hooked;
	return 0;
}

static void stop(void)
{
	detach(ALL_PHASES);
}

static int apply_phases(const struct latency_tracker_knob *knob)
{
	return latency_tracker_on(&tracker) ? start() : 0;
}

static void show_stats(struct seq_file *m)
{
	latency_tracker_show_unhooked(m, &tracker, unhookable);
}

static void prepare(struct latency_tracker_report *r)
{
	r->regs = ((struct call *)r->data)->regs;
}

/* The balancer does not count a CPU as busy that has only SCHED_IDLE tasks. */
static bool counts_as_busy(struct rq *rq, enum idle idle)
{
	s64 running = lt_member_value(rq, LT_RQ_NR_RUNNING);

	if (idle == IDLE || idle == NEWLY_IDLE)
		return false;
	return running ? running != lt_member_value(rq, LT_RQ_NR_SCHED_IDLE) : idle == BUSY;
}

/* Domains are freed through RCU, and interrupts are off. */
static struct latency_tracker_text intervals(struct latency_tracker_report *r, struct rq *rq,
					     bool busy)
{
	struct latency_tracker_text text = latency_tracker_puts(r, "");
	struct sched_domain *lowest = lt_member_pointer(rq, LT_RQ_SD);

	if (!lt_member(rq, LT_RQ_SD))
		return latency_tracker_text("-1");
	for (struct sched_domain *sd = lowest; sd; sd = rcu_dereference_sched(sd->parent))
		latency_tracker_printf(r, "%s%d:%ums", sd == lowest ? "" : ",", sd->level,
				       lt_balance_interval(sd, busy));
	return latency_tracker_extend(r, text);
}

static int tasks_moved(const struct call *call)
{
	if (!(READ_ONCE(hooked) & BIT(ATTEMPT)) || READ_ONCE(hooks[ATTEMPT].clone))
		return -1;
	return this_cpu_read(moved[on_switch_path(call)]) - call->moved_before;
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_load_balance_latency *event = record;
	const struct call *call = r->data;
	struct rq *rq = call->rq ?: call->cpu < 0 ? NULL : latency_tracker_cpu_rq(call->cpu);
	void *root = lt_member_pointer(rq, LT_RQ_RD);

	event->phase = latency_tracker_text(phases[r->kind]);
	event->lb_cpu = lt_member(rq, LT_RQ_CPU) ? lt_member_value(rq, LT_RQ_CPU) : call->cpu;
	event->idle = latency_tracker_text(idle_names[call->idle]);
	event->level = call->sd ? call->sd->level : -1;
	event->moved = tasks_moved(call);
	event->overloaded = lt_member_value(root, LT_ROOT_DOMAIN_OVERLOADED);
	event->overutilized = lt_member_value(root, LT_ROOT_DOMAIN_OVERUTILIZED);
	event->misfit_load = lt_member_value(rq, LT_RQ_MISFIT_TASK_LOAD);
	event->intervals = intervals(r, rq, counts_as_busy(rq, call->idle));
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("load_balance"),
	.threshold = 500 * NSEC_PER_USEC,
	.kinds = phases,
	.kinds_off = SWITCH_PHASES,
	.event = &latency_tracker_load_balance_latency,
	.start = start,
	.stop = stop,
	.show_stats = show_stats,
	.prepare = prepare,
	.describe = describe,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, phases, set, "phases to time", .value = &tracker.kinds_off,
		     .apply = apply_phases);

MODULE_DESCRIPTION("Reports slow phases of the scheduler's load balancer");
MODULE_LICENSE("GPL");
