// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>

#include "options.h"
#include "text.h"

#define TRACING	   (WATCH | TOP | LOCKS | RECORD)
#define FILTERING  (TRACING | REPORT)
#define FIRST_LONG 256

struct options options;

struct spec {
	const char *name;
	char letter;
	unsigned int commands;
	const char *argument;
	void (*parse)(const struct spec *spec, const char *text);
	void *to;
	const char *help;
};

/* The index of @given in @choices; 0 if it is NULL. */
int options_choose(const char *what, const char *given, const char *const *choices)
{
	struct list all = {};

	for (int i = 0; choices[i]; i++) {
		if (!given || !strcasecmp(given, choices[i]))
			return i;
	}
	for (int i = 0; choices[i]; i++)
		list_add(&all, str(choices[i]));
	misuse("no %s '%s'; choose from: %s", what, given, list_join(&all, ", "));
}

u64 options_duration(const char *what, const char *text)
{
	u64 ns;

	if (!parse_duration(text, &ns))
		misuse("%s takes a number with its unit (ns, us, ms, s, m or h), not '%s'",
		       what, text);
	return ns;
}

static void as_flag(const struct spec *spec, const char *text)
{
	*(bool *)spec->to = true;
}

static void as_text(const struct spec *spec, const char *text)
{
	*(const char **)spec->to = text ?: "";
}

static void as_item(const struct spec *spec, const char *text)
{
	list_add(spec->to, str(text));
}

/* An empty variable in a script must not widen a filter to everything. */
static void as_list(const struct spec *spec, const char *text)
{
	size_t before = ((struct list *)spec->to)->count;

	list_split(spec->to, text);
	if (((struct list *)spec->to)->count == before)
		misuse("--%s needs a value", spec->name);
}

static void as_threshold(const struct spec *spec, const char *text)
{
	options.threshold = options_duration("--threshold", text);
	options.has_threshold = true;
}

static void as_duration(const struct spec *spec, const char *text)
{
	options.duration = options_duration("--duration", text);
	if (!options.duration)
		misuse("--duration must be more than 0");
}

static void as_count(const struct spec *spec, const char *text)
{
	if (!parse_number(text, spec->to) || !*(u64 *)spec->to)
		misuse("--%s takes a number from 1 up, not '%s'", spec->name, text);
}

static void as_size(const struct spec *spec, const char *text)
{
	static const char *const units[] = { "k",   "kb", "kib", "m",	"mb",
					     "mib", "g",  "gb",	 "gib", NULL };
	char *unit;
	double kb = strtod(text, &unit);

	unit += strspn(unit, " ");
	for (int i = 0; units[i]; i++) {
		double scaled = kb * (1 << i / 3 * 10);

		if (!strcasecmp(unit, units[i]) && scaled >= 8 && scaled <= 1 << 24) {
			options.buffer_kb = scaled;
			return;
		}
	}
	misuse("--%s takes a size from 8K to 16G, such as 4M, not '%s'", spec->name, text);
}

static const struct spec specs[] = {
	{ "threshold", 't', FILTERING, "TIME", as_threshold, NULL,
	  "only waits at least this long, such as 5ms" },
	{ "duration", 'd', FILTERING, "TIME", as_duration, NULL, "stop after this long" },
	{ "pid", 'p', FILTERING, "LIST", as_list, &options.pids,
	  "only these threads or processes" },
	{ "comm", 0, FILTERING, "LIST", as_list, &options.comms,
	  "only tasks with these names or globs" },
	{ "cgroup", 0, FILTERING, "LIST", as_list, &options.cgroups,
	  "only these cgroups and those below: /paths, or parts of paths" },
	{ "cpus", 'c', FILTERING, "LIST", as_list, &options.cpus,
	  "only waits that end on these CPUs, such as 0-3,8" },
	{ "set", 0, TRACING, "TRACKER.KNOB=VALUE", as_item, &options.sets,
	  "set a knob until the command ends" },
	{ "json", 0, WATCH, NULL, as_flag, &options.json, "write one JSON object a line" },
	{ "by", 0, WATCH, "GROUP", as_text, &options.by,
	  "group_by for the trackers that it loads; cgroup serves metrics" },
	{ "by", 0, LOCKS, "GROUP", as_text, &options.by,
	  "a row for each caller (default), task, lock, cgroup or owner" },
	{ "sort", 's', LOCKS, "COLUMN", as_text, &options.sort,
	  "by total (default), count, max or avg" },
	{ "rows", 'n', TOP | LOCKS | REPORT, "N", as_count, &options.rows,
	  "at most this many rows in a table" },
	{ "rows", 'n', METRICS, "N", as_count, &options.rows,
	  "at most this many cgroups for each tracker (50)" },
	{ "output", 'o', RECORD | REPORT | METRICS, "FILE", as_text, &options.output,
	  "write this file, whole or not at all" },
	{ "history", 0, RECORD, NULL, as_flag, &options.history,
	  "add the scheduler's events, and each task's process and executable" },
	{ "load", 0, RECORD, NULL, as_flag, &options.load,
	  "add sched_load, and CPU frequency and idle events" },
	{ "event", 'e', RECORD, "EVENT", as_list, &options.events,
	  "add a kernel event: SYSTEM:NAME, NAME or SYSTEM, or a glob" },
	{ "snapshot", 0, RECORD, "[=FILTER]", as_text, &options.snapshot,
	  "keep the history in a ring; save it at the first matching stall" },
	{ "buffer", 'b', TRACING, "SIZE", as_size, NULL,
	  "size of each CPU's ring buffer, such as 16M" },
	{ "format", 'f', REPORT, "FORMAT", as_text, &options.format,
	  "text (default), json, folded or perfetto" },
	{ "tracker", 0, REPORT, "LIST", as_list, &options.trackers, "only these trackers" },
	{ "since", 0, REPORT, "WHEN", as_text, &options.since,
	  "from 03:10, '2026-05-01 03:10:30', @EPOCH, or 5s into the file" },
	{ "until", 0, REPORT, "WHEN", as_text, &options.until, "up to such a time" },
	{ "diff", 0, REPORT, "BEFORE", as_text, &options.diff,
	  "set an earlier recording's histograms beside this one's" },
	{ "modules", 0, TRACING | CHECK, "FOLDER", as_text, &options.modules,
	  "load modules from this build tree, not the installed ones" },
	{ "help", 'h', ~0U, NULL, NULL, NULL, "show this" },
	{}
};

static void help(const struct command *command)
{
	printf("usage: latency-tracker %s [OPTION...]%s\n\n%s\n\n", command->name,
	       command->arguments, command->purpose);
	for (const struct spec *spec = specs; spec->name; spec++) {
		const char *argument = spec->argument ?: "";
		int width;

		if (!(spec->commands & command->bit))
			continue;
		width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s%s%s", spec->name, *argument == '[' ? "" : " ", argument);
		printf("%*s%s\n", MAX(27 - width, 2), "", spec->help);
	}
	printf("\nExamples:\n%s", command->examples);
	exit(EXIT_SUCCESS);
}

static __noreturn void refuse(const struct command *command, const char *word)
{
	struct buf all = {};

	for (const struct spec *spec = specs; spec->name; spec++) {
		if (spec->commands & command->bit)
			buf_printf(&all, " --%s", spec->name);
	}
	misuse("%s has no option '%s'; choose from:%s", command->name, word, all.s);
}

static const struct spec *find(const struct command *command, int code)
{
	if (code >= FIRST_LONG)
		return &specs[code - FIRST_LONG];
	for (const struct spec *spec = specs; spec->name; spec++) {
		if (spec->letter == code && spec->commands & command->bit)
			return spec;
	}
	return NULL;
}

static void take_rest(const struct command *command, char **rest)
{
	if (command->bit & TRACING && *rest)
		options.command = rest;
	for (; !options.command && *rest; rest++)
		list_add(&options.words, str(*rest));
	if (options.words.count && command->bit & (CHECK | LOCKS | METRICS))
		misuse("%s takes no argument such as '%s'", command->name, options.words.item[0]);
}

/* @argv starts with the command's name. */
void options_parse(const struct command *command, int argc, char **argv)
{
	struct option longs[sizeof(specs) / sizeof(struct spec)] = {}, *next = longs;
	char letters[64] = "-:", *letter = letters + strlen(letters);
	const struct spec *spec;
	int code;

	for (spec = specs; spec->name; spec++) {
		int argument = !spec->argument	      ? no_argument :
			       *spec->argument == '[' ? optional_argument :
							required_argument;

		if (!(spec->commands & command->bit))
			continue;
		*next++ = (struct option){ spec->name, argument, NULL, FIRST_LONG + spec - specs };
		if (spec->letter)
			letter += sprintf(letter, "%c%s", spec->letter, argument ? ":" : "");
	}
	while ((code = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (code == 1 && command->bit == REPORT) {
			list_add(&options.words, str(optarg));
		} else if (code == 1) {
			list_split(&options.words, optarg);
		} else if (code == ':') {
			spec = find(command, optopt);
			misuse("--%s needs its %s", spec->name, spec->argument);
		} else if (code == '?') {
			refuse(command, optopt && optopt < FIRST_LONG ? format("-%c", optopt) :
									argv[optind - 1]);
		} else {
			spec = find(command, code);
			if (!spec->parse)
				help(command);
			spec->parse(spec, optarg);
		}
	}
	take_rest(command, argv + optind);
}
