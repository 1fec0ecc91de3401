// SPDX-License-Identifier: GPL-2.0
/*
 * Trackers that hook every switch and wakeup share the work that they would all do:
 * reading the clock and hashing the woken task. Probes run in the order in which
 * they were attached, so the tracker that started first does it for the rest.
 */
#include "core/core.h"
#include "core/sched.h"

DEFINE_PER_CPU(struct latency_tracker_moment, latency_tracker_moment);
EXPORT_PER_CPU_SYMBOL_GPL(latency_tracker_moment);

static LIST_HEAD(sharers);

/* Before its probes are attached. */
void lt_share_join(struct latency_tracker *t)
{
	lockdep_assert_held(&lt_config_lock);
	if (!t->shares_moments)
		return;
	t->follows = !list_empty(&sharers);
	if (t->follows)
		t->seed = list_first_entry(&sharers, struct lt_core, sharer)->tracker->seed;
	list_add_tail(&t->core->sharer, &sharers);
}

/* Before its probes are detached, unless it is the last to have joined. */
void lt_share_leave(struct latency_tracker *t)
{
	struct lt_core *next;

	lockdep_assert_held(&lt_config_lock);
	if (!t->shares_moments)
		return;
	list_del(&t->core->sharer);
	next = list_first_entry_or_null(&sharers, struct lt_core, sharer);
	if (next && !t->follows) {
		WRITE_ONCE(next->tracker->follows, false);
		synchronize_rcu();
	}
}
