/* SPDX-License-Identifier: GPL-2.0 */
/* Streams of samples: events that are no wait, and so have no threshold or histogram. */
#ifndef _LATENCY_TRACKER_SAMPLE_H
#define _LATENCY_TRACKER_SAMPLE_H

#include "core/event.h"
#include "latency_tracker.h"

/**
 * struct latency_tracker_stream - one kind of sample
 * @tracker: whose it is
 * @kind: index into &latency_tracker.kinds
 * @event: what it emits
 */
struct latency_tracker_stream {
	struct latency_tracker *tracker;
	unsigned int kind;
	const struct latency_tracker_event *event;
	/* private: */
	unsigned int session;	/* odd while the event is enabled */
};

unsigned int latency_tracker_sample_wanted(struct latency_tracker_stream *stream,
					   struct task_struct *task, int cpu);
bool latency_tracker_sample(struct latency_tracker_stream *stream, struct task_struct *task,
			    int cpu, struct latency_tracker_head *head);

#endif /* _LATENCY_TRACKER_SAMPLE_H */
