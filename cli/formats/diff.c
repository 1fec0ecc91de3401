// SPDX-License-Identifier: GPL-2.0
/* Two recordings side by side, by their histograms. */
#include "events/histogram.h"
#include "events/tally.h"
#include "formats/formats.h"
#include "output.h"
#include "text.h"

#define BARS 12

static struct side {
	const char *path;
	struct tally tally;
	struct losses losses;
	struct table measured;
	bool whole; /* has the trackers' histograms, not only their events */
	u64 span;
} sides[2], *reading;

static void take(const struct event *event)
{
	if (event->schema->role == ROLE_STALL)
		tally_add(&reading->tally, event);
	else if (event->schema->role == ROLE_LOST)
		losses_add(&reading->losses, event);
}

static void read_side(struct side *side, const char *path)
{
	reading = side;
	side->path = path;
	tally_init(&side->tally);
	report_read(path, take);
	if (recording.damaged)
		die("%s cannot be compared", recording.name);
	side->span = report_span();
	side->whole = report_histograms(&side->measured);
	tally_exact_max(&side->tally, &side->measured);
}

static void show_change(u64 before, u64 after)
{
	if (!before || !after)
		buf_printf(&out, " %10s\n", "-");
	else if (after / before >= 10)
		buf_printf(&out, " %9.0fx\n", (double)after / before);
	else
		buf_printf(&out, " %+9.0f%%\n", 100.0 * after / before - 100);
}

static void compare(struct str name, const struct histogram *before, const struct histogram *after)
{
	const struct histogram *both[] = { before, after };

	buf_putc(&out, '\n');
	text_column(&out, name, 30);
	buf_printf(&out, " %10s %10s %10s\n", "before", "after", "change");
	buf_printf(&out, "  %-28s %10llu %10llu", "count", before->count, after->count);
	show_change(before->count, after->count);
	for (unsigned int figure = 0; figure < NR_FIGURES; figure++) {
		u64 ns[2];

		buf_printf(&out, "  %-28s", figure_names[figure]);
		for (int i = 0; i < 2; i++) {
			ns[i] = both[i]->count ? histogram_figure(both[i], figure) : 0;
			buf_printf(&out, " %10s", both[i]->count ? duration_label(ns[i]).s : "-");
		}
		show_change(ns[0], ns[1]);
	}
	histogram_chart(&out, both, 2, BARS);
}

void diff(const char *before, const char *after)
{
	struct table *sets[2];
	bool whole;

	read_side(&sides[0], before);
	read_side(&sides[1], after);
	whole = sides[0].whole && sides[1].whole;
	buf_puts(&out, whole ? "Comparing all that the trackers measured\n" :
			       "Comparing only the stalls that were reported\n");
	for (int i = 0; i < 2; i++) {
		sets[i] = whole ? &sides[i].measured : &sides[i].tally.histograms;
		buf_printf(&out, "%-7s %s, %s", i ? "after:" : "before:", sides[i].path,
			   duration_label(sides[i].span).s);
		if (sides[i].losses.gaps)
			buf_printf(&out, ", lost %s%llu events",
				   sides[i].losses.uncounted ? "more than " : "",
				   sides[i].losses.count);
		buf_putc(&out, '\n');
	}
	for (size_t i = 0; i < sets[1]->count; i++)
		table_get(sets[0], table_key(sets[1], sets[1]->value[i]));
	table_sort_by_key(sets[0]);
	for (size_t i = 0; i < sets[0]->count; i++) {
		const struct histogram *then = sets[0]->value[i];
		const struct histogram *now = table_get(sets[1], table_key(sets[0], then));

		if (then->count || now->count)
			compare(table_key(sets[0], then), then, now);
	}
}
