/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of lock_contention share. */
#ifndef _LOCK_CONTENTION_LOCK_H
#define _LOCK_CONTENTION_LOCK_H

#include "latency_tracker.h"

extern struct latency_tracker lock_tracker;

/* names.c */
int lock_names_init(void);
void lock_names_exit(void);
void lock_name(struct task_struct *task, void *lock, char name[LT_MAX_SYMBOL]);
bool lock_is_runqueue(void *lock);
bool lock_parse(struct latency_tracker_item *item, size_t len);
bool lock_filter(struct task_struct *task, void *lock);
const struct latency_tracker_item *lock_find(const struct latency_tracker_list *list,
					     struct task_struct *task, void *lock);

/* inject.c */
extern struct latency_tracker_list __rcu *lock_injections;
void lock_inject(void *lock);
void lock_inject_init(void);
void lock_inject_exit(void);
void lock_inject_stats(struct seq_file *m);

#endif /* _LOCK_CONTENTION_LOCK_H */
