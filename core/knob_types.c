// SPDX-License-Identifier: GPL-2.0
/* The types of knob, apart from the task filters. */
#include <linux/sched/prio.h>
#include <linux/seq_buf.h>

#include "core/core.h"

static int parse_duration(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	if (latency_tracker_parse_duration(text, value))
		return lt_knob_accepts(knob, text,
				       "a duration in ns, us, ms or s, such as 1.5ms (a bare number is whole ns)");
	if (*value < knob->min)
		return latency_tracker_refuse(knob, "accepts no less than %lluus",
					      knob->min / NSEC_PER_USEC);
	if (knob->max && *value > knob->max)
		return latency_tracker_refuse(knob, "accepts no more than %llus",
					      knob->max / NSEC_PER_SEC);
	return 0;
}

const struct latency_tracker_knob_type latency_tracker_type_duration = {
	.parse = parse_duration,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_duration);

static int parse_timeout(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	struct latency_tracker *t = knob->tracker;
	int err = parse_duration(knob, text, value);

	if (err || !*value)
		return err;
	if (t->keys == LT_KEYS_NONE || (t->event && !t->timeout_event))
		return lt_knob_accepts(knob, text, "only 0, as this tracker sees no open waits");
	if (*value < 10 * NSEC_PER_MSEC)
		return lt_knob_accepts(knob, text, "0 or at least 10ms");
	return 0;
}

const struct latency_tracker_knob_type latency_tracker_type_timeout = {
	.parse = parse_timeout,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_timeout);

static int parse_number(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	char what[64];

	if (!kstrtou64(text, 10, value) && *value >= knob->min && *value <= knob->max)
		return 0;
	snprintf(what, sizeof(what), "a number from %llu to %llu", knob->min, knob->max);
	return lt_knob_accepts(knob, text, what);
}

const struct latency_tracker_knob_type latency_tracker_type_number = {
	.parse = parse_number,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_number);

static int find_name(const char *const *names, const char *text)
{
	for (int i = 0; names && names[i]; i++) {
		if (!strcasecmp(names[i], text))
			return i;
	}
	return -1;
}

/* kstrtobool() would take "10" and "nonsense". */
static int parse_bool(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	static const char *const words[] = {
		"0", "1", "n", "y", "no", "yes", "off", "on", "false", "true", NULL
	};
	int i = find_name(words, text);

	if (i < 0)
		return lt_knob_accepts(knob, text, "0 or 1");
	*value = i % 2;
	return 0;
}

const struct latency_tracker_knob_type latency_tracker_type_bool = {
	.parse = parse_bool,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_bool);

static void show_names(struct seq_buf *out, const char *const *names, u64 mask)
{
	const char *comma = "";

	for (unsigned int i = 0; names && names[i]; i++) {
		if (mask & BIT_ULL(i)) {
			seq_buf_printf(out, "%s%s", comma, names[i]);
			comma = ",";
		}
	}
}

static int refuse_name(const struct latency_tracker_knob *knob, const char *text,
		       const char *how_many, const char *const *names, const char *const *more)
{
	char what[256] = "";
	struct seq_buf out;

	seq_buf_init(&out, what, sizeof(what) - 1);
	seq_buf_printf(&out, "%s of ", how_many);
	show_names(&out, names, U64_MAX);
	seq_buf_printf(&out, "%s", more ? "," : "");
	show_names(&out, more, U64_MAX);
	return lt_knob_accepts(knob, text, what);
}

static const char *const *set_names(const struct latency_tracker_knob *knob)
{
	return knob->names ?: knob->tracker->kinds;
}

static int parse_set(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	const char *const *names = set_names(knob);
	const char *unknown = lt_parse_set(text, names, value);

	if (unknown)
		return refuse_name(knob, unknown, "any", names, NULL);
	for (unsigned int i = 0; names[i]; i++)
		*value ^= BIT_ULL(i);
	return 0;
}

static void show_set(const struct latency_tracker_knob *knob, struct seq_buf *out)
{
	show_names(out, set_names(knob), ~*knob->value);
}

const struct latency_tracker_knob_type latency_tracker_type_set = {
	.parse = parse_set,
	.show = show_set,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_set);

static const char *const group_names[LT_NR_GROUPS + 1] = {
	[LT_BY_CALLER] = "caller",
	[LT_BY_TASK] = "task",
	[LT_BY_CGROUP] = "cgroup",
	[LT_BY_KIND] = "kind",
};

static int parse_group(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	int common = find_name(group_names, text), own = find_name(knob->tracker->groups, text);

	if (common < 0 && own < 0)
		return refuse_name(knob, text, "one", group_names, knob->tracker->groups);
	*value = common < 0 ? LT_NR_GROUPS + own : common;
	return 0;
}

static void show_group(const struct latency_tracker_knob *knob, struct seq_buf *out)
{
	u64 n = *knob->value;

	seq_buf_printf(out, "%s",
		       n < LT_NR_GROUPS ? group_names[n] : knob->tracker->groups[n - LT_NR_GROUPS]);
}

const struct latency_tracker_knob_type latency_tracker_type_group = {
	.parse = parse_group,
	.show = show_group,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_group);

static int parse_reset(const struct latency_tracker_knob *knob, char *text, u64 *value)
{
	return knob->tracker->core ? lt_books_renew(knob->tracker) : 0;
}

const struct latency_tracker_knob_type latency_tracker_type_reset = {
	.parse = parse_reset,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_reset);

static bool read_range(struct latency_tracker_item *item, u64 max)
{
	if (lt_parse_range(item->text, &item->first, &item->last) || item->last > max)
		return false;
	snprintf(item->text, sizeof(item->text), item->first == item->last ? "%llu" : "%llu-%llu",
		 item->first, item->last);
	return true;
}

static const char *parse_range(const struct latency_tracker_knob *knob,
			       struct latency_tracker_item *item)
{
	if (read_range(item, knob->max))
		return NULL;
	snprintf(item->text, sizeof(item->text), "numbers and ranges up to %llu, such as 0-3,8",
		 knob->max);
	return item->text;
}

const struct latency_tracker_knob_type latency_tracker_type_ranges = {
	.parse_item = parse_range,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_ranges);

static const char *parse_cpus(const struct latency_tracker_knob *knob,
			      struct latency_tracker_item *item)
{
	const struct latency_tracker_knob ranges = { .max = nr_cpu_ids - 1 };

	return parse_range(&ranges, item);
}

const struct latency_tracker_knob_type latency_tracker_type_cpus = {
	.parse_item = parse_cpus,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_cpus);

/* See latency_tracker_prio_admits(). */
static const char *parse_prio(const struct latency_tracker_knob *knob,
			      struct latency_tracker_item *item)
{
	if (!strcasecmp(item->text, "rt")) {
		strscpy(item->text, "rt", sizeof(item->text));
		item->last = MAX_RT_PRIO - 1;
		return NULL;
	}
	return read_range(item, MAX_PRIO - 1) ? NULL :
	       "rt, or kernel priorities from 0 (highest) to 139, such as 0-49";
}

const struct latency_tracker_knob_type latency_tracker_type_prio = {
	.parse_item = parse_prio,
};
EXPORT_SYMBOL_GPL(latency_tracker_type_prio);
