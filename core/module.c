// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the core: what all trackers share. */
#include <linux/cpuhotplug.h>

#include "core/core.h"
#include "wrapper/offsets.h"

DEFINE_PER_CPU(unsigned int, latency_tracker_depth);
EXPORT_PER_CPU_SYMBOL_GPL(latency_tracker_depth);

struct workqueue_struct *latency_tracker_workqueue;
EXPORT_SYMBOL_GPL(latency_tracker_workqueue);

struct lt_scratch __percpu *lt_scratch;
int lt_hotplug_state;

/* Tracepoints are silent on an offline CPU, so its state has missed some. */
static int cpu_prepare(unsigned int cpu, struct hlist_node *node)
{
	struct latency_tracker *t = hlist_entry(node, struct lt_core, hotplug)->tracker;

	if (t->reset_cpu)
		t->reset_cpu(cpu);
	return 0;
}

/* The scan's timer may have been moved to an isolated CPU. */
static int cpu_dead(unsigned int cpu, struct hlist_node *node)
{
	lt_scan_start(hlist_entry(node, struct lt_core, hotplug)->tracker);
	return 0;
}

static int __init core_init(void)
{
	int err = -ENOMEM;

	lt_scratch = alloc_percpu(struct lt_scratch);
	if (!lt_scratch)
		return err;
	latency_tracker_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!latency_tracker_workqueue)
		goto free_scratch;
	err = lt_offsets_init();
	if (err)
		goto free_workqueue;
	err = lt_stash_init();
	if (err)
		goto free_workqueue;
	err = lt_names_init();
	if (err)
		goto free_stash;
	err = lt_user_stack_init();
	if (err)
		goto free_names;
	err = cpuhp_setup_state_multi(CPUHP_BP_PREPARE_DYN, KBUILD_MODNAME ":prepare",
				      cpu_prepare, cpu_dead);
	if (err < 0)
		goto free_user_stack;
	lt_hotplug_state = err;
	err = lt_files_init();
	if (err)
		goto remove_state;
	return 0;

remove_state:
	cpuhp_remove_multi_state(lt_hotplug_state);
free_user_stack:
	lt_user_stack_exit();
free_names:
	lt_names_exit();
free_stash:
	lt_stash_exit();
free_workqueue:
	destroy_workqueue(latency_tracker_workqueue);
free_scratch:
	free_percpu(lt_scratch);
	return err;
}
module_init(core_init);

static void __exit core_exit(void)
{
	lt_files_exit();
	cpuhp_remove_multi_state(lt_hotplug_state);
	lt_user_stack_exit();
	lt_names_exit();
	lt_stash_exit();
	destroy_workqueue(latency_tracker_workqueue);
	free_percpu(lt_scratch);
}
module_exit(core_exit);

MODULE_DESCRIPTION("Core of the latency trackers");
MODULE_LICENSE("GPL");
