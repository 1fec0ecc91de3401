// SPDX-License-Identifier: GPL-2.0
/* For trackers keyed by task: the tasks that were there first, and those that go. */
#include <linux/pid_namespace.h>
#include <trace/events/sched.h>

#include "core/core.h"

static void task_freed(void *data, struct task_struct *task)
{
	struct latency_tracker *t = data;
	struct latency_tracker_entry *entry;

	guard(latency_tracker_probe)();
	if (!__latency_tracker_find(t, task))
		return;
	entry = lt_table_take(t, &task, sizeof(task));
	if (!entry)
		return;
	/*
	 * The task is freed with no further grace period. If its wait was left
	 * open, another CPU may be inspecting it, briefly and with interrupts off.
	 */
	smp_mb();
	while (refcount_read(&entry->refs) > 1)
		cpu_relax();
	latency_tracker_put(t, entry);
}

const struct latency_tracker_probe lt_task_probes[] = {
	LATENCY_TRACKER_PROBE(sched_process_free, task_freed),
	{}
};

/* A wait that starts at t->since is known to have started earlier, and is never measured. */
static void adopt(struct latency_tracker *t, struct task_struct *task)
{
	struct lt_insert in = { .key = &task, .len = sizeof(task), .mode = LT_KEEP_OLD };
	int kind = t->adopt && !task->exit_state ? t->adopt(task) : -1;

	if (kind < 0 || t->kinds_off & BIT(kind))
		return;
	in.kind = kind;
	in.start = t->since;
	guard(preempt)();
	lt_table_insert(t, &in);
}

/* Walk by pid, which unlike the task list can be left and taken up again. */
void lt_tasks_adopt(struct latency_tracker *t)
{
	unsigned int tasks = 0;
	struct task_struct *task;
	struct pid *pid;
	int nr = 0;

	do {
		rcu_read_lock();
		pid = find_ge_pid(nr + 1, &init_pid_ns);
		nr = pid_nr(pid);
		task = pid_task(pid, PIDTYPE_PID);
		if (task)
			adopt(t, task);
		rcu_read_unlock();

		/* Those without an entry may all wake at once. Drops are counted. */
		WRITE_ONCE(t->core->pool.expected, ++tasks);
		if (tasks % 256 == 0)
			lt_pool_fill(t);
		cond_resched();
	} while (pid);
}
