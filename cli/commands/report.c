// SPDX-License-Identifier: GPL-2.0
/* report: a file's events through the filters to a format. */
#include <ctype.h>

#include "events/filter.h"
#include "events/histogram.h"
#include "events/tally.h"
#include "formats/formats.h"
#include "live/names.h"
#include "options.h"
#include "output.h"

struct recording recording = { .at_start = HISTOGRAMS, .at_end = HISTOGRAMS };

static void (*deliver)(const struct event *event);
static struct list trackers_seen;

static void read_note(const struct event *note)
{
	if (event_is(note, "recording_start")) {
		struct str host = event_field(note, "host")->text;
		struct str kernel = event_field(note, "kernel")->text;

		free(recording.machine);
		recording.machine = format("%.*s, Linux %.*s", (int)host.len, host.s,
					   (int)kernel.len, kernel.s);
		recording.snapshot = event_field(note, "snapshot")->number;
	} else if (event_is(note, "recording_end")) {
		recording.ended = true;
	} else if (event_is(note, "histogram")) {
		bool start = str_is(event_field(note, "at")->text, "start");

		histogram_add(histograms_get(start ? &recording.at_start : &recording.at_end,
					     event_tracker(note), event_kind(note)),
			      event_field(note, "low_ns")->number, event_number(note, K_COUNT));
	}
}

static bool tracker_passes(struct str tracker)
{
	char name[64];

	if (!options.trackers.count || !tracker.len)
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)tracker.len, tracker.s);
	list_add_once(&trackers_seen, name);
	return list_has(&options.trackers, name);
}

static bool passes(const struct event *event)
{
	if (event_is_wait(event) && event_number(event, K_DELAY_NS) < options.threshold)
		return false;
	return window_clamp(event->time) == event->time && filter_passes(event);
}

static void take(struct event *event)
{
	enum role role = event->schema->role;

	if (!recording.begun) {
		recording.begun = true;
		recording.first = event->time;
		window_anchor(event->time);
	}
	recording.first = MIN(recording.first, event->time);
	recording.last = MAX(recording.last, event->time);
	if (role == ROLE_NOTE && event_is(event, "name")) {
		names_learn(event);
		return;
	}
	if (!tracker_passes(event_tracker(event)))
		return;
	if (role == ROLE_NOTE)
		read_note(event);
	if (role == ROLE_NOTE || role == ROLE_KERNEL || passes(event))
		deliver(event);
	output_pace();
}

/* The kernel's events come from outside the window too: they say how things stand in it. */
void report_read(const char *path, void (*to)(const struct event *event))
{
	table_clear(&recording.at_start);
	table_clear(&recording.at_end);
	free(recording.machine);
	recording = (struct recording){ .at_start = HISTOGRAMS, .at_end = HISTOGRAMS };
	deliver = to;
	input_read(path, take);
	filter_finish();
	for (size_t i = 0; trackers_seen.count && i < options.trackers.count; i++)
		options_choose("tracker in this file named", options.trackers.item[i],
			       (const char *const *)trackers_seen.item);
}

/*
 * Move what the trackers measured during the recording to @measured. Returns false if that
 * is not known, or not what was asked for: it cannot be filtered.
 */
bool report_histograms(struct table *measured)
{
	if (!recording.ended || filter_is_set() || window_is_set() || options.threshold)
		return false;
	histograms_subtract(&recording.at_end, &recording.at_start);
	*measured = recording.at_end;
	recording.at_end = (struct table)HISTOGRAMS;
	return true;
}

u64 report_span(void)
{
	return window_clamp(recording.last) - window_clamp(recording.first);
}

static void as_json(const struct event *event)
{
	if (event->schema->role != ROLE_KERNEL ||
	    (window_clamp(event->time) == event->time && filter_has_cpu(event->cpu)))
		json_line(&out, event);
}

static void tidy_tracker_names(void)
{
	for (size_t i = 0; i < options.trackers.count; i++) {
		for (char *at = options.trackers.item[i]; *at; at++)
			*at = *at == '-' ? '_' : tolower((u8)*at);
	}
}

int report_main(void)
{
	static const char *const names[] = { "text", "json", "folded", "perfetto", NULL };
	static const struct format json_format = { .event = as_json };
	static const struct format *const formats[] = { &summary_format, &json_format,
							&folded_format, &perfetto_format };
	const struct format *chosen = formats[options_choose("format", options.format, names)];

	if (options.words.count != 1)
		misuse("report takes one file, or - for standard input");
	if (options.diff && chosen != &summary_format)
		misuse("--diff has only the text format");
	filter_init();
	window_init();
	tidy_tracker_names();
	output_open(options.output, 0600);
	if (options.diff) {
		diff(options.diff, options.words.item[0]);
	} else {
		if (chosen->begin)
			chosen->begin();
		report_read(options.words.item[0], chosen->event);
		if (chosen->end)
			chosen->end();
	}
	if (recording.damaged && options.output)
		die("%s is not written, because it would be partial", options.output);
	output_commit();
	return recording.damaged;
}
