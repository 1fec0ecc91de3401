// SPDX-License-Identifier: GPL-2.0
/* A long wait for a lock, as an event and as a group of the summary. */
#include "core/event.h"
#include "core/sched.h"
#include "lock.h"

static struct latency_tracker_text name_text(struct latency_tracker_report *r)
{
	char name[LT_MAX_SYMBOL];

	lock_name(r->task, ((struct wait *)r->data)->lock, name);
	return latency_tracker_escape(r, name, sizeof(name));
}

static struct latency_tracker_text owner_name(struct latency_tracker_report *r,
					      const struct owner *owner)
{
	return latency_tracker_comm(r, owner->task ? (const char *)owner->comm : "");
}

static struct latency_tracker_text release_stack(struct latency_tracker_report *r)
{
	struct wait *wait = r->data;

	return wait->released ? latency_tracker_stashed_stack(r, wait->owner_stack) :
				latency_tracker_text("");
}

/* An open wait is up to whoever has the lock now. */
static void describe_holder(struct latency_tracker_report *r, struct owner *owner,
			    struct lt_lock_contention_latency *event)
{
	struct wait *wait = r->data;
	struct task_struct *task = lt_lock_owner(READ_ONCE(wait->lock), READ_ONCE(wait->flags));

	/* If the wait has just ended the lock may be gone, and this any number at all. */
	read_owner(owner, virt_addr_valid(task) ? task : NULL, r->task);
	if (owner->task && latency_tracker_find_task(owner->pid) != owner->task)
		owner->task = NULL;
	if (owner->task)
		event->owner_stack = latency_tracker_sleeper_stack(r, owner->task);
}

/* The two events have the same fields. */
void lock_describe(struct latency_tracker_report *r, void *record)
{
	struct lt_lock_contention_latency *event = record;
	struct wait *wait = r->data;
	struct owner owner = wait->owner;

	event->lock = name_text(r);
	event->address = (unsigned long)wait->lock;
	event->type = latency_tracker_text(lock_tracker.kinds[r->kind]);
	event->caller = latency_tracker_caller(r);
	event->acquired = !r->open && !wait->error;
	if (r->open)
		describe_holder(r, &owner, event);
	else
		event->owner_stack = release_stack(r);
	event->owner_comm = owner_name(r, &owner);
	event->owner_pid = owner.task ? owner.pid : 0;
}

struct latency_tracker_text lock_group(struct latency_tracker_report *r, unsigned int n)
{
	struct latency_tracker_text label;
	struct wait *wait = r->data;

	if (n == BY_LOCK) {
		label = latency_tracker_puts(r, "lock=");
		name_text(r);
		latency_tracker_printf(r, " address=0x%lx", (unsigned long)wait->lock);
	} else {
		label = latency_tracker_puts(r, "owner_comm=");
		owner_name(r, &wait->owner);
		latency_tracker_printf(r, " owner_pid=%d owner_stack=",
				       wait->owner.task ? wait->owner.pid : 0);
		release_stack(r);
	}
	return latency_tracker_extend(r, label);
}
