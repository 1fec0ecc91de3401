/* SPDX-License-Identifier: GPL-2.0 */
/* A place on the current stack from which to start unwinding, where the unwinder allows it. */
#ifndef _LATENCY_TRACKER_WRAPPER_ORIGIN_H
#define _LATENCY_TRACKER_WRAPPER_ORIGIN_H

#include <linux/ptrace.h>

#ifdef CONFIG_X86_64

struct lt_origin {
	struct pt_regs regs;
};

/* Note the caller of the function that this is inlined into. Good until that returns. */
static __always_inline void lt_origin_note(struct lt_origin *origin)
{
	unsigned long *frame = __builtin_frame_address(0);

	origin->regs.bp = READ_ONCE_NOCHECK(frame[0]);
	origin->regs.ip = _RET_IP_;
	origin->regs.sp = (unsigned long)(frame + 2);
	origin->regs.cs = __KERNEL_CS;
}

static inline void lt_origin_forget(struct lt_origin *origin)
{
	origin->regs.sp = 0;
}

static inline struct pt_regs *lt_origin_regs(struct lt_origin *origin)
{
	return origin->regs.sp ? &origin->regs : NULL;
}

#else

struct lt_origin {
};

static inline void lt_origin_note(struct lt_origin *origin)
{
}

static inline void lt_origin_forget(struct lt_origin *origin)
{
}

static inline struct pt_regs *lt_origin_regs(struct lt_origin *origin)
{
	return NULL;
}

#endif

#endif /* _LATENCY_TRACKER_WRAPPER_ORIGIN_H */
