/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that trace share: choosing trackers, and following their events. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "live/ring.h"

struct tracker {
	char *name;
	struct list events;	/* "system/name" */
	u64 threshold;		/* this command's, whatever the knob says meanwhile */
	const char *kind_field; /* with @kinds, which waits this command wants */
	struct list kinds;
	bool stream; /* of samples, not of waits */
	char *first_stats;
	u64 skipped; /* how much of the rate limit's toll has been shown */
};

struct session {
	struct tracker *tracker;
	size_t nr_trackers;
	u64 start; /* monotonic */
};

struct listener {
	void (*event)(const struct event *event);
	void (*tick)(void); /* after each batch of events */
	u64 period;	    /* the longest time between ticks, or 0 */
	bool quiet;	    /* writes nothing to standard output */
};

extern struct session session;

/* trackers.c */
void session_begin(void);
void session_choose(void);
struct tracker *session_add(const char *name, bool needed);
void session_commit(void);
struct tracker *session_tracker(struct str name);
bool tracker_wants(const struct tracker *tracker, struct str kind);
bool tracker_counts_only_ours(const struct tracker *tracker);
char *tracker_filter(const struct tracker *tracker);
void tracker_events(const char *name, struct list *events);

/* session.c */
struct ring *session_ring(u64 default_kb, unsigned int wake_percent);
void session_follow(struct ring *ring);
void session_start(struct ring *ring);
bool session_wants(const struct event *event);
int session_run(struct ring *ring, const struct listener *listener);
void session_drain(struct ring *ring, const struct listener *listener);
void session_announce(const char *doing);

#endif
