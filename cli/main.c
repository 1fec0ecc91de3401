// SPDX-License-Identifier: GPL-2.0
/* latency-tracker: says what stalled, and why. */
#include <trace-cmd.h>

#include "options.h"
#include "output.h"

#define TRACKERS_AND_COMMAND " [TRACKER...] [-- COMMAND...]"

static const struct command commands[] = {
	{ "check", CHECK, check_main, "",
	  "Say what works on this kernel, and how to fix what does not.",
	  "  latency-tracker check\n" },
	{ "watch", WATCH, watch_main, TRACKERS_AND_COMMAND, "Explain each stall as it happens.",
	  "  latency-tracker watch\n"
	  "  latency-tracker watch wakeup -t 2ms --cgroup /system.slice/nginx.service\n"
	  "  latency-tracker watch offcpu -t 20ms -- make\n" },
	{ "top", TOP, top_main, TRACKERS_AND_COMMAND,
	  "Show live percentiles, victims, culprits and stalls in progress.",
	  "  latency-tracker top\n"
	  "  latency-tracker top wakeup -d 10s >wakeup.txt\n" },
	{ "locks", LOCKS, locks_main, " [-- COMMAND...]",
	  "Count every contention on the kernel's locks.",
	  "  latency-tracker locks -d 10s\n"
	  "  latency-tracker locks --by lock --sort max -n 5 -- make -j8\n" },
	{ "record", RECORD, record_main, TRACKERS_AND_COMMAND, "Save stalls in a trace.dat.",
	  "  latency-tracker record -d 30s -o stalls.dat\n"
	  "  latency-tracker record --history --load -o build.dat -- make -j8\n"
	  "  latency-tracker record wakeup --snapshot='delay_ns > 50ms' -b 16M -o spike.dat\n" },
	{ "report", REPORT, report_main, " FILE",
	  "Summarize or convert a trace.dat, or the lines of watch --json.",
	  "  latency-tracker report stalls.dat\n"
	  "  latency-tracker report --diff before.dat after.dat\n"
	  "  latency-tracker report -f folded stalls.dat | flamegraph.pl --countname=us >stalls.svg\n"
	  "  journalctl --since 03:10 -o cat -u latency-tracker | latency-tracker report -\n" },
	{ "metrics", METRICS, metrics_main, "", "Write the loaded trackers' counts for Prometheus.",
	  "  latency-tracker metrics -o /var/lib/prometheus/node-exporter/latency-tracker.prom\n" },
	{}
};

static void overview(FILE *to)
{
	fputs("usage: latency-tracker COMMAND [OPTION...]\n\n", to);
	for (const struct command *command = commands; command->name; command++)
		fprintf(to, "  %-8s %s\n", command->name, command->purpose);
	fputs("\nExamples:\n", to);
	for (const struct command *command = commands; command->name; command++)
		fprintf(to, "%.*s\n", (int)strcspn(command->examples, "\n"), command->examples);
	fputs("\nMore: latency-tracker COMMAND --help, man latency-tracker\n",
	      to);
}

int main(int argc, char **argv)
{
	static const char *const asks_help[] = { "--help", "-h", "help", NULL };
	const char *names[sizeof(commands) / sizeof(struct command)] = {};
	const struct command *command;
	int status;

	if (argc < 2 || is_one_of(str(argv[1]), asks_help)) {
		overview(argc < 2 ? stderr : stdout);
		return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("latency-tracker " VERSION);
		return EXIT_SUCCESS;
	}
	for (int i = 0; commands[i].name; i++)
		names[i] = commands[i].name;
	command = &commands[options_choose("command", argv[1], names)];
	options_parse(command, argc - 1, argv + 1);

	tracecmd_set_loglevel(TEP_LOG_NONE);
	tzset();
	status = command->run();
	output_flush();
	run_at_end();
	return status;
}
