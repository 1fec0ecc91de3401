// SPDX-License-Identifier: GPL-2.0
/* top: percentiles, victims, culprits and stalls in progress, live or once. */
#include <curses.h>
#include <locale.h>

#include "events/explain.h"
#include "events/histogram.h"
#include "events/tally.h"
#include "live/modules.h"
#include "live/session.h"
#include "options.h"
#include "output.h"
#include "text.h"

#define BUFFER_KB      1024
#define PLAIN_DURATION (5 * SEC)
#define PLAIN_ROWS     10
#define PLAIN_BARS     16

/* The titles, gaps and "and more" lines of the chart and the three lists. */
#define FRAME_LINES 10

static struct table at_start = HISTOGRAMS;
static struct tally tally;
static struct losses losses;
static size_t charted;

static struct table pending = TABLE_OF(struct total);

static void count(const struct event *event)
{
	if (event->schema->role == ROLE_STALL)
		tally_add(&tally, event);
	else if (event->schema->role == ROLE_LOST)
		losses_add(&losses, event);
}

/* What a tracker has measured since the start, of the kinds that are wanted. */
static void measure(const struct tracker *tracker, struct histogram *sum)
{
	struct table kinds = HISTOGRAMS;

	*sum = (struct histogram){};
	histograms_read(&kinds, tracker->name);
	histograms_subtract(&kinds, &at_start);
	tally_exact_max(&tally, &kinds);
	for (size_t i = 0; i < kinds.count; i++) {
		if (!tracker->kind_field || !strcmp(tracker->kind_field, "vector") ||
		    tracker_wants(tracker, histograms_kind(&kinds, kinds.value[i])))
			histogram_merge(sum, kinds.value[i]);
	}
	table_clear(&kinds);
}

static bool note_pending(const struct event *event)
{
	const struct tracker *tracker = session_tracker(event_tracker(event));
	bool idle = kind_is_idle(event_kind(event));
	u64 ns = event_number(event, K_DELAY_NS);
	static struct buf key;

	/* Sleepers come last, and there may be very many. */
	if (!session_wants(event))
		return !idle || !tracker || tracker_wants(tracker, event_kind(event));
	buf_add(buf_clear(&key), event_tracker(event));
	buf_putc(&key, ' ');
	explain_victim(&key, event);
	buf_putc(&key, ' ');
	explain_cause(&key, event);
	*(struct total *)table_get(&pending, buf_str(&key)) = (struct total){ 1, ns, ns, idle };
	return !idle || pending.count < MAX(options.rows, 100);
}

static size_t lines_in(const struct buf *text)
{
	size_t lines = 0;

	for (size_t i = 0; i < text->len; i++)
		lines += text->s[i] == '\n';
	return lines;
}

static void chart(struct buf *to, const char *name, const struct histogram *histogram, size_t bars)
{
	if (histogram->count) {
		buf_printf(to, "\nHistogram of %s\n", name);
		histogram_chart(to, &histogram, 1, bars);
	}
}

/* With a @height it fits a screen, and has only the chosen tracker's histogram. */
static void render(struct buf *to, size_t height)
{
	struct histogram *sums = must(calloc(session.nr_trackers, sizeof(*sums)));
	size_t rows = PLAIN_ROWS, spare;
	bool wider = false;

	buf_printf(to, "latency-tracker top, %s%s\n",
		   duration_label(clock_ns(CLOCK_MONOTONIC) - session.start).s,
		   height ? "    Tab: next histogram    q: quit" : "");
	histogram_heading(to, "All waits");
	table_clear(&pending);
	for (size_t i = 0; i < session.nr_trackers; i++) {
		const struct tracker *tracker = &session.tracker[i];

		measure(tracker, &sums[i]);
		histogram_row(to, str(tracker->name), &sums[i]);
		status_events(tracker->name, "pending", note_pending);
		wider |= !tracker_counts_only_ours(tracker);
	}
	if (wider)
		buf_puts(to, "These figures count all tasks; the lists below are filtered.\n");
	losses_show(to, &losses, !height);

	if (height) {
		spare = height - MIN(height, lines_in(to) + FRAME_LINES);
		rows = MAX(spare / 6, 1);
		chart(to, session.tracker[charted].name, &sums[charted],
		      MAX(spare - MIN(spare, 3 * rows), 3));
	}
	for (size_t i = 0; !height && i < session.nr_trackers; i++)
		chart(to, session.tracker[i].name, &sums[i], PLAIN_BARS);
	tally_table(to, "Stalls in progress", &pending, options.rows ?: rows);
	tally_table(to, "Victims", &tally.victims, options.rows ?: rows);
	tally_table(to, "Culprits", &tally.culprits, options.rows ?: rows);
	free(sums);
}

static void draw(void)
{
	static struct buf screen;
	struct str rest, line;

	render(buf_clear(&screen), LINES);
	rest = buf_str(&screen);
	erase();
	for (int row = 0; row < LINES && str_next(&rest, "\n", &line); row++) {
		bool title = row == 1 || (row && line.len && line.s[-2] == '\n');

		mvaddnstr(row, 0, line.s, MIN((int)line.len, COLS));
		if (title)
			mvchgat(row, 0, -1, A_REVERSE, 0, NULL);
	}
	refresh();
}

static void tick(void)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);
	static u64 drawn;
	int key;

	while ((key = getch()) != ERR) {
		if (key == 'q' || key == 'Q')
			stop();
		else if (key == '\t' || key == KEY_DOWN || key == KEY_RIGHT)
			charted = (charted + 1) % session.nr_trackers;
		else if (key == KEY_BTAB || key == KEY_UP || key == KEY_LEFT)
			charted = (charted ?: session.nr_trackers) - 1;
		drawn = 0;
	}
	if (now - drawn >= SEC) {
		draw();
		drawn = now;
	}
}

static void close_screen(void)
{
	if (!isendwin())
		endwin();
}

/* Returns false on a terminal that cannot have one. */
static bool open_screen(void)
{
	setlocale(LC_CTYPE, "");
	if (!output_is_terminal() || !strcmp(getenv("TERM") ?: "dumb", "dumb") ||
	    !newterm(NULL, stdout, isatty(STDIN_FILENO) ? stdin : fopen("/dev/null", "re")))
		return false;
	at_end(close_screen);
	cbreak();
	noecho();
	curs_set(0);
	nodelay(stdscr, true);
	keypad(stdscr, true);
	return true;
}

int top_main(void)
{
	static struct listener listener = { .event = count, .period = SEC / 10 };
	struct ring *ring;
	int status;

	tally_init(&tally);
	session_begin();
	session_choose();
	session_commit();
	ring = session_ring(BUFFER_KB, 25);
	for (size_t i = 0; i < session.nr_trackers; i++)
		histograms_read(&at_start, session.tracker[i].name);
	session_start(ring);
	if (open_screen()) {
		listener.tick = tick;
	} else {
		if (!options.duration && !options.command)
			options.duration = PLAIN_DURATION;
		session_announce("measuring");
	}
	status = session_run(ring, &listener);
	if (listener.tick)
		close_screen();
	render(&out, 0);
	return status;
}
