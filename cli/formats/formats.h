/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a file of events, and the formats that a report can have. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include "events/event.h"
#include "table.h"

/* What is known about the file that is being read. */
struct recording {
	const char *name;
	u64 first, last; /* the times of its first event and of its last */
	u64 wall_offset;
	char *machine; /* escaped */
	bool begun, snapshot, ended, damaged;
	struct table at_start, at_end; /* histograms */
};

extern struct recording recording;

struct format {
	void (*begin)(void);
	void (*event)(const struct event *event);
	void (*end)(void);
};

extern const struct format summary_format, folded_format, perfetto_format;

/* input.c */
void input_read(const char *path, void (*take)(struct event *event));

/* report.c */
void report_read(const char *path, void (*take)(const struct event *event));
bool report_histograms(struct table *measured);
u64 report_span(void);

/* diff.c */
void diff(const char *before, const char *after);

/* residency.c */
void residency_add(const struct event *event);
void residency_show(struct buf *to);

#endif
