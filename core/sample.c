// SPDX-License-Identifier: GPL-2.0
/* From a sample to its event: the filters, the rate limit and the head of the record. */
#include "core/core.h"
#include "core/sample.h"

/**
 * latency_tracker_sample_wanted() - whether anyone would see a sample
 * @stream: its stream
 * @task: whom it is about; NULL passes the task filters
 * @cpu: the CPU that it is about, which need not be this one
 *
 * Call it with preemption off.
 *
 * Return: 0 if not. Otherwise a number that changes each time the event is enabled
 * anew: a sample repeats an earlier one only if that had the same number.
 */
unsigned int latency_tracker_sample_wanted(struct latency_tracker_stream *stream,
					   struct task_struct *task, int cpu)
{
	unsigned int session = READ_ONCE(stream->session);
	struct latency_tracker *t = stream->tracker;
	bool enabled = stream->event->enabled();

	if (unlikely(session % 2 != enabled))
		WRITE_ONCE(stream->session, ++session);
	return enabled && lt_since(t) && lt_wait_passes(t, stream->kind, task, NULL, cpu) ?
	       session : 0;
}
EXPORT_SYMBOL_GPL(latency_tracker_sample_wanted);

static noinline bool emit_with_report(struct latency_tracker_stream *stream,
				      struct task_struct *task, struct latency_tracker_head *head)
{
	struct latency_tracker *t = stream->tracker;
	struct latency_tracker_report *r;
	unsigned long flags;
	bool admitted;

	if (latency_tracker_reentered()) {
		latency_tracker_count(t, LT_DROPPED_REENTRY);
		return false;
	}
	flags = lt_enter();
	r = lt_report_open(t, stream->kind, task, NULL, NULL);
	r->now = latency_tracker_now();
	admitted = lt_rate_admits(r, LT_REPORTED, LT_RATE_LIMITED);
	if (admitted) {
		lt_report_name(r, head);
		head->skipped = __this_cpu_xchg(t->cpu->skipped, 0);
		stream->event->emit(head);
	}
	lt_leave(flags);
	return admitted;
}

/**
 * latency_tracker_sample() - emit a sample that is wanted
 * @stream: its stream
 * @task: as for latency_tracker_sample_wanted()
 * @cpu: as for latency_tracker_sample_wanted()
 * @head: of the event's record, which this fills in; the rest is the caller's
 *
 * Return: whether it went out. If not, that has been counted.
 */
bool latency_tracker_sample(struct latency_tracker_stream *stream, struct task_struct *task,
			    int cpu, struct latency_tracker_head *head)
{
	struct latency_tracker *t = stream->tracker;

	head->cpu = cpu;
	if (task || READ_ONCE(t->max_rate) || this_cpu_read(t->cpu->skipped))
		return emit_with_report(stream, task, head);
	latency_tracker_count(t, LT_REPORTED);
	head->skipped = 0;
	stream->event->emit(head);
	return true;
}
EXPORT_SYMBOL_GPL(latency_tracker_sample);
