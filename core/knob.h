/* SPDX-License-Identifier: GPL-2.0 */
/* Knobs: one definition is both a module parameter and a debugfs file. */
#ifndef _LATENCY_TRACKER_KNOB_H
#define _LATENCY_TRACKER_KNOB_H

#include <linux/bitmap.h>
#include <linux/moduleparam.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "core/parse.h"

#define LT_MAX_ITEMS	128
#define LT_MAX_ENTRIES	BIT(22)
#define LT_LIST_HASHES	2048
#define LT_ANY_HASH	U32_MAX

struct latency_tracker;
struct latency_tracker_knob;
struct seq_buf;

/*
 * One element of a list: its text and the range of numbers that it stands for. A type may
 * also give it the hash that all it matches must have, to spare probes a closer look.
 */
struct latency_tracker_item {
	u64 first;
	u64 last;
	u32 hash;
	char text[496];
};

/* The value of a list knob. An empty list is a NULL pointer. */
struct latency_tracker_list {
	unsigned int count;
	DECLARE_BITMAP(hashes, LT_LIST_HASHES);
	struct latency_tracker_item item[];
};

/**
 * struct latency_tracker_knob_type - how a knob's text is read and shown
 * @parse: reads a number; says why not through latency_tracker_refuse()
 * @show: shows a number; in decimal by default
 * @parse_item: for a list instead: completes an item from its text, which it may
 *	tidy, and returns NULL, or else what the knob accepts
 */
struct latency_tracker_knob_type {
	int (*parse)(const struct latency_tracker_knob *knob, char *text, u64 *value);
	void (*show)(const struct latency_tracker_knob *knob, struct seq_buf *out);
	const char *(*parse_item)(const struct latency_tracker_knob *knob,
				  struct latency_tracker_item *item);
};

/**
 * struct latency_tracker_knob - a setting; define it with LATENCY_TRACKER_KNOB()
 * @name: of the parameter and the file
 * @tracker: whose it is
 * @type: one of the types below, or the tracker's own
 * @value: where a number is kept; probes read it with READ_ONCE()
 * @list: where a list is kept; probes read it with rcu_dereference_sched()
 * @min: the least number or duration
 * @max: the greatest number, end of a range or, unless it is 0, duration
 * @names: the members of a set, ending in NULL
 * @filter: while it is not 0 or empty, &latency_tracker.filter sees every wait
 * @apply: acts on a new value once the tracker exists; an error restores the old
 */
struct latency_tracker_knob {
	const char *name;
	struct latency_tracker *tracker;
	const struct latency_tracker_knob_type *type;
	u64 *value;
	struct latency_tracker_list __rcu **list;
	u64 min;
	u64 max;
	const char *const *names;
	bool filter;
	int (*apply)(const struct latency_tracker_knob *knob);
};

extern const struct latency_tracker_knob_type latency_tracker_type_duration;
extern const struct latency_tracker_knob_type latency_tracker_type_number;
extern const struct latency_tracker_knob_type latency_tracker_type_bool;
/* Some of @names or, for &latency_tracker.kinds_off, of the kinds: the mask of the rest. */
extern const struct latency_tracker_knob_type latency_tracker_type_set;
/* Lists: of numbers and ranges up to @max, and of priorities. */
extern const struct latency_tracker_knob_type latency_tracker_type_ranges;
extern const struct latency_tracker_knob_type latency_tracker_type_prio;
/* These serve the common knobs only. */
extern const struct latency_tracker_knob_type latency_tracker_type_timeout;
extern const struct latency_tracker_knob_type latency_tracker_type_group;
extern const struct latency_tracker_knob_type latency_tracker_type_reset;
extern const struct latency_tracker_knob_type latency_tracker_type_pids;
extern const struct latency_tracker_knob_type latency_tracker_type_comms;
extern const struct latency_tracker_knob_type latency_tracker_type_cgroups;
extern const struct latency_tracker_knob_type latency_tracker_type_cpus;

__printf(2, 3)
int latency_tracker_refuse(const struct latency_tracker_knob *knob, const char *fmt, ...);
int latency_tracker_knob_set(const struct latency_tracker_knob *knob, char *text);
int latency_tracker_param_set(const char *text, const struct kernel_param *kp);
int latency_tracker_param_get(char *buf, const struct kernel_param *kp);

/* Whether @list is empty or has a range that holds @n. */
static inline bool latency_tracker_list_admits(const struct latency_tracker_list *list, u64 n)
{
	if (!list)
		return true;
	for (unsigned int i = 0; i < list->count; i++) {
		if (n >= list->item[i].first && n <= list->item[i].last)
			return true;
	}
	return false;
}

/* This lives in the tracker's module: by the time it runs, the core may be gone. */
static inline void latency_tracker_param_free(void *arg)
{
	const struct latency_tracker_knob *knob = arg;

	if (knob->list)
		kvfree(rcu_dereference_protected(*knob->list, true));
}

static const struct kernel_param_ops latency_tracker_param_ops __maybe_unused = {
	.set = latency_tracker_param_set,
	.get = latency_tracker_param_get,
	.free = latency_tracker_param_free,
};

/**
 * LATENCY_TRACKER_KNOB() - define a knob
 * @t: the tracker, a static variable
 * @knob: the knob's name
 * @knob_type: what follows "latency_tracker_type_"
 * @help: for modinfo
 * @...: more members of &struct latency_tracker_knob, at least .value or .list
 */
#define LATENCY_TRACKER_KNOB(t, knob, knob_type, help, ...)			\
	static struct latency_tracker_knob knob##_knob = {			\
		.name = #knob, .tracker = &(t),					\
		.type = &latency_tracker_type_##knob_type, __VA_ARGS__		\
	};									\
	__LATENCY_TRACKER_PARAM(help, &knob##_knob, knob)

#define __LATENCY_TRACKER_PARAM(help, arg, name...)				\
	module_param_cb(name, &latency_tracker_param_ops, arg, 0600);		\
	MODULE_PARM_DESC(name, help)

/* The knobs that even a stream of samples has. */
#define LATENCY_TRACKER_BASIC_KNOBS(t...)						\
	PARAMS(LATENCY_TRACKER_KNOB(t, tracking_on, bool, "0 detaches the probes",	\
				    .value = &(t).tracking_on);				\
	       LATENCY_TRACKER_KNOB(t, cpus, cpus, "CPUs on which a wait must end",	\
				    .list = &(t).cpus);					\
	       LATENCY_TRACKER_KNOB(t, max_rate, number,				\
				    "events a second for each CPU and kind; 0 is no limit", \
				    .value = &(t).max_rate, .max = NSEC_PER_SEC);	\
	       LATENCY_TRACKER_KNOB(t, max_entries, number, "most open keys",		\
				    .value = &(t).max_entries, .min = 1,		\
				    .max = LT_MAX_ENTRIES);				\
	       LATENCY_TRACKER_KNOB(t, reset, reset, "any write clears the counts"))

/* The knobs of every tracker of waits. */
#define LATENCY_TRACKER_KNOBS(t...)							\
	PARAMS(LATENCY_TRACKER_BASIC_KNOBS(t);						\
	       LATENCY_TRACKER_KNOB(t, threshold, duration,				\
				    "report a wait at least this long, such as 10ms",	\
				    .value = &(t).threshold);				\
	       LATENCY_TRACKER_KNOB(t, timeout, timeout,				\
				    "report a wait still open after this long; 0 is off", \
				    .value = &(t).timeout);				\
	       LATENCY_TRACKER_KNOB(t, stacks, bool, "0 reports without stacks",	\
				    .value = &(t).stacks);				\
	       LATENCY_TRACKER_KNOB(t, group_by, group, "what the summary groups by",	\
				    .value = &(t).group_by))

/* The filters of a tracker whose waits belong to tasks. */
#define LATENCY_TRACKER_TASK_KNOBS(t...)						\
	PARAMS(LATENCY_TRACKER_KNOB(t, pid, pids, "threads or processes to track",	\
				    .list = &(t).pid);					\
	       LATENCY_TRACKER_KNOB(t, comm, comms, "task names to track, as globs",	\
				    .list = &(t).comm);					\
	       LATENCY_TRACKER_KNOB(t, cgroup, cgroups, "cgroups to track, as paths",	\
				    .list = &(t).cgroup))

#endif /* _LATENCY_TRACKER_KNOB_H */
