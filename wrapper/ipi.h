/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where each kernel shows an IPI being sent and handled. The one file that
 * includes this defines the lt_ipi_*() functions that are declared here. It
 * attaches LT_IPI_PROBES and then calls lt_ipi_start(), so that no send is seen
 * whose handler is not.
 */
#ifndef _LATENCY_TRACKER_WRAPPER_IPI_H
#define _LATENCY_TRACKER_WRAPPER_IPI_H

#include <linux/kprobes.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <trace/events/ipi.h>

#include "core/probe.h"
#include "wrapper/compat.h"

enum lt_vector {
	LT_VECTOR_RESCHEDULE,
	LT_VECTOR_CALL_SINGLE,
	LT_VECTOR_CALL_MANY,
	LT_VECTOR_IRQ_WORK,
	LT_NR_VECTORS,
};

/* Whether function calls are seen one by one, instead of the interrupts that they share. */
#define LT_IPI_SEES_CALLS LT_LINUX_FROM(6, 5)

/* All run with preemption off. @callback is NULL if it is not known. */
static void lt_ipi_sent(unsigned int cpu, enum lt_vector vector, unsigned long callsite,
			void *callback);
static void lt_ipi_arrived(enum lt_vector vector);
static void lt_ipi_work_done(void);
static void __maybe_unused lt_ipi_call_queued(unsigned int cpu, const void *call,
					      unsigned long callsite, void *callback);
static void __maybe_unused lt_ipi_call_started(const void *call);

/* PREEMPT_RT leaves most irq_work, such as waking a trace's reader, to a thread. */
static inline bool lt_in_irq_work_thread(void)
{
	return IS_ENABLED(CONFIG_PREEMPT_RT) && in_task() && current->flags & PF_KTHREAD &&
	       str_has_prefix(current->comm, "irq_work/");
}

#ifdef CONFIG_X86_64

#include <asm/trace/irq_vectors.h>

static void lt_on_reschedule(void *data, int number)
{
	lt_ipi_arrived(LT_VECTOR_RESCHEDULE);
}

static void lt_on_call_single(void *data, int number)
{
	lt_ipi_arrived(LT_VECTOR_CALL_SINGLE);
}

static void lt_on_work(void *data, int number)
{
	lt_ipi_arrived(LT_VECTOR_IRQ_WORK);
}

static void lt_on_work_exit(void *data, int number)
{
	lt_ipi_work_done();
}

#define LT_IPI_HANDLER_PROBES							\
	PARAMS(LATENCY_TRACKER_PROBE(irq_work_exit, lt_on_work_exit),		\
	       LATENCY_TRACKER_PROBE(irq_work_entry, lt_on_work),		\
	       LATENCY_TRACKER_PROBE(reschedule_entry, lt_on_reschedule),	\
	       LATENCY_TRACKER_PROBE(call_function_single_entry, lt_on_call_single))

#else /* arm64 */

/* A reason is a label of /proc/interrupts. Returns LT_NR_VECTORS for any other. */
static enum lt_vector lt_vector_of(const char *reason)
{
	switch (*reason) {
	case 'R':	/* Rescheduling interrupts */
		return LT_VECTOR_RESCHEDULE;
	case 'F':	/* Function call interrupts */
		return LT_VECTOR_CALL_SINGLE;
	case 'I':	/* IRQ work interrupts */
		return LT_VECTOR_IRQ_WORK;
	default:
		return LT_NR_VECTORS;
	}
}

static void lt_on_entry(void *data, const char *reason)
{
	if (lt_vector_of(reason) != LT_NR_VECTORS)
		lt_ipi_arrived(lt_vector_of(reason));
}

static void lt_on_exit(void *data, const char *reason)
{
	if (lt_vector_of(reason) == LT_VECTOR_IRQ_WORK)
		lt_ipi_work_done();
}

#define LT_IPI_HANDLER_PROBES							\
	PARAMS(LATENCY_TRACKER_PROBE(ipi_exit, lt_on_exit),			\
	       LATENCY_TRACKER_PROBE(ipi_entry, lt_on_entry))

#endif

#if LT_IPI_SEES_CALLS

#include <trace/events/csd.h>

/*
 * An irq_work for another CPU is queued like a call, but nothing shows it
 * starting. It is timed by the interrupt that is sent for it next, if any.
 */
struct lt_remote_work {
	smp_call_func_t func;
	unsigned long callsite;
};

static DEFINE_PER_CPU(struct lt_remote_work[4], lt_remote_work);

/* sched_ttwu_pending(), which is not exported. It starts once for a list of wakeups. */
static smp_call_func_t lt_wake_list __read_mostly;

static void lt_on_queue(void *data, const unsigned int cpu, unsigned long callsite,
			smp_call_func_t func, call_single_data_t *csd)
{
	unsigned int type = READ_ONCE(csd->node.u_flags) & CSD_FLAG_TYPE_MASK;
	struct lt_remote_work *work;

	guard(latency_tracker_probe)();
	work = this_cpu_ptr(&lt_remote_work[interrupt_context_level()]);
	if (unlikely(type == CSD_TYPE_IRQ_WORK)) {
		*work = (struct lt_remote_work){ func, callsite };
		return;
	}
	work->func = NULL;
	if (type == CSD_TYPE_TTWU && unlikely(!READ_ONCE(lt_wake_list)))
		WRITE_ONCE(lt_wake_list, func);
	lt_ipi_call_queued(cpu, csd, callsite, func);
}

/* A call to this CPU has no @csd. Only that of a wakeup is sure to exist still. */
static void lt_on_call(void *data, smp_call_func_t func, call_single_data_t *csd)
{
	if (!csd)
		return;
	if (func != READ_ONCE(lt_wake_list)) {
		lt_ipi_call_started(csd);
		return;
	}
	for (struct llist_node *node = &csd->node.llist; node; node = node->next)
		lt_ipi_call_started(container_of(node, call_single_data_t, node.llist));
}

/* A CPU interrupts itself only for irq_work, and names no callback only to reschedule. */
static void lt_on_send(void *data, const unsigned int cpu, unsigned long callsite, void *callback)
{
	struct lt_remote_work *work;

	guard(latency_tracker_probe)();
	work = this_cpu_ptr(&lt_remote_work[interrupt_context_level()]);
	if (!callback) {
		lt_ipi_sent(cpu, LT_VECTOR_RESCHEDULE, callsite, NULL);
	} else if (cpu == smp_processor_id()) {
		lt_ipi_sent(cpu, LT_VECTOR_IRQ_WORK, callsite, callback);
	} else if (unlikely(work->func)) {
		lt_ipi_sent(cpu, LT_VECTOR_CALL_SINGLE, work->callsite, work->func);
		work->func = NULL;
	}
}

#define LT_IPI_PROBES								\
	PARAMS(LT_IPI_HANDLER_PROBES,						\
	       LATENCY_TRACKER_PROBE(csd_function_entry, lt_on_call),		\
	       LATENCY_TRACKER_PROBE(csd_queue_cpu, lt_on_queue),		\
	       LATENCY_TRACKER_PROBE(ipi_send_cpu, lt_on_send))

#elif defined(CONFIG_ARM64)

static void lt_on_raise(void *data, const struct cpumask *mask, const char *reason)
{
	unsigned int cpu;

	if (lt_vector_of(reason) == LT_NR_VECTORS)
		return;
	for_each_cpu(cpu, mask)
		lt_ipi_sent(cpu, lt_vector_of(reason), 0, NULL);
}

#define LT_IPI_PROBES PARAMS(LT_IPI_HANDLER_PROBES, LATENCY_TRACKER_PROBE(ipi_raise, lt_on_raise))

#endif

#if LT_IPI_SEES_CALLS || defined(CONFIG_ARM64)

static inline int lt_ipi_start(void)
{
	return 0;
}

static inline void lt_ipi_stop(void)
{
}

#else /* x86-64 without tracepoints for a send */

static void lt_on_call_many(void *data, int number)
{
	lt_ipi_arrived(LT_VECTOR_CALL_MANY);
}

#define LT_IPI_PROBES \
	PARAMS(LT_IPI_HANDLER_PROBES, LATENCY_TRACKER_PROBE(call_function_entry, lt_on_call_many))

static struct kprobe lt_senders[LT_NR_VECTORS];

static int lt_on_sender(struct kprobe *probe, struct pt_regs *regs)
{
	unsigned long callsite = *(unsigned long *)kernel_stack_pointer(regs);
	unsigned long target = regs_get_kernel_argument(regs, 0);
	enum lt_vector vector = probe - lt_senders;
	unsigned int cpu;

	if (vector == LT_VECTOR_CALL_MANY) {
		for_each_cpu(cpu, (const struct cpumask *)target)
			lt_ipi_sent(cpu, vector, callsite, NULL);
	} else {
		cpu = vector == LT_VECTOR_IRQ_WORK ? smp_processor_id() : target;
		lt_ipi_sent(cpu, vector, callsite, NULL);
	}
	return 0;
}

static inline void lt_unregister_senders(unsigned int count)
{
	while (count--)
		unregister_kprobe(&lt_senders[count]);
}

static inline int lt_ipi_start(void)
{
	static const char *const names[LT_NR_VECTORS][2] = {
		[LT_VECTOR_RESCHEDULE] = { "native_smp_send_reschedule" },
		[LT_VECTOR_CALL_SINGLE] = { "native_send_call_func_single_ipi" },
		[LT_VECTOR_CALL_MANY] = { "native_send_call_func_ipi" },
		[LT_VECTOR_IRQ_WORK] = { "arch_irq_work_raise" },
	};

	for (unsigned int i = 0; i < LT_NR_VECTORS; i++) {
		int err;

		lt_senders[i].pre_handler = lt_on_sender;
		err = latency_tracker_register_kprobe(&lt_senders[i], names[i]);
		if (err) {
			pr_err("cannot put a kprobe on %s: error %d\n", names[i][0], err);
			lt_unregister_senders(i);
			return err;
		}
	}
	return 0;
}

static inline void lt_ipi_stop(void)
{
	lt_unregister_senders(LT_NR_VECTORS);
}

#endif

#endif /* _LATENCY_TRACKER_WRAPPER_IPI_H */
