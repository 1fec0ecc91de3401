// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the hardware counters that a guest lacks. Each CPU has four, and
 * each counts nanoseconds, but only into the event when it is read.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

#define NR_COUNTERS 4

static DEFINE_PER_CPU(unsigned int, in_use);

static int lacking_cpu = -1;
module_param(lacking_cpu, int, 0600);
MODULE_PARM_DESC(lacking_cpu, "this CPU opens no more events");

static unsigned int reserved;
module_param(reserved, uint, 0600);
MODULE_PARM_DESC(reserved, "counters that someone else has taken");

static int fake_init(struct perf_event *event)
{
	u32 type = event->attr.type;

	if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE && type != PERF_TYPE_RAW)
		return -ENOENT;
	return event->cpu == lacking_cpu || is_sampling_event(event) ? -ENOENT : 0;
}

static void fake_read(struct perf_event *event)
{
	u64 now = ktime_get_mono_fast_ns();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void fake_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, ktime_get_mono_fast_ns());
}

static void fake_stop(struct perf_event *event, int flags)
{
	fake_read(event);
}

static int fake_add(struct perf_event *event, int flags)
{
	if (this_cpu_read(in_use) + reserved >= NR_COUNTERS)
		return -EAGAIN;
	this_cpu_inc(in_use);
	fake_start(event, flags);
	return 0;
}

static void fake_del(struct perf_event *event, int flags)
{
	fake_stop(event, flags);
	this_cpu_dec(in_use);
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = fake_init,
	.add = fake_add,
	.del = fake_del,
	.start = fake_start,
	.stop = fake_stop,
	.read = fake_read,
};

/* Perf offers hardware and cache events to whoever has the raw type. */
static int __init fake_pmu_init(void)
{
	return perf_pmu_register(&pmu, "fake", PERF_TYPE_RAW);
}
module_init(fake_pmu_init);

static void __exit fake_pmu_exit(void)
{
	perf_pmu_unregister(&pmu);
}
module_exit(fake_pmu_exit);

MODULE_DESCRIPTION("A PMU for guests that have none");
MODULE_LICENSE("GPL");
