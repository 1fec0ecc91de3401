/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "util.h"

enum command_bit {
	CHECK = 1 << 0,
	WATCH = 1 << 1,
	TOP = 1 << 2,
	LOCKS = 1 << 3,
	RECORD = 1 << 4,
	REPORT = 1 << 5,
	METRICS = 1 << 6,
};

struct command {
	const char *name;
	enum command_bit bit;
	int (*run)(void);
	const char *arguments, *purpose, *examples;
};

struct options {
	struct list words; /* the trackers, or report's file */
	char **command;	   /* what follows "--", or NULL */
	bool has_threshold;
	u64 threshold, duration, rows, buffer_kb;
	struct list pids, comms, cgroups, cpus, trackers;
	struct list sets, events;
	const char *output, *modules, *format, *by, *sort, *since, *until, *diff;
	const char *snapshot; /* the filter, which may be empty */
	bool json, history, load;
};

extern struct options options;

void options_parse(const struct command *command, int argc, char **argv);
int options_choose(const char *what, const char *given, const char *const *choices);
u64 options_duration(const char *what, const char *text);

int check_main(void);
int watch_main(void);
int top_main(void);
int locks_main(void);
int record_main(void);
int report_main(void);
int metrics_main(void);

#endif
