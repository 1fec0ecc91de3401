// SPDX-License-Identifier: GPL-2.0
/* Reading the parameter "ns" gives the time for one empty call to the other of two CPUs. */
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

#define ROUNDS	20
#define CALLS	200

static void nothing(void *unused)
{
}

static u64 time_calls(unsigned int calls)
{
	u64 start = ktime_get_ns();

	guard(preempt)();
	while (calls--)
		smp_call_function_single(!smp_processor_id(), nothing, NULL, true);
	return ktime_get_ns() - start;
}

/* The best of several, as a tick or another task on either CPU adds to a round. */
static int ns_get(char *buf, const struct kernel_param *kp)
{
	u64 best = U64_MAX;

	for (unsigned int round = 0; round < ROUNDS; round++)
		best = min(best, time_calls(CALLS));
	return sysfs_emit(buf, "%llu\n", best / CALLS);
}

static const struct kernel_param_ops ns_ops = { .get = ns_get };
module_param_cb(ns, &ns_ops, NULL, 0400);

MODULE_DESCRIPTION("Times function calls to another CPU");
MODULE_LICENSE("GPL");
