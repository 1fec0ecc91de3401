// SPDX-License-Identifier: GPL-2.0
/* The probes through which an LTTng kernel session records our events. */
#include <linux/module.h>
#include <lttng/tracer.h>

/* With the tracepoints declared, the compiler compares each probe's prototype. */
#include <trace/events/latency_tracker.h>

#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE tracker_events

#include "wrapper/lttng/tracker_events.h"

MODULE_DESCRIPTION("LTTng probes for the latency trackers");
MODULE_LICENSE("GPL");
