/* SPDX-License-Identifier: GPL-2.0 */
/* An ftrace instance of this command's own, and reading its events in order. */
#ifndef CLI_RING_H
#define CLI_RING_H

#include <poll.h>

#include "events/event.h"

struct ring {
	struct tracefs_instance *instance;
	struct list events; /* "system/name" of those that are enabled */
	int nr_cpus;
	struct ring_cpu *cpu;
	struct pollfd *poll; /* one for each CPU, and a spare */
	bool forgets;	     /* a flight recorder's old events are not lost ones */
};

/* What to add to a stamp to get the time since the epoch. */
extern u64 wall_offset;

void wall_offset_update(void);
struct ring *ring_open(u64 size_kb, unsigned int wake_percent);
int ring_write(struct ring *ring, const char *file, const char *text);
int ring_write_event(struct ring *ring, const char *event, const char *file, const char *text);
void ring_enable(struct ring *ring, const char *event);
bool ring_enable_matching(struct ring *ring, const char *pattern);
void ring_drain(struct ring *ring, void (*take)(struct event *event));
bool ring_has_more(const struct ring *ring);

#endif
