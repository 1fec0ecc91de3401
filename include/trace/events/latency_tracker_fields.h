/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every event and its fields, in the order in which they print. The records that
 * trackers fill, the tracepoints, and the lines of "worst" and "pending" are all
 * made from these lists. Each event also ends in "skipped".
 *
 * A field is TEXT, U64, S64, INT or HEX. A HEAD field is filled in by the core,
 * the others by the tracker.
 */
#ifndef _LATENCY_TRACKER_FIELDS_H
#define _LATENCY_TRACKER_FIELDS_H

#define LT_LIST(items...) items

#define LT_TASK(as)								\
	LT_LIST(as##_HEAD(TEXT, comm)						\
		as##_HEAD(INT, pid)						\
		as##_HEAD(INT, tgid)						\
		as##_HEAD(U64, cgroup))

#define LT_WAIT(as)								\
	LT_LIST(as##_HEAD(U64, delay_ns)					\
		as##_HEAD(INT, cpu))

#define LT_TASK_WAIT(as...) LT_LIST(LT_TASK(as) LT_WAIT(as))

#include <trace/events/latency_tracker/offcpu.h>
#include <trace/events/latency_tracker/wakeup.h>
#include <trace/events/latency_tracker/softirq.h>
#include <trace/events/latency_tracker/lock_contention.h>
#include <trace/events/latency_tracker/load_balance.h>
#include <trace/events/latency_tracker/sched_load.h>
#include <trace/events/latency_tracker/oncpu.h>
#include <trace/events/latency_tracker/ipi.h>
#include <trace/events/latency_tracker/timer.h>
#include <trace/events/latency_tracker/irqs_off.h>
#include <trace/events/latency_tracker/block_io.h>
#include <trace/events/latency_tracker/syscalls.h>
#include <trace/events/latency_tracker/custom.h>

#define LT_EVENTS(as...)							\
	LT_LIST(LT_OFFCPU_EVENTS(as)						\
		LT_WAKEUP_EVENTS(as)						\
		LT_SOFTIRQ_EVENTS(as)						\
		LT_LOCK_CONTENTION_EVENTS(as)					\
		LT_LOAD_BALANCE_EVENTS(as)					\
		LT_SCHED_LOAD_EVENTS(as)					\
		LT_ONCPU_EVENTS(as)						\
		LT_IPI_EVENTS(as)						\
		LT_TIMER_EVENTS(as)						\
		LT_IRQS_OFF_EVENTS(as)						\
		LT_BLOCK_IO_EVENTS(as)						\
		LT_SYSCALLS_EVENTS(as)						\
		LT_CUSTOM_EVENTS(as))

#endif /* _LATENCY_TRACKER_FIELDS_H */
