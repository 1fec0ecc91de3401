/* SPDX-License-Identifier: GPL-2.0 */
/* Walking stacks, as each architecture and kernel lets a module do it. */
#ifndef _LATENCY_TRACKER_WRAPPER_UNWIND_H
#define _LATENCY_TRACKER_WRAPPER_UNWIND_H

#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/stacktrace.h>

#include "wrapper/version.h"

static __always_inline bool lt_module_text(const struct module *module, unsigned long ip)
{
#if !LT_LINUX_FROM(6, 4)
	return within_module_core(ip, module);
#else
	return within_module_mem_type(ip, module, MOD_TEXT);
#endif
}

/* Whether a task whose pi_lock is held is off its CPU, and will stay so. */
static inline bool lt_task_asleep(struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);
	bool queued;

	if (state == TASK_RUNNING || state & (TASK_WAKING | TASK_DEAD | TASK_NEW))
		return false;
	/* The state, then on_rq, then on_cpu, in the order of try_to_wake_up(). */
	smp_rmb();
	queued = READ_ONCE(task->on_rq);
#if LT_LINUX_FROM(6, 12)
	/* A sleeper may be left on its queue, but is not run from there. */
	queued = queued && !READ_ONCE(task->se.sched_delayed);
#endif
	/* See above. */
	smp_rmb();
	/* Pairs with the release in finish_task(), after which its stack is at rest. */
	return !queued && !smp_load_acquire(&task->on_cpu);
}

/*
 * lt_unwind() passes an address within each frame's function to @take, innermost
 * first, until that returns false. It starts at @regs, if given, and returns
 * whether it reached the end. @task is current, or cannot start running.
 * Interrupts are off.
 *
 * lt_user_frame() is the frame pointer that a task had in user space, and
 * lt_user_address() makes a plain address of a return address found there.
 */
#ifdef CONFIG_X86_64

#include <asm/unwind.h>

/* What ORC's tables have led to needs no check that it is code, which takes a tenth of the time. */
static __always_inline unsigned long lt_return_address(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	if (likely(!unwind_error(state)))
		return state->ip;
#endif
	return unwind_get_return_address(state);
}

static __always_inline bool lt_unwind(struct task_struct *task, struct pt_regs *regs,
				      bool (*take)(void *cookie, unsigned long ip), void *cookie)
{
	struct unwind_state state;
	unsigned long ip;

	/* The unwinder starts one frame further out. */
	if (regs && !user_mode(regs) && !take(cookie, regs->ip))
		return false;
	for (unwind_start(&state, task, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, NULL);

		ip = entry && user_mode(entry) ? 0 : lt_return_address(&state);
		if (!ip)
			break;
		/* A call can be the last instruction of its function. */
		if (!take(cookie, entry ? ip : ip - 1))
			return false;
	}
	return !unwind_error(&state);
}

static inline unsigned long lt_user_frame(struct pt_regs *regs, bool *compat)
{
	*compat = !user_64bit_mode(regs);
	return *compat ? (u32)regs->bp : regs->bp;
}

static inline unsigned long lt_user_address(unsigned long ip)
{
	return ip;
}

#else /* arm64 */

#include <linux/sched/task_stack.h>
#include <asm/pointer_auth.h>

#if !LT_LINUX_FROM(6, 4)
#define ptrauth_strip_kernel_insn_pac	ptrauth_strip_insn_pac
#define ptrauth_strip_user_insn_pac	ptrauth_strip_insn_pac
#endif

/* Enough for the frames that are kept, with ours and an interrupt's above them. */
#define LT_UNWIND_DEPTH 64

static DEFINE_PER_CPU(unsigned long [LT_UNWIND_DEPTH], lt_unwind_frames);

/* Only the kernel can cross from an interrupt's stack, or see past a return probe. */
static __always_inline bool lt_unwind_current(struct pt_regs *regs,
					      bool (*take)(void *cookie, unsigned long ip),
					      void *cookie)
{
	unsigned long *ip = *this_cpu_ptr(&lt_unwind_frames);
	unsigned int nr = stack_trace_save(ip, LT_UNWIND_DEPTH, 0), i = 0;

	if (regs) {
		while (i < nr && ip[i] != instruction_pointer(regs))
			i++;
		if (i < nr && !take(cookie, ip[i++]))
			return false;
	}
	for (; i < nr; i++) {
		if (!take(cookie, ip[i] - 1))
			return false;
	}
	return nr < LT_UNWIND_DEPTH;
}

/*
 * stack_trace_save_tsk() would leave out the frames that say how a task waits, such
 * as mutex_lock(). So follow its frame records, each a frame pointer and a return
 * address, up its stack to the last one, which lies in its saved user registers.
 */
static __always_inline bool lt_unwind(struct task_struct *task, struct pt_regs *regs,
				      bool (*take)(void *cookie, unsigned long ip), void *cookie)
{
	unsigned long floor, fp, last;

	if (task == current)
		return lt_unwind_current(regs, take, cookie);
	floor = (unsigned long)task_stack_page(task);
	last = (unsigned long)&task_pt_regs(task)->stackframe;
	if (!take(cookie, thread_saved_pc(task)))
		return false;
	for (fp = thread_saved_fp(task); fp != last;) {
		const unsigned long *record = (const unsigned long *)fp;
		unsigned long ip;

		if (fp < floor || fp > last || !IS_ALIGNED(fp, sizeof(long)))
			return false;
		floor = fp + 2 * sizeof(long);
		fp = READ_ONCE_NOCHECK(record[0]);
		ip = READ_ONCE_NOCHECK(record[1]);
		/* Since 6.13 an exception leaves an empty record, within its registers. */
		if (!fp && !ip && floor <= last) {
			regs = container_of((void *)record, struct pt_regs, stackframe);
			fp = regs->regs[29];
			ip = instruction_pointer(regs) + 1;
		}
		if (!take(cookie, ptrauth_strip_kernel_insn_pac(ip) - 1))
			return false;
	}
	return true;
}

/* 32-bit Arm code has no one layout of frames, so it is not walked. */
static inline unsigned long lt_user_frame(struct pt_regs *regs, bool *compat)
{
	*compat = compat_user_mode(regs);
	return *compat ? 0 : regs->regs[29];
}

static inline unsigned long lt_user_address(unsigned long ip)
{
	return ptrauth_strip_user_insn_pac(ip);
}

#endif

#endif /* _LATENCY_TRACKER_WRAPPER_UNWIND_H */
