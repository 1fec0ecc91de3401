// SPDX-License-Identifier: GPL-2.0
#include "events/explain.h"
#include "events/histogram.h"
#include "events/tally.h"
#include "text.h"

#define MAX_GROUPS  32768
#define MAX_PLACES  10
#define MAX_UNENDED 32768

static struct table unended = TABLE_OF(struct event *);
static u64 not_followed;

void tally_init(struct tally *tally)
{
	const struct table totals = TABLE_OF(struct total);

	*tally = (struct tally){ totals, totals, totals, totals, HISTOGRAMS };
}

static int by_total(const void *a, const void *b)
{
	const struct total *x = a, *y = b;

	return x->idle - y->idle ?: descending(x->ns, y->ns);
}

static void merge(struct total *sum, const struct total *part)
{
	sum->idle = part->idle && (sum->idle || !sum->count);
	sum->count += part->count;
	sum->ns += part->ns;
	sum->max = MAX(sum->max, part->max);
}

/* Make room by putting the lesser half together, so that a late big cause still gets a row. */
static void prune(struct table *totals)
{
	struct table kept = TABLE_OF(struct total);

	table_sort(totals, by_total);
	for (size_t i = 0; i < totals->count; i++)
		merge(table_get(&kept, i < MAX_GROUPS / 2 ? table_key(totals, totals->value[i]) :
							    str("(many small ones)")),
		      totals->value[i]);
	table_clear(totals);
	*totals = kept;
}

static void add(struct table *totals, const struct buf *key, const struct total *one)
{
	if (totals->count == MAX_GROUPS)
		prune(totals);
	merge(table_get(totals, buf_str(key)), one);
}

/* Trackers overlap, so the times of two are never added up. */
static struct buf *key_for(const struct event *event)
{
	static struct buf key;

	buf_add(buf_clear(&key), event_tracker(event));
	buf_putc(&key, ' ');
	return &key;
}

void tally_add(struct tally *tally, const struct event *event)
{
	u64 ns = event_number(event, K_DELAY_NS);
	struct total one = { 1, ns, ns, kind_is_idle(event_kind(event)) };
	struct histogram *histogram;
	struct buf *key;

	tally->stalls++;
	histogram = histograms_get(&tally->histograms, event_tracker(event), event_kind(event));
	histogram_add(histogram, ns, 1);
	histogram->max = MAX(histogram->max, ns);

	key = key_for(event);
	explain_cause(key, event);
	add(&tally->causes, key, &one);
	key = key_for(event);
	explain_victim(key, event);
	add(&tally->victims, key, &one);
	if (event_number(event, K_CGROUP)) {
		key = key_for(event);
		explain_cgroup(key, event, K_CGROUP, K_CGROUP_PATH);
		add(&tally->cgroups, key, &one);
	}
	key = key_for(event);
	if (explain_culprit(key, event)) {
		one.ns = event_number(event, K_CULPRIT_NS) ?: ns;
		one.max = one.ns;
		add(&tally->culprits, key, &one);
	}
}

/* The kernel's buckets do not say how long the longest wait was, but its event does. */
void tally_exact_max(const struct tally *tally, struct table *histograms)
{
	for (size_t i = 0; i < histograms->count; i++) {
		struct histogram *histogram = histograms->value[i];
		const struct histogram *seen =
			table_find(&tally->histograms, table_key(histograms, histogram));

		histogram->max = seen ? seen->max : 0;
	}
}

void tally_table(struct buf *to, const char *title, struct table *totals, u64 rows)
{
	if (!totals->count)
		return;
	table_sort(totals, by_total);
	buf_printf(to, "\n%9s %8s %8s  %-16s %s\n", "total", "count", "max", "tracker", title);
	for (size_t i = 0; i < MIN(totals->count, rows); i++) {
		const struct total *total = totals->value[i];
		struct str name = table_key(totals, total), tracker = str("");

		if (*name.s != '(')
			str_next(&name, " ", &tracker);
		buf_printf(to, "%9s %8llu %8s  ", duration_label(total->ns).s, total->count,
			   duration_label(total->max).s);
		text_column(to, tracker, 16);
		buf_putc(to, ' ');
		text_show(to, name, "");
		buf_putc(to, '\n');
	}
	if (totals->count > rows)
		buf_printf(to, "%29sand %llu more\n", "", totals->count - rows);
}

void losses_add(struct losses *losses, const struct event *lost)
{
	static struct buf words;

	losses->count += event_number(lost, K_COUNT);
	losses->uncounted |= !event_number(lost, K_COUNT);
	if (losses->gaps++ >= MAX_PLACES)
		return;
	explain_loss(buf_clear(&words), lost);
	buf_printf(&losses->places, "  %s  ", time_label(lost->time, false).s);
	text_show(&losses->places, buf_str(&words), "");
	buf_putc(&losses->places, '\n');
}

void losses_show(struct buf *to, const struct losses *losses, bool places)
{
	if (!losses->gaps)
		return;
	buf_printf(to, "\nLost: %s%llu events, in %llu %s\n", losses->uncounted ? "more than " : "",
		   losses->count, losses->gaps, losses->gaps == 1 ? "place" : "places");
	if (!places)
		return;
	buf_add(to, buf_str(&losses->places));
	if (losses->gaps > MAX_PLACES)
		buf_printf(to, "  and in %llu more\n", losses->gaps - MAX_PLACES);
}

/* Without the entries of waits that have ended. */
static void compact(void)
{
	struct table kept = TABLE_OF(struct event *);

	for (size_t i = 0; i < unended.count; i++) {
		struct event **open = unended.value[i];

		if (*open)
			*(struct event **)table_get(&kept, table_key(&unended, open)) = *open;
	}
	table_clear(&unended);
	unended = kept;
}

/* Give it every wait. A timeout must not be counted as well as the stall that it became. */
void unended_track(const struct event *event)
{
	bool timeout = event->schema->role == ROLE_TIMEOUT;
	static size_t nr_open;
	struct event **open;
	struct buf *key;

	if (!unended.count)
		nr_open = 0;
	if (!timeout && !nr_open)
		return;
	if (unended.count > 2 * MAX_UNENDED)
		compact();
	key = key_for(event);
	buf_unsigned(key, event_number(event, K_PID));
	buf_putc(key, ' ');
	buf_unsigned(key, event_number(event, K_SECTOR));
	open = timeout && nr_open < MAX_UNENDED ? table_get(&unended, buf_str(key)) :
						  table_find(&unended, buf_str(key));
	if (!open) {
		not_followed += timeout;
		return;
	}
	nr_open += timeout - !!*open;
	free(*open);
	*open = timeout ? event_copy(event) : NULL;
}

void unended_flush(void (*take)(const struct event *event))
{
	for (size_t i = 0; i < unended.count; i++) {
		struct event *open = *(struct event **)unended.value[i];

		if (open)
			take(open);
		free(open);
	}
	table_clear(&unended);
	if (not_followed)
		notice("%llu waits timed out while %d were open, and count only if they ended",
		       not_followed, MAX_UNENDED);
}
