// SPDX-License-Identifier: GPL-2.0
/* record: stalls and the story around them, saved as they come or as a flight recorder does. */
#include <ctype.h>
#include <sys/utsname.h>

#include "events/explain.h"
#include "events/filter.h"
#include "events/histogram.h"
#include "events/tally.h"
#include "formats/datfile.h"
#include "live/modules.h"
#include "live/names.h"
#include "live/session.h"
#include "options.h"
#include "output.h"
#include "text.h"

#define BUFFER_KB  4096
#define TRIGGER_KB 256

static const char *const history[] = { "sched/sched_switch",	   "sched/sched_waking",
				       "sched/sched_wakeup",	   "sched/sched_wakeup_new",
				       "sched/sched_migrate_task", "sched/sched_process_fork",
				       "sched/sched_process_exec", "sched/sched_process_exit",
				       "sched/sched_process_free", "sched/sched_wait_task",
				       "sched/sched_process_wait", "task/task_newtask",
				       "task/task_rename",	   NULL };

static const char *const power[] = { "power/cpu_frequency", "power/cpu_idle", "power/cpu_idle_miss",
				     NULL };

static struct list first_notes;
static struct losses losses;
static struct ring *recorded;
static u64 nr_events, nr_stalls;
static bool begun, triggered;

static void add_note(struct list *notes, struct buf *line)
{
	list_add(notes, buf_str(line));
	buf_clear(line);
}

static void note_histograms(struct list *notes, const char *when)
{
	struct table set = HISTOGRAMS;
	struct buf line = {};

	for (size_t i = 0; i < session.nr_trackers; i++) {
		histograms_read(&set, session.tracker[i].name);
		for (size_t n = 0; n < set.count; n++) {
			const struct histogram *histogram = set.value[n];

			for (unsigned int b = 0; b < NR_BUCKETS; b++) {
				if (!histogram->bucket[b])
					continue;
				buf_printf(&line, "histogram at=%s tracker=%s kind=%s", when,
					   session.tracker[i].name,
					   histograms_kind(&set, histogram).s);
				buf_printf(&line, " low_ns=%llu high_ns=%llu count=%llu",
					   bucket_low(b), bucket_low(b + 1) - 1,
					   histogram->bucket[b]);
				add_note(notes, &line);
			}
		}
		table_clear(&set);
	}
	free(line.s);
}

static void note_knobs(struct buf *line, const char *tracker)
{
	struct list knobs = {};

	knob_names(tracker, &knobs);
	for (size_t i = 0; i < knobs.count; i++) {
		char *value = knob_read(tracker, knobs.item[i]);

		buf_printf(line, "knob tracker=%s name=%s value=", tracker, knobs.item[i]);
		text_escape(line, str(value));
		add_note(&first_notes, line);
		free(value);
	}
	list_free(&knobs);
}

/* The kernel has an event only for a change. */
static void note_frequencies(struct buf *line)
{
	for (int cpu = 0; cpu < recorded->nr_cpus; cpu++) {
		char *khz =
			file_read("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
		char *driver =
			file_read("/sys/devices/system/cpu/cpu%d/cpufreq/stats/total_trans", cpu);

		/* A CPU that picks its own frequency never tells, and has no such statistics. */
		if (khz && driver && isdigit((u8)*khz)) {
			buf_printf(line, "initial_frequency cpu_id=%d state=%s", cpu, khz);
			add_note(&first_notes, line);
		}
		free(driver);
		free(khz);
	}
}

static void take_first_notes(void)
{
	struct buf line = {};
	struct utsname name;

	uname(&name);
	buf_printf(&line,
		   "recording_start wall_offset_ns=%llu cpus=%d snapshot=%d kernel=", wall_offset,
		   recorded->nr_cpus, !!options.snapshot);
	text_escape(&line, str(name.release));
	buf_puts(&line, " host=");
	text_escape(&line, str(name.nodename));
	add_note(&first_notes, &line);
	for (size_t i = 0; i < session.nr_trackers; i++)
		note_knobs(&line, session.tracker[i].name);
	if (options.load && !options.snapshot)
		note_frequencies(&line);
	note_histograms(&first_notes, "start");
	free(line.s);
}

static void write_notes(struct list *notes, const struct event *at)
{
	for (size_t i = 0; i < notes->count; i++)
		datfile_note(at, str(notes->item[i]));
	list_free(notes);
}

/* A snapshot begins with the oldest event that its ring still has. */
static void begin(u64 stamp)
{
	struct event at = { .stamp = options.snapshot ? stamp : session.start, .cpu = -1 };

	if (begun)
		return;
	begun = true;
	write_notes(&first_notes, &at);
	if (options.history)
		tasks_note_all(&at);
}

static void save_note(const struct event *at, struct str line)
{
	begin(at->stamp);
	datfile_note(at, line);
}

static void save(const struct event *event)
{
	static struct buf line;

	begin(event->stamp);
	if (event->schema->role == ROLE_LOST) {
		losses_add(&losses, event);
		if (str_is(event_text(event, K_REASON), "overflow"))
			datfile_gap(event->cpu, event_number(event, K_COUNT));
		event_print_note(buf_clear(&line), event);
		datfile_note(event, buf_str(&line));
		return;
	}
	datfile_add(event);
	tasks_learn(event);
	nr_events++;
	nr_stalls += event_is_wait(event);
}

static void show_progress(void)
{
	progress("%llu events, %llu stalls, %llu lost", nr_events, nr_stalls, losses.count);
}

static void on_trigger(const struct event *event)
{
	if (triggered || !event_is_wait(event))
		return;
	ring_write(recorded, "tracing_on", "0");
	triggered = true;
	stop();
	explain(&out, event);
}

/* The user's filter in ftrace's terms: durations become nanoseconds. NULL if there is none. */
static char *snapshot_filter(void)
{
	const char *at = options.snapshot;
	struct buf filter = {};
	u64 ns;

	if (parse_duration(at, &ns))
		return format("delay_ns >= %llu", ns);
	while (*at) {
		size_t len = *at == '"' || *at == '\'' ? strcspn(at + 1, (char[]){ *at, 0 }) + 2 :
			     strcspn(at, " \t()<>=!&|~\"'") ?:
							      1;
		char *word = must(strndup(at, len));

		if (parse_duration(word, &ns))
			buf_unsigned(&filter, ns);
		else
			buf_puts(&filter, word);
		at += strlen(word);
		free(word);
	}
	return filter.s;
}

/* Returns whether the event has the fields that the filter names. */
static bool arm_event(struct ring *trigger, const struct tracker *tracker, const char *event,
		      const char *wanted)
{
	char *ours = tracker_filter(tracker), *filter, *freeze;
	bool armed;

	filter = wanted ? format("(%s) && (%s)", ours, wanted) : format("%s", ours);
	freeze = format("traceoff if %s", filter);
	armed = !ring_write_event(trigger, event, "filter", filter);
	if (armed)
		ring_enable(trigger, event);
	/* If the kernel can judge alone, the ring stops even while this command gets no CPU. */
	if (armed && !filter_is_set() && !options.command && !options.sets.count &&
	    !strstr(event, "/custom_"))
		ring_write_event(recorded, event, "trigger", freeze);
	free(freeze);
	free(filter);
	free(ours);
	return armed;
}

/* A second, small instance gets only the stalls that match, and so only it has to be read. */
static struct ring *arm(void)
{
	struct ring *trigger = ring_open(TRIGGER_KB, 0);
	char *wanted = snapshot_filter();
	bool armed = false;

	for (size_t i = 0; i < session.nr_trackers; i++) {
		const struct tracker *tracker = &session.tracker[i];

		for (size_t n = 0; !tracker->stream && n < tracker->events.count; n++)
			armed |= arm_event(trigger, tracker, tracker->events.item[n], wanted);
	}
	if (!armed)
		misuse("no event of these trackers accepts the filter '%s'; write one such as '%s'",
		       options.snapshot, "delay_ns > 50ms && comm == \"nginx\"");
	free(wanted);
	session_follow(trigger);
	recorded->forgets = true;
	return trigger;
}

static void enable_events(void)
{
	for (const char *const *event = history; options.history && *event; event++)
		ring_enable(recorded, *event);
	for (const char *const *event = power; options.load && *event; event++) {
		if (!ring_enable_matching(recorded, *event))
			notice("this kernel has no event %s", *event);
	}
	for (size_t i = 0; i < options.events.count; i++) {
		if (!ring_enable_matching(recorded, options.events.item[i]))
			misuse("no event matches '%s'; for the choices run: trace-cmd list -e",
			       options.events.item[i]);
	}
}

static void finish(struct list *last_notes)
{
	struct event end = { .stamp = clock_ns(CLOCK_MONOTONIC), .cpu = -1 };
	struct buf text = {};

	begin(end.stamp);
	list_add(last_notes, str("recording_end"));
	write_notes(last_notes, &end);
	progress("writing %s", options.output);
	tasks_cmdlines(&text);
	output_flush();
	datfile_finish(recorded, buf_str(&text));
	progress_end();
	losses_show(buf_clear(&text), &losses, true);
	notice("wrote %s: %llu events, of which %llu are stalls%.*s", options.output, nr_events,
	       nr_stalls, (int)text.len - !!text.len, text.s);
	free(text.s);
}

int record_main(void)
{
	static const struct listener saver = { save, show_progress, SEC / 10, .quiet = true };
	static const struct listener waiter = { on_trigger, .quiet = true };
	struct list last_notes = {};
	struct ring *trigger = NULL;
	int status;

	options.output = options.output ?: "trace.dat";
	options.history |= !!options.snapshot;
	session_begin();
	if (!have_program("trace-cmd"))
		die("record needs trace-cmd; run: sudo apt install trace-cmd");
	session_choose();
	if (options.load)
		session_add("sched_load", true);
	session_commit();
	recorded = session_ring(BUFFER_KB, 25);
	enable_events();
	if (options.snapshot)
		trigger = arm();
	datfile_open(options.output, recorded->nr_cpus);

	session_start(recorded);
	take_first_notes();
	if (options.history)
		tasks_scan();
	if (trigger) {
		ring_write(trigger, "tracing_on", "1");
		session_announce("waiting for a stall of");
		status = session_run(trigger, &waiter);
		ring_write(recorded, "tracing_on", "0");
		note_histograms(&last_notes, "end");
		tasks_scan();
		names_record(save_note);
		session_drain(recorded, &saver);
		if (!triggered)
			notice("no stall matched; saving the history as it stands");
	} else {
		names_record(save_note);
		session_announce("recording");
		status = session_run(recorded, &saver);
		note_histograms(&last_notes, "end");
	}
	finish(&last_notes);
	return status;
}
