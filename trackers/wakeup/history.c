// SPDX-License-Identifier: GPL-2.0
/* Keeping the history: interrupt time, throttling, migrations and tasks that have gone. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>

#include "core/slot.h"
#include "history.h"

#define NR_EPITAPHS	1024

/* Legs that this CPU has ended, by moving a waiting task. */
struct legs {
	unsigned int next;
	struct {
		u32 seq;
		struct leg leg;
	} slot[NR_LEGS];
};

/* A hog has often exited by the time its victim runs. */
static struct epitaph {
	u32 seq;
	u64 time;
	struct latency_tracker_who who;
} epitaphs[NR_EPITAPHS];

DEFINE_PER_CPU_ALIGNED(struct irq_clock, wakeup_irq_clock);
struct marks __percpu *wakeup_marks __read_mostly;
static struct legs __percpu *legs __read_mostly;

static u64 quota_known_since;
static unsigned long quota_missed;
static bool quota_hooked;

/* Claim the level first and give it up last, so that a nested interrupt keeps out. */
static __always_inline void irq_clock_start(enum irq_level level)
{
	if (this_cpu_read(wakeup_irq_clock.outermost))
		return;
	this_cpu_write(wakeup_irq_clock.outermost, level);
	this_cpu_add(wakeup_irq_clock.value, 1 - 2 * latency_tracker_now());
}

static __always_inline void irq_clock_stop(enum irq_level level)
{
	if (this_cpu_read(wakeup_irq_clock.outermost) != level)
		return;
	this_cpu_add(wakeup_irq_clock.value, 2 * latency_tracker_now() - 1);
	this_cpu_write(wakeup_irq_clock.outermost, IRQ_NONE_OPEN);
}

void on_irq_entry(void *data, int irq, struct irqaction *action)
{
	irq_clock_start(IRQ_HARD);
}

void on_irq_exit(void *data, int irq, struct irqaction *action, int ret)
{
	irq_clock_stop(IRQ_HARD);
}

void on_vector_entry(void *data, int vector)
{
	irq_clock_start(IRQ_HARD);
}

void on_vector_exit(void *data, int vector)
{
	irq_clock_stop(IRQ_HARD);
}

void on_softirq_entry(void *data, unsigned int vector)
{
	guard(latency_tracker_probe)();
	irq_clock_start(IRQ_SOFT);
}

void on_softirq_exit(void *data, unsigned int vector)
{
	guard(latency_tracker_probe)();
	irq_clock_stop(IRQ_SOFT);
}

void history_switch_softirq(struct task_struct *next)
{
	irq_clock_stop(IRQ_SOFT);
	if (lt_task_in_softirq(next))
		irq_clock_start(IRQ_SOFT);
}

static void mark_cpu(unsigned int cpu, unsigned long what)
{
	struct marks *marks = per_cpu_ptr(wakeup_marks, cpu);
	u64 now = latency_tracker_now();

	if (what % MARK_TYPES != MARK_SWITCH)
		WRITE_ONCE(marks->quota_changed, now);
	add_mark(marks, now, READ_ONCE(per_cpu(wakeup_irq_clock, cpu).value), what);
}

/* No tracepoint tells of cpu.max, and the kernel's totals do not say when it bit. */
static int mark_quota(struct pt_regs *regs, enum mark_type type)
{
	s64 cpu = lt_member_value((void *)regs_get_kernel_argument(regs, 1), LT_RQ_CPU);

	if (cpu >= 0 && cpu < nr_cpu_ids)
		mark_cpu(cpu, regs_get_kernel_argument(regs, 0) + type);
	else
		WRITE_ONCE(quota_known_since, latency_tracker_now());
	return 0;
}

static int on_throttle(struct kprobe *probe, struct pt_regs *regs)
{
	return mark_quota(regs, MARK_THROTTLE);
}

static int on_unthrottle(struct kprobe *probe, struct pt_regs *regs)
{
	return mark_quota(regs, MARK_UNTHROTTLE);
}

static struct kprobe throttle_probe = { .pre_handler = on_throttle };
static struct kprobe unthrottle_probe = { .pre_handler = on_unthrottle };

/* The time since which every throttle and unthrottle has left its mark. */
u64 history_quota_known_since(u64 now)
{
	unsigned long missed = READ_ONCE(throttle_probe.nmissed) +
			       READ_ONCE(unthrottle_probe.nmissed);

	if (missed != READ_ONCE(quota_missed)) {
		WRITE_ONCE(quota_known_since, now);
		WRITE_ONCE(quota_missed, missed);
	}
	return READ_ONCE(quota_hooked) ? READ_ONCE(quota_known_since) : U64_MAX;
}

static int hook_quota(void)
{
	static const char *const throttle[] = { LT_THROTTLE_FUNCTION, NULL };
	static const char *const unthrottle[] = { LT_UNTHROTTLE_FUNCTION, NULL };
	int err = latency_tracker_register_kprobe(&throttle_probe, throttle);

	if (err)
		return err;
	err = latency_tracker_register_kprobe(&unthrottle_probe, unthrottle);
	if (err)
		unregister_kprobe(&throttle_probe);
	quota_missed = 0;
	WRITE_ONCE(quota_hooked, !err);
	return err;
}

void leg_end(struct leg *leg, struct task_struct *task, u64 now)
{
	leg->to = now;
	leg->irq_to = irq_time_of(leg->cpu, now);
	leg->throttled = lt_task_throttle_count(task);
}

/* Returns a ticket, which is never 0. Interrupts are off. */
u64 leg_save(const struct leg *leg)
{
	struct legs *own = this_cpu_ptr(legs);
	unsigned int n = own->next++ % NR_LEGS;
	u32 *seq = &own->slot[n].seq;

	lt_slot_try_write(seq);
	lt_slot_copy(&own->slot[n].leg, leg, sizeof(*leg));
	return (u64)lt_slot_written(seq) << 32 | (smp_processor_id() * NR_LEGS + n + 1);
}

bool leg_load(u64 ticket, struct leg *leg)
{
	unsigned int n = lower_32_bits(ticket) - 1;
	struct legs *theirs = per_cpu_ptr(legs, n / NR_LEGS);
	u32 *seq = &theirs->slot[n % NR_LEGS].seq;

	if (lt_slot_read(seq) != upper_32_bits(ticket))
		return false;
	lt_slot_copy(leg, &theirs->slot[n % NR_LEGS].leg, sizeof(*leg));
	return lt_slot_unchanged(seq, upper_32_bits(ticket));
}

void history_exit(struct task_struct *task, u64 now)
{
	struct epitaph *epitaph = &epitaphs[task->pid % NR_EPITAPHS];

	if (!lt_slot_try_write(&epitaph->seq))
		return;
	epitaph->time = now;
	latency_tracker_identify(&epitaph->who, task);
	lt_slot_written(&epitaph->seq);
}

/* Name the task that has had a pid at some time after @since. Returns it, if alive. */
struct task_struct *history_identify(pid_t pid, u64 since, struct latency_tracker_who *who)
{
	struct epitaph *epitaph = &epitaphs[pid % NR_EPITAPHS];
	u32 seq = lt_slot_read(&epitaph->seq);
	struct task_struct *task = current;
	struct epitaph copy;

	if (task->pid != pid) {
		lt_slot_copy(&copy, epitaph, sizeof(copy));
		if (lt_slot_unchanged(&epitaph->seq, seq) && copy.who.pid == pid &&
		    copy.time > since) {
			*who = copy.who;
			return NULL;
		}
		task = latency_tracker_find_task(pid);
	}
	latency_tracker_identify(who, task);
	who->pid = pid;
	return task;
}

void history_reset_cpu(unsigned int cpu)
{
	struct irq_clock *clock = per_cpu_ptr(&wakeup_irq_clock, cpu);
	struct marks *marks = per_cpu_ptr(wakeup_marks, cpu);

	WRITE_ONCE(clock->value, 2 * irq_time(clock->value, latency_tracker_now()));
	clock->outermost = IRQ_NONE_OPEN;
	if (cpu_online(cpu)) {
		WRITE_ONCE(marks->count, 0);
		add_mark(marks, 0, 0, MARK_START);
	} else {
		mark_cpu(cpu, MARK_SWITCH);
	}
}

/* A CPU that is idle, or has a hog, may not switch for a long time yet. */
static void note_first_task(unsigned int cpu)
{
	struct mark *first = per_cpu_ptr(wakeup_marks, cpu)->mark;
	struct task_struct *task;

	guard(preempt)();
	task = lt_member_pointer(latency_tracker_cpu_rq(cpu), LT_RQ_CURR);
	/* If the CPU has switched already this is never read, as no wait has begun yet. */
	if (task)
		cmpxchg(&first->what, MARK_START, mark_of_task(task));
}

int history_start(void)
{
	int err = IS_ENABLED(CONFIG_CFS_BANDWIDTH) ? hook_quota() : 0;
	unsigned int cpu;

	if (err == -ENOMEM)
		return err;
	if (err)
		pr_notice("cannot probe %s (%pe): waits that a quota may explain will have cause=unknown\n",
			  LT_THROTTLE_FUNCTION, ERR_PTR(err));
	for_each_online_cpu(cpu)
		note_first_task(cpu);
	return 0;
}

void history_stop(void)
{
	if (!quota_hooked)
		return;
	WRITE_ONCE(quota_hooked, false);
	unregister_kprobe(&unthrottle_probe);
	unregister_kprobe(&throttle_probe);
}

size_t history_cpu_bytes(void)
{
	return sizeof(struct marks) + sizeof(struct legs);
}

int history_alloc(void)
{
	wakeup_marks = alloc_percpu(struct marks);
	legs = alloc_percpu(struct legs);
	return wakeup_marks && legs ? 0 : -ENOMEM;
}

void history_free(void)
{
	free_percpu(legs);
	free_percpu(wakeup_marks);
}
