// SPDX-License-Identifier: GPL-2.0
/*
 * User stacks, by frame pointers. During a switch the old task's memory is still
 * mapped, so the event waits for an interrupt that comes as soon as the new runs.
 */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "core/core.h"
#include "wrapper/unwind.h"

/* The most that a frame, and the mark of a cut after it, can take. */
#define FRAME_TEXT	32

struct deferred {
	struct irq_work work;
	bool busy;
	bool emit;
	bool rank;
	struct latency_tracker_report report;
	size_t field;
	unsigned int stacks_lost;
	struct lt_kept_record kept;
};

static struct deferred __percpu *deferred;

/* A frame record is the caller's frame pointer, then the return address. */
static bool read_frame(unsigned long *fp, unsigned long *ip, bool compat)
{
	const void __user *from = (const void __user *)*fp;
	unsigned long wide[2];
	u32 narrow[2];

	if (!IS_ALIGNED(*fp, compat ? sizeof(u32) : sizeof(long)))
		return false;
	if (compat ? copy_from_user_nofault(narrow, from, sizeof(narrow)) :
		     copy_from_user_nofault(wide, from, sizeof(wide)))
		return false;
	*fp = compat ? narrow[0] : wide[0];
	*ip = lt_user_address(compat ? narrow[1] : wide[1]);
	return *ip;
}

static struct latency_tracker_text walk(struct latency_tracker_report *r)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long floor = user_stack_pointer(regs), ip = instruction_pointer(regs);
	struct latency_tracker_text text = latency_tracker_printf(r, "0x%lx", ip);
	unsigned int frames = 1;
	unsigned long fp;
	bool compat;

	/* Without frame pointers the register holds anything: frames must lie up the stack. */
	fp = lt_user_frame(regs, &compat);
	while (fp >= floor && frames < LT_MAX_FRAMES && lt_text_room(r) >= FRAME_TEXT) {
		floor = fp + 1;
		if (!read_frame(&fp, &ip, compat))
			break;
		latency_tracker_printf(r, "<-0x%lx", ip);
		frames++;
	}
	if (frames == 1) {
		latency_tracker_puts(r, "<-");
		lt_stack_lost(r);
	} else if (fp) {
		latency_tracker_puts(r, "<-...");
	}
	return latency_tracker_extend(r, text);
}

static void finish(struct irq_work *work)
{
	struct deferred *d = container_of(work, struct deferred, work);
	struct latency_tracker_text *field = (void *)d->kept.record + d->field;
	unsigned long flags = lt_enter();
	struct lt_scratch *scratch = this_cpu_ptr(lt_scratch);
	struct latency_tracker_report *r = &scratch->report;

	*r = d->report;
	scratch->stacks_lost = d->stacks_lost;
	/* The whole event gets no more room than any other. */
	scratch->used = min_t(size_t, d->kept.used, LT_TEXT_SIZE - FRAME_TEXT);
	*field = current == r->task && current->mm ? walk(r) : lt_stack_lost(r);
	lt_report_deliver(r, d->kept.record, d->emit, d->rank);
	d->busy = false;
	lt_leave(flags);
}

/* Returns false if the record is to be delivered now, as it stands. */
bool lt_user_stack_defer(struct latency_tracker_report *r, bool emit, bool rank)
{
	struct lt_scratch *scratch = lt_scratch_of(r);
	struct deferred *d = this_cpu_ptr(deferred);

	if (r->task->flags & (PF_KTHREAD | PF_IO_WORKER) || !r->task->mm)
		return false;
	if (d->busy) {
		*r->user_stack = lt_stack_lost(r);
		return false;
	}
	d->busy = true;
	d->emit = emit;
	d->rank = rank;
	d->report = *r;
	d->field = (u8 *)r->user_stack - scratch->record;
	d->stacks_lost = scratch->stacks_lost;
	lt_record_keep(&d->kept, r->tracker->event, scratch->record);
	irq_work_queue(&d->work);
	return true;
}

void lt_user_stack_sync(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(deferred, cpu)->work);
}

int lt_user_stack_init(void)
{
	unsigned int cpu;

	deferred = alloc_percpu(struct deferred);
	if (!deferred)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(deferred, cpu)->work = IRQ_WORK_INIT_HARD(finish);
	return 0;
}

void lt_user_stack_exit(void)
{
	free_percpu(deferred);
}
