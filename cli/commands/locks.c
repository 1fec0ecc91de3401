// SPDX-License-Identifier: GPL-2.0
/*
 * locks: a table of every contention. The tracker's own summary is the cheap way to get it.
 * That cannot be regrouped under other users, or be relied on to stay filtered;
 * then events are counted.
 */
#include "events/explain.h"
#include "events/filter.h"
#include "events/tally.h"
#include "live/claims.h"
#include "live/modules.h"
#include "live/session.h"
#include "options.h"
#include "output.h"
#include "text.h"

#define TRACKER	     "lock_contention"
#define BUFFER_KB    4096
#define OWNER_FRAMES 3

enum group {
	BY_CALLER,
	BY_TASK,
	BY_LOCK,
	BY_CGROUP,
	BY_OWNER
};

enum order {
	TOTAL,
	COUNT,
	LONGEST,
	AVERAGE
};

static const char *const groups[] = { "caller", "task", "lock", "cgroup", "owner", NULL };
static const char *const orders[] = { "total", "count", "max", "avg", NULL };

struct row {
	u64 count, ns, max, open;
	char types[128];
};

static struct table rows = TABLE_OF(struct row);
static struct losses losses;
static enum group group;
static enum order order;

/* A line of the summary and an event have the same fields for this. */
static void name_group(struct buf *to, const struct event *event)
{
	struct str stack = event_text(event, K_OWNER_STACK), frame;

	if (event_field(event, "other")->number) {
		buf_puts(to, "(others, for which the table had no room)");
	} else if (group == BY_CALLER) {
		buf_add(to, event_text(event, K_CALLER));
	} else if (group == BY_TASK) {
		explain_task(to, event_text(event, K_COMM), event_number(event, K_PID));
	} else if (group == BY_CGROUP) {
		explain_cgroup(to, event, K_CGROUP, K_CGROUP_PATH);
	} else if (group == BY_LOCK) {
		if (event_number(event, K_ADDRESS))
			buf_printf(to, "0x%llx", event_number(event, K_ADDRESS));
		else
			buf_add(to, event_text(event, K_ADDRESS));
		buf_puts(to, event_text(event, K_LOCK).len ? " " : "");
		buf_add(to, event_text(event, K_LOCK));
	} else if (explain_culprit(to, event)) {
		for (int n = 0; n < OWNER_FRAMES && str_next(&stack, "<-", &frame); n++) {
			buf_puts(to, n ? " <- " : " at ");
			buf_add(to, frame);
		}
	}
	if (!to->len)
		buf_puts(to, "(unknown)");
}

static bool has_type(const struct row *row, struct str type)
{
	struct str rest = str(row->types), known;

	while (str_next(&rest, ",", &known)) {
		if (known.len == type.len && !memcmp(known.s, type.s, type.len))
			return true;
	}
	return false;
}

static struct row *add(const struct event *event, u64 count, u64 ns, u64 max, struct str types)
{
	static struct buf key;
	struct row *row;
	struct str type;

	name_group(buf_clear(&key), event);
	row = table_get(&rows, buf_str(&key));
	row->count += count;
	row->ns += ns;
	row->max = MAX(row->max, max);
	while (str_next(&types, ",", &type)) {
		size_t used = strlen(row->types);

		if (!has_type(row, type))
			snprintf(row->types + used, sizeof(row->types) - used, "%s%.*s",
				 used ? "," : "", (int)type.len, type.s);
	}
	return row;
}

static struct row *add_wait(const struct event *event)
{
	u64 ns = event_number(event, K_DELAY_NS);

	return add(event, 1, ns, ns, event_text(event, K_TYPE));
}

static void take_event(const struct event *event)
{
	if (event->schema->role == ROLE_STALL)
		add_wait(event);
	else if (event->schema->role == ROLE_LOST)
		losses_add(&losses, event);
}

static bool take_group(const struct event *line)
{
	add(line, event_number(line, K_COUNT), event_field(line, "total_ns")->number,
	    event_field(line, "max_ns")->number, event_field(line, "kinds")->text);
	return true;
}

static bool take_open(const struct event *event)
{
	if (session_wants(event))
		add_wait(event)->open++;
	return true;
}

static u64 sort_key(const struct row *row)
{
	const u64 keys[] = { row->ns, row->count, row->max, row->ns / row->count };

	return keys[order];
}

static int in_order(const void *a, const void *b)
{
	return descending(sort_key(a), sort_key(b));
}

static void show(void)
{
	size_t shown = MIN(rows.count, options.rows ?: rows.count);

	table_sort(&rows, in_order);
	buf_printf(&out, "%10s %12s %10s %10s %5s  %-14s %s\n", "contended", "total wait",
		   "max wait", "avg wait", "open", "type", groups[group]);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = rows.value[i];

		buf_printf(&out, "%10llu %12s %10s %10s %5llu  %-14s ", row->count,
			   duration_label(row->ns).s, duration_label(row->max).s,
			   duration_label(row->ns / row->count).s, row->open, row->types);
		text_show(&out, table_key(&rows, row), "");
		buf_putc(&out, '\n');
	}
	if (rows.count > shown)
		buf_printf(&out, "and %zu more\n", rows.count - shown);
	losses_show(&out, &losses, true);
}

int locks_main(void)
{
	static const struct listener listener = { .event = take_event, .period = SEC / 2 };
	struct tracker *tracker;
	struct ring *ring;
	bool summarized;
	int status;

	group = options_choose("group", options.by, groups);
	order = options_choose("column", options.sort, orders);
	options.has_threshold = true;
	session_begin();
	tracker = session_add(TRACKER, true);
	summarized = claims_alone(TRACKER) && !options.command && !options.sets.count &&
		     !filter_is_set();
	if (summarized)
		claims_wish(TRACKER, "group_by", groups[group], RULE_FIXED);
	else
		claims_wish(TRACKER, "max_rate", "0", RULE_MOST);
	session_commit();

	ring = summarized ? ring_open(8, 0) : session_ring(BUFFER_KB, 25);
	session_start(ring);
	session_announce("counting");
	status = session_run(ring, &listener);
	if (summarized)
		status_events(tracker->name, "summary", take_group);
	status_events(tracker->name, "pending", take_open);
	show();
	return status;
}
