// SPDX-License-Identifier: GPL-2.0
/* The loop of a command that traces: from the ring buffer to a listener, until the end. */
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "events/filter.h"
#include "live/modules.h"
#include "live/names.h"
#include "live/session.h"
#include "options.h"
#include "output.h"
#include "table.h"
#include "text.h"

#define FORK_EVENT "sched_process_fork"
#define PID_LIMIT  BIT(22)

/* Between batches, so that its own wakeups cannot feed the command. */
#define REST (5 * MSEC)

static const struct listener *listener;
static u8 followed[PID_LIMIT / NBBY];
static pid_t child, first_child;
static int child_status;

/* An instance in which the trackers' events are enabled. */
struct ring *session_ring(u64 default_kb, unsigned int wake_percent)
{
	struct ring *ring = ring_open(options.buffer_kb ?: default_kb, wake_percent);

	for (size_t i = 0; i < session.nr_trackers; i++) {
		const struct tracker *tracker = &session.tracker[i];
		char *wanted = tracker_filter(tracker);
		/* An event that is not wanted may still tell of losses. */
		char *filter = format("(%s) || skipped != 0", wanted);

		for (size_t n = 0; n < tracker->events.count; n++) {
			const char *event = tracker->events.item[n];

			if (!tracker->stream && !strstr(event, "/custom_") &&
			    ring_write_event(ring, event, "filter", filter))
				die("cannot filter %s by %s: %m", event, filter);
			ring_enable(ring, event);
		}
		free(filter);
		free(wanted);
	}
	session_follow(ring);
	return ring;
}

/* Enable what it takes to know the children of COMMAND. */
void session_follow(struct ring *ring)
{
	if (options.command)
		ring_enable(ring, "sched/" FORK_EVENT);
}

void session_start(struct ring *ring)
{
	wall_offset_update();
	session.start = clock_ns(CLOCK_MONOTONIC);
	ring_write(ring, "tracing_on", "1");
	for (size_t i = 0; i < session.nr_trackers; i++)
		session.tracker[i].first_stats = status_read(session.tracker[i].name, "stats");
}

/* Tell the user that tracing has begun. */
void session_announce(const char *doing)
{
	struct buf text = {};

	for (size_t i = 0; i < session.nr_trackers; i++) {
		const struct tracker *tracker = &session.tracker[i];

		buf_printf(&text, "%s%s", i ? ", " : "", tracker->name);
		if (tracker->threshold)
			buf_printf(&text, " over %s", duration_label(tracker->threshold).s);
	}
	notice("%s %s%s", doing, text.s,
	       options.duration || options.command || !isatty(STDERR_FILENO) ? "" :
									       "; Ctrl-C ends it");
	free(text.s);
}

static bool is_followed(u64 pid)
{
	return pid < PID_LIMIT && isset(followed, pid);
}

/* A pid that comes round again is followed or not as its new parent is. */
static void follow_fork(const struct event *event)
{
	u64 pid = event_field(event, "child_pid")->number;

	if (pid >= PID_LIMIT || (event->context == getpid() && pid == (u64)first_child))
		return;
	if (is_followed(event->context))
		setbit(followed, pid);
	else
		clrbit(followed, pid);
}

/* COMMAND is a copy of this program until it has been executed. */
static bool is_ourselves(const struct event *event)
{
	static char comm[16];
	static pid_t self;

	if (!self) {
		self = getpid();
		prctl(PR_GET_NAME, comm);
	}
	return event_number(event, K_TGID) == (u64)self ||
	       (first_child && event_number(event, K_PID) == (u64)first_child &&
		str_is(event_text(event, K_COMM), comm));
}

/* Whether a tracker's event, or a line of its "pending", is what the user asked for. */
bool session_wants(const struct event *event)
{
	const struct tracker *tracker = session_tracker(event_tracker(event));

	if (!tracker || is_ourselves(event))
		return false;
	if (event_is_wait(event) && event_number(event, K_DELAY_NS) < tracker->threshold)
		return false;
	if (tracker->kinds.count &&
	    !tracker_wants(tracker, event_field(event, tracker->kind_field)->text))
		return false;
	if (options.command && (event_is_wait(event) || event_has(event, K_PID)) &&
	    !is_followed(event_number(event, K_PID)) && !is_followed(event_number(event, K_TGID)))
		return false;
	return filter_passes(event);
}

static void tell_lost(const struct event *at, const char *reason, struct tracker *tracker,
		      u64 count)
{
	struct event lost;

	event_lost(&lost, at, reason, str(tracker->name), count);
	listener->event(&lost);
}

static void take(struct event *event)
{
	struct tracker *tracker;

	if (event->schema->role > ROLE_SAMPLE) {
		if (options.command && event_is(event, FORK_EVENT))
			follow_fork(event);
		listener->event(event);
		return;
	}
	tracker = session_tracker(event_tracker(event));
	if (tracker && event_number(event, K_SKIPPED)) {
		tracker->skipped += event_number(event, K_SKIPPED);
		tell_lost(event, "rate_limit", tracker, event_number(event, K_SKIPPED));
	}
	names_fill(event);
	if (session_wants(event))
		listener->event(event);
}

void session_drain(struct ring *ring, const struct listener *to)
{
	listener = to;
	ring_drain(ring, take);
}

static u64 growth(const struct tracker *tracker, const char *stats, const char *name)
{
	u64 now = status_number(stats, name), then = status_number(tracker->first_stats, name);

	return now - MIN(now, then);
}

/* What no later event could tell of. A wait that began before the tracker did is no loss. */
static void tell_last_losses(struct tracker *tracker, const char *stats, bool rate_limit)
{
	u64 held = growth(tracker, stats, "rate_limited") +
		   growth(tracker, stats, "timeouts_rate_limited");
	struct event end = { .stamp = clock_ns(CLOCK_MONOTONIC), .cpu = -1 };

	end.time = end.stamp + wall_offset;
	if (rate_limit && held > tracker->skipped)
		tell_lost(&end, "rate_limit", tracker, held - tracker->skipped);
	for (const char *line = stats; (line = strstr(line, "\ndropped_")); line++) {
		char *name = str_dup(bytes(line + 1, strcspn(line + 1, " ")));

		if (strcmp(name, "dropped_unpaired") && growth(tracker, stats, name))
			tell_lost(&end, name, tracker, growth(tracker, stats, name));
		free(name);
	}
}

static void on_child(int number)
{
}

static void end_child(void)
{
	if (child)
		kill(child, SIGTERM);
}

static void start_child(void)
{
	struct sigaction action = { .sa_handler = on_child, .sa_flags = SA_RESTART };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t defaults;
	int err;

	sigaction(SIGCHLD, &action, NULL);
	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);
	if (options.json)
		posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
	err = posix_spawnp(&child, options.command[0], &files, &attributes, options.command,
			   environ);
	if (err)
		fail(err == ENOENT ? 127 : 126, "cannot run %s: %s", options.command[0],
		     strerror(err));
	posix_spawn_file_actions_destroy(&files);
	first_child = child;
	setbit(followed, child);
	at_end(end_child);
}

static bool is_over(u64 now)
{
	int status;

	if (child && waitpid(child, &status, WNOHANG) == child) {
		child = 0;
		if (!stopping())
			child_status =
				WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		stop();
	}
	if (options.duration && now - session.start >= options.duration)
		stop();
	return stopping();
}

/* Returns false if the session is over. */
static bool wait_for_events(struct ring *ring)
{
	u64 now = clock_ns(CLOCK_MONOTONIC), wait = listener->period ?: 3600 * SEC;
	struct pollfd *output = &ring->poll[ring->nr_cpus];
	u64 expiry = symbols_expire(now);
	sigset_t none;

	wait = MIN(wait, expiry);
	if (options.duration)
		wait = MIN(wait, options.duration - MIN(options.duration, now - session.start));
	for (int i = 0; i < ring->nr_cpus; i++)
		wait = ring->poll[i].fd < 0 ? MIN(wait, SEC) : wait;
	if (ring_has_more(ring))
		wait = MIN(wait, 20 * REST);
	*output = (struct pollfd){ listener->quiet ? -1 : STDOUT_FILENO };

	sigemptyset(&none);
	signals_hold(true);
	if (!is_over(now))
		ppoll(ring->poll, ring->nr_cpus + 1, &(struct timespec){ wait / SEC, wait % SEC },
		      &none);
	signals_hold(false);
	if (output->revents)
		stop();
	return !is_over(clock_ns(CLOCK_MONOTONIC));
}

/* Runs COMMAND, if there is one, and returns its status. */
int session_run(struct ring *ring, const struct listener *to)
{
	char *stats[session.nr_trackers];

	listener = to;
	if (options.command)
		start_child();
	while (wait_for_events(ring)) {
		/* A recording keeps to one offset; otherwise follow the clock when it is set. */
		if (!listener->quiet)
			wall_offset_update();
		ring_drain(ring, take);
		if (listener->tick)
			listener->tick();
		if (!stopping())
			usleep(REST / USEC);
	}

	for (size_t i = 0; i < session.nr_trackers; i++)
		stats[i] = status_read(session.tracker[i].name, "stats");
	ring_write(ring, "tracing_on", "0");
	ring_drain(ring, take);
	for (size_t i = 0; i < session.nr_trackers; i++) {
		const struct tracker *tracker = &session.tracker[i];

		tell_last_losses(&session.tracker[i], stats[i],
				 list_has(&ring->events, tracker->events.item[0]));
		free(stats[i]);
	}
	filter_finish();
	return child_status;
}
