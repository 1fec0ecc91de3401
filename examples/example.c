// SPDX-License-Identifier: GPL-2.0
/*
 * A module that times an operation of its own. Write a number of milliseconds to
 * /sys/module/example/parameters/work; if that is over the threshold, it shows up
 * as latency_tracker:custom_latency and in /sys/kernel/debug/latency_tracker/example.
 */
#include <linux/delay.h>

#include "latency_tracker.h"

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("example"),
	.threshold = 10 * NSEC_PER_MSEC,
	.keys = LT_KEYS_BYTES,
	.key_size = sizeof(int),
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);

static noinline int example_work(const char *text, const struct kernel_param *kp)
{
	static atomic_t requests;
	int request = atomic_inc_return(&requests);
	u16 ms;

	if (kstrtou16(text, 10, &ms))
		return -EINVAL;
	latency_tracker_event_in(&tracker, &request, sizeof(request), 0, NULL);
	usleep_range(ms * USEC_PER_MSEC, ms * USEC_PER_MSEC);
	latency_tracker_event_out(&tracker, &request, sizeof(request), request);
	return 0;
}
module_param_call(work, example_work, NULL, NULL, 0200);

MODULE_DESCRIPTION("Example of a latency tracker");
MODULE_LICENSE("GPL");
