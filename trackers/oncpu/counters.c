// SPDX-License-Identifier: GPL-2.0
/*
 * Opening perf counters on each CPU, and reading them from a probe.
 *
 * They are pinned, so each either counts all the time or stops for good. Perf
 * takes the hotplug lock to open or close one, so that is never done under it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "trackers/oncpu/counters.h"
#include "trackers/oncpu/names.h"

#define MAX_COUNTERS	4
#define NOT_COUNTED	U64_MAX

struct cpu_counters {
	struct reading {
		struct perf_event *event;
		u64 begin;		/* of the run that ended last */
		u64 end;
	} reading[MAX_COUNTERS];
} ____cacheline_aligned;

struct lt_counter_set {
	unsigned int count;
	struct counter {
		char name[LT_COUNTER_NAME_SIZE];
		u32 type;
		u64 config;
	} counter[MAX_COUNTERS];
	struct {
		bool wanted;
		struct cpu_counters __rcu *open;
	} cpu[];
};

/* Which counter did not open, and where. */
struct failure {
	const char *name;
	unsigned int cpu;
};

struct lt_counter_set __rcu *lt_counters;
static DEFINE_MUTEX(lock);		/* for changes to that set */
static struct workqueue_struct *workqueue;
static int hotplug_state;

#define locked(p) rcu_dereference_protected(p, lockdep_is_held(&lock))

/* perf_event_read_local(), which is not exported. */
static u64 read_event(struct perf_event *event)
{
	if (unlikely(READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE))
		return NOT_COUNTED;
	event->pmu->read(event);
	return local64_read(&event->count);
}

void __lt_counters_switch(struct lt_counter_set *set)
{
	struct cpu_counters *own = rcu_dereference_sched(set->cpu[smp_processor_id()].open);

	if (!own)
		return;
	for (struct reading *r = own->reading, *end = r + set->count; r < end; r++) {
		r->begin = r->end;
		r->end = read_event(r->event);
	}
}

static s64 delta(const struct reading *reading)
{
	if (reading->begin == NOT_COUNTED || reading->end == NOT_COUNTED)
		return -1;
	return reading->end - reading->begin;
}

/* "name:delta,..." for the run that has just ended; -1 if a counter missed any of it. */
struct latency_tracker_text lt_counters_text(struct latency_tracker_report *r)
{
	struct lt_counter_set *set = rcu_dereference_sched(lt_counters);
	struct latency_tracker_text text = latency_tracker_puts(r, "");
	struct cpu_counters *own;

	if (!set)
		return text;
	own = rcu_dereference_sched(set->cpu[smp_processor_id()].open);
	for (unsigned int i = 0; i < set->count; i++)
		latency_tracker_printf(r, "%s%s:%lld", i ? "," : "", set->counter[i].name,
				       own ? delta(&own->reading[i]) : -1);
	return latency_tracker_extend(r, text);
}

static struct perf_event *open_event(const struct counter *counter, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = counter->type, .config = counter->config, .pinned = 1,
	};
	struct perf_event *event;

	/* Perf would open it, and count nothing. */
	if (!IS_ENABLED(CONFIG_CGROUP_PERF) && attr.type == PERF_TYPE_SOFTWARE &&
	    attr.config == PERF_COUNT_SW_CGROUP_SWITCHES)
		return ERR_PTR(-ENOENT);
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	if (IS_ERR(event) || READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE)
		return event;
	perf_event_release_kernel(event);
	return ERR_PTR(-EBUSY);
}

/* No probe can see @own. */
static void release(struct cpu_counters *own)
{
	for (unsigned int i = 0; own && i < MAX_COUNTERS && own->reading[i].event; i++)
		perf_event_release_kernel(own->reading[i].event);
	kfree(own);
}

/* Open all of a set's counters on a CPU, or none. One that is not up is left for later. */
static int open_cpu(struct lt_counter_set *set, unsigned int cpu, struct failure *failure)
{
	struct cpu_counters *own;

	if (!set->cpu[cpu].wanted || !cpu_active(cpu))
		return 0;
	*failure = (struct failure){ set->counter[0].name, cpu };
	own = kzalloc_node(sizeof(*own), GFP_KERNEL, cpu_to_node(cpu));
	if (!own)
		return -ENOMEM;
	for (unsigned int i = 0; i < set->count; i++) {
		struct perf_event *event = open_event(&set->counter[i], cpu);

		if (IS_ERR(event)) {
			bool gone = !cpu_active(cpu);

			failure->name = set->counter[i].name;
			release(own);
			return gone ? 0 : PTR_ERR(event);
		}
		own->reading[i] = (struct reading){ event, NOT_COUNTED, NOT_COUNTED };
	}
	rcu_assign_pointer(set->cpu[cpu].open, own);
	return 0;
}

/* No probe can see @set. */
static void close_set(struct lt_counter_set *set)
{
	for (unsigned int cpu = 0; set && cpu < nr_cpu_ids; cpu++)
		release(rcu_replace_pointer(set->cpu[cpu].open, NULL, lockdep_is_held(&lock)));
}

static int open_set(struct lt_counter_set *set, struct failure *failure)
{
	int err = 0;

	for (unsigned int cpu = 0; set && !err && cpu < nr_cpu_ids; cpu++)
		err = open_cpu(set, cpu, failure);
	if (err)
		close_set(set);
	return err;
}

/* Put a set to use. Returns the one before, closed. */
static struct lt_counter_set *install(struct lt_counter_set *set)
{
	struct lt_counter_set *old = rcu_replace_pointer(lt_counters, set, lockdep_is_held(&lock));

	if (old)
		synchronize_rcu();
	close_set(old);
	return old;
}

static const char *reason(int err)
{
	switch (err) {
	case -ENOENT:
	case -EINVAL:
	case -EOPNOTSUPP:
		return "it does not have this event";
	case -EBUSY:
	case -ENOSPC:
		return "no hardware counter is free";
	case -ENOMEM:
		return "out of memory";
	default:
		return "perf refused it";
	}
}

static bool stopped(struct lt_counter_set *set, struct cpu_counters *own)
{
	for (unsigned int i = 0; i < set->count; i++) {
		if (READ_ONCE(own->reading[i].event->state) < PERF_EVENT_STATE_INACTIVE)
			return true;
	}
	return false;
}

/* Open the counters wherever they are missing, or were stopped as a CPU went down. */
static void repair(struct lt_counter_set *set)
{
	for (unsigned int cpu = 0; set && cpu < nr_cpu_ids; cpu++) {
		struct cpu_counters *own = locked(set->cpu[cpu].open);
		struct failure failure;
		int err;

		if (own && !stopped(set, own))
			continue;
		if (own) {
			RCU_INIT_POINTER(set->cpu[cpu].open, NULL);
			synchronize_rcu();
			release(own);
		}
		err = open_cpu(set, cpu, &failure);
		if (err)
			pr_warn("counters read -1 on CPU %u, which cannot count %s: %s (error %d)\n",
				cpu, failure.name, reason(err), err);
	}
}

static void after_hotplug(struct work_struct *work)
{
	/* Wait until the CPU is all the way up. */
	cpus_read_lock();
	cpus_read_unlock();

	guard(mutex)(&lock);
	repair(locked(lt_counters));
}

static DECLARE_WORK(hotplug_work, after_hotplug);

static int cpu_came(unsigned int cpu)
{
	queue_work(workqueue, &hotplug_work);
	return 0;
}

/* The set that the knobs describe, not yet open; NULL if it is empty. */
static struct lt_counter_set *make_set(const struct latency_tracker_knob *knob,
				       const struct latency_tracker_list *cpus)
{
	const struct latency_tracker_list *list = rcu_dereference_protected(*knob->list, true);
	struct lt_counter_set *set __free(kfree) = kzalloc(struct_size(set, cpu, nr_cpu_ids),
							   GFP_KERNEL);
	unsigned int cpu;

	if (!set)
		return ERR_PTR(-ENOMEM);
	for (unsigned int i = 0; list && i < list->count; i++) {
		const struct latency_tracker_item *item = &list->item[i];
		struct counter *counter;

		if (lt_counter_is_none(item->first, item->last))
			continue;
		if (set->count == MAX_COUNTERS)
			return ERR_PTR(latency_tracker_refuse(knob, "accepts at most %d events",
							      MAX_COUNTERS));
		counter = &set->counter[set->count++];
		strscpy(counter->name, item->text, sizeof(counter->name));
		counter->type = item->first;
		counter->config = item->last;
	}
	/* Opening or closing a counter interrupts its CPU. */
	for_each_possible_cpu(cpu)
		set->cpu[cpu].wanted = cpus ? latency_tracker_list_admits(cpus, cpu) :
					      !latency_tracker_cpu_isolated(cpu);
	return set->count ? no_free_ptr(set) : NULL;
}

/* Count what the knob names instead, or else log why not and count on as before. */
int lt_counters_open(const struct latency_tracker_knob *knob,
		     const struct latency_tracker_list *cpus)
{
	struct lt_counter_set *set = make_set(knob, cpus), *old;
	struct failure failure;
	int err;

	if (IS_ERR(set))
		return PTR_ERR(set);
	guard(mutex)(&lock);
	err = open_set(set, &failure);
	if (err == -EBUSY && locked(lt_counters)) {
		/* The hardware may have room for either set, but not for both. */
		old = install(NULL);
		err = open_set(set, &failure);
		install(old);
		if (err)
			repair(old);
	}
	if (err)
		err = latency_tracker_refuse(knob, "cannot count %s on CPU %u: %s (error %d)",
					     failure.name, failure.cpu, reason(err), err);
	kfree(err ? set : install(set));
	return err;
}

void lt_counters_close(void)
{
	guard(mutex)(&lock);
	kfree(install(NULL));
}

/* ->first is the event's type and ->last its config. */
static const char *parse_counter(const struct latency_tracker_knob *knob,
				 struct latency_tracker_item *item)
{
	if (!lt_counter_parse(item->text, &item->first, &item->last))
		return NULL;
	return "perf's generic events and raw codes, such as cycles, faults, LLC-loads or r1a8";
}

const struct latency_tracker_knob_type latency_tracker_type_counters = {
	.parse_item = parse_counter,
};

int lt_counters_init(void)
{
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!workqueue)
		return -ENOMEM;
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "latency_tracker/oncpu",
						  cpu_came, NULL);
	if (hotplug_state >= 0)
		return 0;
	destroy_workqueue(workqueue);
	return hotplug_state;
}

void lt_counters_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	destroy_workqueue(workqueue);
}
