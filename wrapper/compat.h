/* SPDX-License-Identifier: GPL-2.0 */
/* Small differences between kernels, so that the rest reads as code for one. */
#ifndef _LATENCY_TRACKER_WRAPPER_COMPAT_H
#define _LATENCY_TRACKER_WRAPPER_COMPAT_H

#include "wrapper/version.h"

#include <linux/cleanup.h>
#include <linux/hrtimer.h>
#include <linux/preempt.h>

/*
 * guard(latency_tracker_probe)() starts each probe whose call site may be
 * preemptible. Older kernels have turned preemption off already.
 */
#if !LT_LINUX_FROM(6, 13)
DEFINE_LOCK_GUARD_0(latency_tracker_probe, (void)0, (void)0)
#else
DEFINE_LOCK_GUARD_0(latency_tracker_probe, preempt_disable_notrace(), preempt_enable_notrace())
#endif

#if !LT_LINUX_FROM(6, 13)
static inline void lt_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup lt_hrtimer_setup
#endif

#if LT_LINUX_FROM(6, 4)
#include <linux/hex.h>
#endif

#endif /* _LATENCY_TRACKER_WRAPPER_COMPAT_H */
