// SPDX-License-Identifier: GPL-2.0
/* Who waited, for what and because of whom, each in a few words. Reports group by these. */
#include "events/explain.h"
#include "table.h"

void explain_task(struct buf *to, struct str comm, u64 pid)
{
	buf_add(to, comm);
	buf_putc(to, '[');
	buf_signed(to, pid);
	buf_putc(to, ']');
}

void explain_victim(struct buf *to, const struct event *event)
{
	if (event_number(event, K_PID)) {
		explain_task(to, event_text(event, K_COMM), event_number(event, K_PID));
	} else {
		buf_puts(to, "CPU ");
		buf_signed(to, event_number(event, K_CPU));
	}
}

/* Returns whether a task is to blame: one that ran for most of the wait, or held the lock. */
bool explain_culprit(struct buf *to, const struct event *event)
{
	if (event_number(event, K_CULPRIT_PID) && str_is(event_text(event, K_CAUSE), "task"))
		explain_task(to, event_text(event, K_CULPRIT_COMM),
			     event_number(event, K_CULPRIT_PID));
	else if (event_number(event, K_OWNER_PID))
		explain_task(to, event_text(event, K_OWNER_COMM), event_number(event, K_OWNER_PID));
	else
		return false;
	return true;
}

void explain_cgroup(struct buf *to, const struct event *event, enum key id, enum key path)
{
	buf_add(to, event_text(event, path));
	if (!event_text(event, path).len) {
		buf_puts(to, "id ");
		buf_unsigned(to, event_number(event, id));
	}
}

/* Whether a function says only that a task waited, and not what for. */
static bool only_waits(struct str frame)
{
	static const char *const starts[] = {
		"schedule",   "io_schedule", "preempt_schedule", "cond_resched",     "wait_for_co",
		"wait_woken", "mutex_lock",  "rwsem_down",	 "down_read",	     "down_write",
		"rt_mutex_",  "bit_wait",    "wait_on_bit",	 "out_of_line_wait", NULL
	};

	for (; frame.len && *frame.s == '_'; frame.len--)
		frame.s++;
	for (const char *const *start = starts; *start && frame.len; start++) {
		if (**start == *frame.s && frame.len >= strlen(*start) &&
		    !memcmp(frame.s, *start, strlen(*start)))
			return true;
	}
	return false;
}

/* Add a text after its introduction, unless it is empty. */
static void clause(struct buf *to, const char *introduction, struct str text)
{
	if (text.len) {
		buf_puts(to, introduction);
		buf_add(to, text);
	}
}

static void add_place(struct buf *to, const struct event *event)
{
	struct str stack = event_text(event, K_STACK), frame = str("");

	while (str_next(&stack, "<-", &frame) && only_waits(frame))
		;
	clause(to, " in ", frame);
}

static void wait_for_cpu(struct buf *to, const struct event *event)
{
	struct str cause = event_text(event, K_CAUSE);

	buf_puts(to, "waiting for a CPU");
	if (str_is(cause, "task")) {
		buf_puts(to, " behind ");
		if (event_number(event, K_CULPRIT_PID))
			buf_add(to, event_text(event, K_CULPRIT_COMM));
		else
			buf_puts(to, "other tasks");
	} else if (str_is(cause, "throttled")) {
		buf_puts(to, ", throttled by the CPU limit on cgroup ");
		explain_cgroup(to, event, K_CGROUP, K_CGROUP_PATH);
	} else if (str_is(cause, "irq")) {
		buf_puts(to, " that was busy with interrupts");
	} else if (str_is(cause, "idle")) {
		buf_puts(to, " that was idle");
	} else {
		clause(to, ", cause ", cause);
	}
}

static void wait_for_lock(struct buf *to, const struct event *event)
{
	clause(to, "waiting for ", event_text(event, K_TYPE));
	clause(to, " ", event_text(event, K_LOCK));
	clause(to, " in ", event_text(event, K_CALLER));
	if (event_number(event, K_OWNER_PID))
		clause(to, ", held by ", event_text(event, K_OWNER_COMM));
}

static void system_call(struct buf *to, const struct event *event)
{
	buf_puts(to, event_number(event, K_COMPAT) ? "in 32-bit system call " : "in system call ");
	buf_add(to, event_text(event, K_SYSCALL));
	if (!event_text(event, K_SYSCALL).len)
		buf_signed(to, event_number(event, K_NR));
	clause(to, ", ", event_text(event, K_STATE));
}

static void off_cpu(struct buf *to, const struct event *event)
{
	struct str state = event_text(event, K_STATE);

	buf_add(to, str_is(state, "uninterruptible") ? str("blocked") :
		    str_is(state, "io")		     ? str("waiting for I/O") :
						       state);
	if (!str_is(state, "preempted"))
		add_place(to, event);
}

/* A tracker that is not known here is described by its name, its kind and its stack. */
void explain_cause(struct buf *to, const struct event *event)
{
	struct str tracker = event_tracker(event), kind = event_kind(event);

	if (event_has(event, K_CAUSE)) {
		wait_for_cpu(to, event);
	} else if (event_has(event, K_LOCK)) {
		wait_for_lock(to, event);
	} else if (event_has(event, K_COMPAT)) {
		system_call(to, event);
	} else if (event_has(event, K_STATE)) {
		off_cpu(to, event);
	} else if (event_has(event, K_VECTOR)) {
		clause(to, "softirq ", event_text(event, K_VECTOR));
		buf_puts(to, str_is(kind, "wait") ? " waiting to start" : " running");
	} else if (event_has(event, K_DEVICE)) {
		clause(to, "waiting for a ", event_text(event, K_OP));
		clause(to, " on ", event_text(event, K_DEVICE));
	} else if (event_has(event, K_CALLBACK)) {
		buf_puts(to, "an IPI");
		clause(to, " of type ", event_text(event, K_TYPE));
		buf_puts(to, " on its way");
		clause(to, " to ", event_text(event, K_CALLBACK));
	} else if (str_is(tracker, "timer")) {
		buf_puts(to, "running late after a timer");
	} else if (str_is(tracker, "oncpu")) {
		buf_puts(to, "running without a break");
	} else if (str_is(tracker, "load_balance")) {
		clause(to, "balancing load, phase ", kind);
	} else {
		buf_add(to, str_is(tracker, "irqs_off") ? str("interrupts off") : tracker);
		clause(to, " ", str_is(kind, "all") ? str("") : kind);
		add_place(to, event);
	}
}

void explain_loss(struct buf *to, const struct event *lost)
{
	struct str reason = event_text(lost, K_REASON);
	u64 count = event_number(lost, K_COUNT);

	buf_puts(to, "lost ");
	if (count)
		buf_unsigned(to, count);
	else
		buf_puts(to, "an unknown number of");
	clause(to, " ", event_tracker(lost));
	buf_puts(to, count == 1 ? " event" : " events");
	if (event_has(lost, K_CPU))
		buf_printf(to, " on CPU %lld", event_number(lost, K_CPU));
	if (str_is(reason, "rate_limit"))
		buf_puts(to, " to the rate limit (max_rate)");
	else if (str_is(reason, "overflow"))
		buf_puts(to, " to a full trace buffer (--buffer)");
	else
		clause(to, " to ", reason);
}
