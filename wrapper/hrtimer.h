/* SPDX-License-Identifier: GPL-2.0 */
/* Watching the kernel's own high-resolution timers expire. */
#ifndef _LATENCY_TRACKER_WRAPPER_HRTIMER_H
#define _LATENCY_TRACKER_WRAPPER_HRTIMER_H

#include <linux/hrtimer.h>
#include <trace/events/timer.h>

/* Newer kernels describe a timer's base in a header of its own. Sparse cannot ask. */
#ifdef __has_include
#if __has_include("linux/hrtimer_bases.h")
#include <linux/hrtimer_bases.h>
#endif
#endif

/* The type of the last argument of hrtimer_expire_entry: the time, or a pointer to it. */
#define LT_HRTIMER_PASSES_TIME							\
	__builtin_types_compatible_p(typeof(check_trace_callback_type_hrtimer_expire_entry), \
				     void (void (*)(void *, struct hrtimer *, ktime_t)))
#define LT_HRTIMER_NOW \
	typeof(__builtin_choose_expr(LT_HRTIMER_PASSES_TIME, (ktime_t)0, (ktime_t *)NULL))

static inline unsigned long lt_hrtimer_function(struct hrtimer *timer)
{
	return (__force unsigned long)timer->function;
}

#endif /* _LATENCY_TRACKER_WRAPPER_HRTIMER_H */
