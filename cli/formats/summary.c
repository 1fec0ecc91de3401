// SPDX-License-Identifier: GPL-2.0
/* The text report: the worst causes first. */
#include "events/explain.h"
#include "events/filter.h"
#include "events/histogram.h"
#include "events/tally.h"
#include "formats/formats.h"
#include "options.h"
#include "output.h"
#include "text.h"

#define ROWS	 10
#define NR_WORST 3

static struct tally tally;
static struct losses losses;
static struct event *worst[NR_WORST];
static u64 nr_unended;

static bool is_worse(const struct event *event, const struct event *than)
{
	if (!than)
		return true;
	if (kind_is_idle(event_kind(event)) != kind_is_idle(event_kind(than)))
		return kind_is_idle(event_kind(than));
	return event_number(event, K_DELAY_NS) > event_number(than, K_DELAY_NS);
}

static void count(const struct event *event)
{
	int i = NR_WORST - 1;

	tally_add(&tally, event);
	nr_unended += event->schema->role == ROLE_TIMEOUT;
	if (!is_worse(event, worst[i]))
		return;
	free(worst[i]);
	for (; i && is_worse(event, worst[i - 1]); i--)
		worst[i] = worst[i - 1];
	worst[i] = event_copy(event);
}

static void begin(void)
{
	tally_init(&tally);
}

static void take(const struct event *event)
{
	if (event_is_wait(event))
		unended_track(event);
	if (event->schema->role == ROLE_STALL)
		count(event);
	else if (event->schema->role == ROLE_LOST)
		losses_add(&losses, event);
	else if (event->schema->role >= ROLE_NOTE)
		residency_add(event);
}

static void headline(void)
{
	buf_printf(&out, "%llu %s", tally.stalls, tally.stalls == 1 ? "stall" : "stalls");
	if (nr_unended)
		buf_printf(&out, " (%llu not seen to end)", nr_unended);
	if (recording.begun)
		buf_printf(&out, " in %s from %s", duration_label(report_span()).s,
			   time_label(window_clamp(recording.first), true).s);
	if (recording.machine) {
		buf_puts(&out, " on ");
		text_show(&out, str(recording.machine), "");
	}
	if (losses.gaps)
		buf_puts(&out, "; some events were lost");
	buf_putc(&out, '\n');
}

static void show_histograms(const char *title, struct table *set)
{
	bool titled = false;

	table_sort_by_key(set);
	for (size_t i = 0; i < set->count; i++) {
		const struct histogram *histogram = set->value[i];

		if (!histogram->count)
			continue;
		if (!titled) {
			buf_putc(&out, '\n');
			histogram_heading(&out, title);
		}
		titled = true;
		histogram_row(&out, table_key(set, histogram), histogram);
	}
}

static void end(void)
{
	u64 rows = options.rows ?: ROWS;
	struct table measured;

	unended_flush(count);
	headline();
	tally_table(&out, "Worst causes", &tally.causes, rows);
	tally_table(&out, "Victims", &tally.victims, rows);
	tally_table(&out, "Culprits", &tally.culprits, rows);
	tally_table(&out, "Victims' cgroups", &tally.cgroups, rows);
	losses_show(&out, &losses, true);
	if (report_histograms(&measured)) {
		tally_exact_max(&tally, &measured);
		show_histograms("All that the trackers measured", &measured);
		table_clear(&measured);
	} else {
		show_histograms("These stalls", &tally.histograms);
	}
	residency_show(&out);
	buf_puts(&out, worst[0] ? "\nLongest stalls\n" : "");
	for (int i = 0; i < NR_WORST && worst[i]; i++)
		explain(&out, worst[i]);
}

const struct format summary_format = { begin, take, end };
