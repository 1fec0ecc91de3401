/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Making a trace.dat. Events are packed into ring-buffer pages again, a file for each CPU,
 * because only then can they be filtered by cgroup and ancestry and have notes among them.
 * "trace-cmd restore" makes the trace.dat from those files.
 */
#ifndef CLI_DATFILE_H
#define CLI_DATFILE_H

#include "live/ring.h"

void datfile_open(const char *path, int nr_cpus);
void datfile_add(const struct event *event);
void datfile_note(const struct event *at, struct str line);
void datfile_gap(int cpu, u64 missing);
void datfile_finish(const struct ring *ring, struct str cmdlines);

/* tasks.c */
void tasks_scan(void);
void tasks_note_all(const struct event *at);
void tasks_learn(const struct event *event);
void tasks_cmdlines(struct buf *to);

#endif
