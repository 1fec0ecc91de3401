// SPDX-License-Identifier: GPL-2.0
/* The common filters: which tasks and CPUs a tracker cares about. */
#include <linux/cgroup.h>
#include <linux/glob.h>
#include <linux/pid_namespace.h>
#include <linux/string_helpers.h>

#include "core/core.h"
#include "wrapper/cgroup.h"

/* Most tasks match nothing, and so cost the same however long a list is. */
static __always_inline bool may_have(const struct latency_tracker_list *list, u32 hash)
{
	return test_bit(hash % LT_LIST_HASHES, list->hashes);
}

static const char *parse_pid(const struct latency_tracker_knob *knob,
			     struct latency_tracker_item *item)
{
	if (kstrtou64(item->text, 10, &item->first) || !item->first || item->first >= PID_MAX_LIMIT)
		return "process or thread ids, separated by commas";
	if (task_active_pid_ns(current) != &init_pid_ns) {
		rcu_read_lock();
		item->first = pid_nr(find_vpid(item->first));
		rcu_read_unlock();
		if (!item->first)
			return "from inside a pid namespace only the ids of tasks that exist";
	}
	item->hash = item->first;
	snprintf(item->text, sizeof(item->text), "%llu", item->first);
	return NULL;
}

const struct latency_tracker_knob_type latency_tracker_type_pids = {
	.parse_item = parse_pid,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_pids);

static __always_inline bool pid_passes(const struct latency_tracker_list *list,
				       struct task_struct *task)
{
	if (!may_have(list, task->pid) && !may_have(list, task->tgid))
		return false;
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->item[i].first == task->pid || list->item[i].first == task->tgid)
			return true;
	}
	return false;
}

/* The pattern follows the text as it was typed, at offset ->first. Its first byte is the hash. */
static const char *parse_comm(const struct latency_tracker_knob *knob,
			      struct latency_tracker_item *item)
{
	char *pattern;

	item->first = strlen(item->text) + 1;
	if (item->first > 128)
		return "globs of at most 127 bytes";
	pattern = item->text + item->first;
	/* A name may be pasted from an event, or be longer than the kernel keeps. */
	string_unescape(item->text, pattern, item->first, UNESCAPE_HEX);
	if (!strpbrk(pattern, "*?[") && strlen(pattern) >= TASK_COMM_LEN)
		pattern[TASK_COMM_LEN - 1] = '\0';
	item->last = !!strpbrk(pattern, "*?[");
	item->hash = strchr("*?[\\", *pattern) ? LT_ANY_HASH : (u8)*pattern;
	return NULL;
}

const struct latency_tracker_knob_type latency_tracker_type_comms = {
	.parse_item = parse_comm,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_comms);

static noinline bool comm_matches(const struct latency_tracker_list *list, struct task_struct *task)
{
	for (unsigned int i = 0; i < list->count; i++) {
		const struct latency_tracker_item *item = &list->item[i];
		const char *pattern = item->text + item->first;

		if (item->hash != (u8)task->comm[0] && item->hash != LT_ANY_HASH)
			continue;
		/* The last byte of comm is always NUL, even while it is being changed. */
		if (item->last ? glob_match(pattern, task->comm) : !strcmp(pattern, task->comm))
			return true;
	}
	return false;
}

/* ->first is the cgroup's id and ->last its level. The text becomes the host's path. */
static const char *parse_cgroup(const struct latency_tracker_knob *knob,
				struct latency_tracker_item *item)
{
	struct cgroup *cgroup = cgroup_get_from_path(item->text);
	int len;

	if (IS_ERR(cgroup))
		return "paths of cgroups that exist below the cgroup2 root, such as /system.slice";
	item->first = cgroup_id(cgroup);
	item->last = cgroup->level;
	item->hash = lt_cgroup_name_hash(cgroup);
	len = cgroup_path(cgroup, item->text, sizeof(item->text));
	cgroup_put(cgroup);
	return len < 0 || len >= sizeof(item->text) ? "shorter paths" : NULL;
}

const struct latency_tracker_knob_type latency_tracker_type_cgroups = {
	.parse_item = parse_cgroup,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_cgroups);

static noinline bool cgroup_has_path(struct cgroup *cgroup, const char *path)
{
	for (int level = 1; level <= cgroup->level; level++) {
		const char *name = lt_cgroup_name(cgroup_ancestor(cgroup, level));

		for (path++; *name; name++, path++) {
			if (*name != *path)
				return false;
		}
		if (*path != (level < cgroup->level ? '/' : '\0'))
			return false;
	}
	return true;
}

/* A service that restarts gets a new cgroup, with another id, at the same path. */
static __always_inline bool cgroup_passes(const struct latency_tracker_list *list,
					  struct task_struct *task)
{
	struct cgroup *own = lt_task_cgroup(task);

	for (unsigned int i = 0; i < list->count; i++) {
		const struct latency_tracker_item *item = &list->item[i];
		struct cgroup *above = cgroup_ancestor(own, item->last);

		if (above && lt_cgroup_name_hash(above) == item->hash &&
		    (cgroup_id(above) == item->first || cgroup_has_path(above, item->text)))
			return true;
	}
	return false;
}

/* A wait that no task is known for passes only while no task filter is set. */
static __always_inline bool task_passes(struct latency_tracker *t, struct task_struct *task)
{
	const struct latency_tracker_list *list;

	list = rcu_dereference_sched(t->pid);
	if (list && !(task && pid_passes(list, task)))
		return false;
	list = rcu_dereference_sched(t->comm);
	if (list && !(task && may_have(list, (u8)task->comm[0]) && comm_matches(list, task)))
		return false;
	list = rcu_dereference_sched(t->cgroup);
	return !list || (task && cgroup_passes(list, task));
}

bool lt_task_passes(struct latency_tracker *t, struct task_struct *task)
{
	return task_passes(t, task);
}

/* Without @task the task filters have had their say, and with a negative @cpu it is open. */
bool __lt_wait_passes(struct latency_tracker *t, struct task_struct *task, void *data, int cpu)
{
	if (task && !task_passes(t, task))
		return false;
	if (cpu >= 0 && !latency_tracker_list_admits(rcu_dereference_sched(t->cpus), cpu))
		return false;
	return !READ_ONCE(t->core->own_filter) || t->filter(task, data);
}
