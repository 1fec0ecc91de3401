// SPDX-License-Identifier: GPL-2.0
/* metrics: what the loaded trackers have counted, in Prometheus's text format. */
#include "events/histogram.h"
#include "live/claims.h"
#include "live/modules.h"
#include "live/names.h"
#include "options.h"
#include "output.h"
#include "text.h"

/* Bounds are powers of two, from 1 us to 17 s, because the kernel's buckets end there. */
#define FIRST_POWER 10
#define LAST_POWER  34
#define CGROUPS	    50

enum family {
	TRACKERS,
	ON,
	THRESHOLD,
	WAITS,
	STALLS,
	TIMEOUTS,
	LOST,
	MEMORY,
	CGROUP_STALLS,
	CGROUP_TIME,
	NR_FAMILIES
};

static const struct {
	const char *name, *type, *help;
} families[NR_FAMILIES] = {
	[TRACKERS] = { "trackers", "gauge", "Trackers that are loaded." },
	[ON] = { "tracking", "gauge", "Whether the tracker is measuring." },
	[THRESHOLD] = { "threshold_seconds", "gauge", "The least wait that is a stall." },
	[WAITS] = { "wait_seconds", "histogram", "Every wait, whatever the threshold." },
	[STALLS] = { "stalls_total", "counter", "Waits over the threshold." },
	[TIMEOUTS] = { "timeouts_total", "counter", "Waits that were still open at the timeout." },
	[LOST] = { "lost_total", "counter", "Waits, events or stacks that were lost." },
	[MEMORY] = { "memory_bytes", "gauge", "Kernel memory that the tracker holds." },
	[CGROUP_STALLS] = { "cgroup_stalls_total", "counter",
			    "Waits over the threshold, in the cgroups that waited longest." },
	[CGROUP_TIME] = { "cgroup_stall_seconds_total", "counter", "The time in those waits." },
};

/* A family's samples must stand together. */
static struct buf samples[NR_FAMILIES];
static const char *tracker;
static u64 nr_cgroups;

static struct label seconds(u64 ns)
{
	struct label label;

	snprintf(label.s, sizeof(label.s), "%llu.%09llu", ns / SEC, ns % SEC);
	return label;
}

/* Begin a sample, up to its last label. */
static struct buf *sample(enum family family, const char *suffix, const char *label,
			  struct str value)
{
	struct buf *to = &samples[family];
	static struct buf shown;

	buf_printf(to, "latency_tracker_%s%s{tracker=\"%s\"", families[family].name, suffix,
		   tracker);
	if (!label)
		return to;
	text_show(buf_clear(&shown), value, "");
	buf_printf(to, ",%s=\"", label);
	for (const char *at = shown.s; *at; at++) {
		buf_puts(to, *at == '"' || *at == '\\' ? "\\" : "");
		buf_putc(to, *at);
	}
	buf_putc(to, '"');
	return to;
}

static void number(enum family family, u64 value)
{
	buf_printf(sample(family, "", NULL, str("")), "} %llu\n", value);
}

static void add_histogram(const struct histogram *histogram, struct str kind, u64 total_ns)
{
	for (unsigned int power = FIRST_POWER; power <= LAST_POWER; power++)
		buf_printf(sample(WAITS, "_bucket", "kind", kind), ",le=\"%s\"} %llu\n",
			   seconds(1ULL << power).s, histogram_below(histogram, power));
	buf_printf(sample(WAITS, "_bucket", "kind", kind), ",le=\"+Inf\"} %llu\n",
		   histogram->count);
	buf_printf(sample(WAITS, "_sum", "kind", kind), "} %s\n", seconds(total_ns).s);
	buf_printf(sample(WAITS, "_count", "kind", kind), "} %llu\n", histogram->count);
}

static void add_losses(char *stats)
{
	static const char *const others[] = { "rate_limited", "timeouts_rate_limited",
					      "stacks_lost", "summary_full", NULL };
	char *line;

	while ((line = strsep(&stats, "\n"))) {
		const char *name = strsep(&line, " ");

		if (line && (starts_with(name, "dropped_") || is_one_of(str(name), others)))
			buf_printf(sample(LOST, "", "reason", str(name)), "} %s\n", line);
	}
}

/* The lines come by total. A cgroup that has been removed has no path, and gives up its place. */
static bool add_cgroup(const struct event *line)
{
	struct str path = event_text(line, K_CGROUP_PATH);

	if (path.len) {
		buf_printf(sample(CGROUP_STALLS, "", "cgroup", path), "} %llu\n",
			   event_number(line, K_COUNT));
		buf_printf(sample(CGROUP_TIME, "", "cgroup", path), "} %s\n",
			   seconds(event_field(line, "total_ns")->number).s);
		nr_cgroups++;
	}
	return nr_cgroups < (options.rows ?: CGROUPS);
}

static void add_waits(const char *stats)
{
	char *threshold = knob_read(tracker, "threshold"), *group = knob_read(tracker, "group_by");
	struct table kinds = HISTOGRAMS;

	buf_printf(sample(THRESHOLD, "", NULL, str("")), "} %s\n",
		   seconds(strtoull(threshold, NULL, 10)).s);
	number(STALLS, status_number(stats, "over_threshold"));
	number(TIMEOUTS,
	       status_number(stats, "timeouts") + status_number(stats, "timeouts_rate_limited"));
	histograms_read(&kinds, tracker);
	for (size_t i = 0; i < kinds.count; i++) {
		struct str kind = histograms_kind(&kinds, kinds.value[i]);
		char *total =
			str_is(kind, "all") ? format("total_ns") : format("total_ns_%s", kind.s);

		add_histogram(kinds.value[i], kind, status_number(stats, total));
		free(total);
	}
	nr_cgroups = 0;
	if (!strcmp(group, "cgroup"))
		status_events(tracker, "summary", add_cgroup);
	table_clear(&kinds);
	free(group);
	free(threshold);
}

static void add_tracker(void)
{
	char *stats = status_read(tracker, "stats"), *on = knob_read(tracker, "tracking_on");

	if (*stats) {
		number(ON, *on == '1');
		number(MEMORY, status_number(stats, "memory_bytes"));
		if (knob_exists(tracker, "threshold"))
			add_waits(stats);
		add_losses(stats);
	}
	free(on);
	free(stats);
}

int metrics_main(void)
{
	const char *obstacle = machine_obstacle(false);
	struct list loaded = {};

	if (obstacle)
		die("%s", obstacle);
	claims_tidy();
	output_open(options.output, 0644);
	names_go_live();
	modules_loaded(&loaded);
	buf_printf(&samples[TRACKERS], "latency_tracker_trackers %zu\n", loaded.count);
	for (size_t i = 0; i < loaded.count; i++) {
		tracker = loaded.item[i];
		add_tracker();
	}
	for (enum family i = 0; i < NR_FAMILIES; i++) {
		if (samples[i].len)
			buf_printf(&out,
				   "# HELP latency_tracker_%s %s\n# TYPE latency_tracker_%s %s\n%s",
				   families[i].name, families[i].help, families[i].name,
				   families[i].type, samples[i].s);
	}
	output_commit();
	list_free(&loaded);
	return EXIT_SUCCESS;
}
