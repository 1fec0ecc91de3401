// SPDX-License-Identifier: GPL-2.0
/* Whose wait it is, where the key is not the task: the task as it was, and the filters' say. */
#include "core/core.h"

/**
 * latency_tracker_charge() - charge a kept entry's next wait to the current task
 * @t: a tracker with %LT_KEYS_BYTES
 * @entry: the entry
 *
 * The task filters test that task now. In an interrupt there is no such task.
 */
void latency_tracker_charge(struct latency_tracker *t, struct latency_tracker_entry *entry)
{
	struct task_struct *task = in_task() ? current : NULL;
	struct lt_tail *tail = lt_tail(t, entry);

	latency_tracker_identify(&tail->who, task);
	tail->ignored = !latency_tracker_task_passes(t, task);
}
EXPORT_SYMBOL_GPL(latency_tracker_charge);

/**
 * latency_tracker_task_passes() - whether the task filters admit a task
 * @t: the tracker
 * @task: the task, or NULL if none is known
 * Return: the answer, for latency_tracker_charge_to().
 */
bool latency_tracker_task_passes(struct latency_tracker *t, struct task_struct *task)
{
	return !READ_ONCE(t->filtered) || lt_task_passes(t, task);
}
EXPORT_SYMBOL_GPL(latency_tracker_task_passes);

/**
 * latency_tracker_charge_to() - charge a kept entry's wait to a task that was seen earlier
 * @t: a tracker with %LT_KEYS_BYTES
 * @entry: the entry
 * @who: from latency_tracker_identify()
 * @passes: from latency_tracker_task_passes()
 */
void latency_tracker_charge_to(struct latency_tracker *t, struct latency_tracker_entry *entry,
			       const struct latency_tracker_who *who, bool passes)
{
	lt_tail(t, entry)->who = *who;
	lt_tail(t, entry)->ignored = !passes;
}
EXPORT_SYMBOL_GPL(latency_tracker_charge_to);

/**
 * latency_tracker_charge_like() - charge a kept entry's wait to the task of another
 * @t: a tracker with %LT_KEYS_BYTES
 * @entry: the entry
 * @other: the other
 */
void latency_tracker_charge_like(struct latency_tracker *t, struct latency_tracker_entry *entry,
				 struct latency_tracker_entry *other)
{
	latency_tracker_charge_to(t, entry, &lt_tail(t, other)->who, !lt_tail(t, other)->ignored);
}
EXPORT_SYMBOL_GPL(latency_tracker_charge_like);
