// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <limits.h>

#include "events/filter.h"
#include "options.h"
#include "table.h"
#include "text.h"

#define MAX_CPUS 8192
#define COMM_LEN 15
#define DAY	 (86400 * SEC)

static struct table pids = TABLE_OF(u64);
static bool cpus[MAX_CPUS];
static u64 unplaced;
static u64 since, until = -1;

static void add_cpus(const char *item)
{
	char *copy = must(strdup(item)), *rest = copy;
	const char *from = strsep(&rest, "-");
	u64 first, last;

	if (!parse_number(from, &first) || !parse_number(rest ?: from, &last) || first > last ||
	    last >= MAX_CPUS)
		misuse("--cpus takes numbers and ranges, such as 0-3,8, not '%s'", item);
	memset(cpus + first, true, last - first + 1);
	free(copy);
}

/* Take a path as the shell completes it, too. */
static void tidy_cgroup(char *path)
{
	static const char mount[] = "/sys/fs/cgroup";
	size_t len = strlen(mount);

	if (starts_with(path, mount) && (!path[len] || path[len] == '/')) {
		memmove(path, path + len, strlen(path + len) + 1);
		if (!*path)
			memcpy(path, "/", 2);
	}
	for (len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
}

void filter_init(void)
{
	u64 pid;

	for (size_t i = 0; i < options.pids.count; i++) {
		if (!parse_number(options.pids.item[i], &pid) || !pid || pid > INT_MAX)
			misuse("--pid takes process or thread ids, not '%s'", options.pids.item[i]);
		table_get(&pids, bytes(&pid, sizeof(pid)));
	}
	for (size_t i = 0; i < options.cpus.count; i++)
		add_cpus(options.cpus.item[i]);
	for (size_t i = 0; i < options.cgroups.count; i++)
		tidy_cgroup(options.cgroups.item[i]);
}

bool filter_on_tasks(void)
{
	return options.pids.count || options.comms.count || options.cgroups.count;
}

bool filter_is_set(void)
{
	return filter_on_tasks() || options.cpus.count;
}

bool filter_has_cpu(u64 cpu)
{
	return !options.cpus.count || (cpu < MAX_CPUS && cpus[cpu]);
}

static bool has_pid(u64 pid)
{
	return table_find(&pids, bytes(&pid, sizeof(pid)));
}

/* A name may be pasted from an event, or be longer than the kernel keeps. */
static bool comm_passes(struct str escaped)
{
	static struct buf comm, pattern;

	text_unescape(buf_clear(&comm), escaped);
	for (size_t i = 0; i < options.comms.count; i++) {
		text_unescape(buf_clear(&pattern), str(options.comms.item[i]));
		if (!strncmp(pattern.s, comm.s, COMM_LEN) || !fnmatch(pattern.s, comm.s, 0))
			return true;
	}
	return false;
}

static bool path_matches(const char *path, const char *wanted)
{
	size_t len = strlen(wanted);

	if (*wanted != '/')
		return strstr(path, wanted);
	return len == 1 || (starts_with(path, wanted) && (!path[len] || path[len] == '/'));
}

static bool cgroup_passes(const struct event *event)
{
	static struct buf path;
	u64 id;

	text_unescape(buf_clear(&path), event_text(event, K_CGROUP_PATH));
	for (size_t i = 0; i < options.cgroups.count; i++) {
		const char *wanted = options.cgroups.item[i];

		if (path_matches(path.s, wanted) ||
		    (!path.len && parse_number(wanted, &id) && id == event_number(event, K_CGROUP)))
			return true;
	}
	unplaced += !path.len && event_number(event, K_CGROUP);
	return false;
}

static bool task_passes(const struct event *event)
{
	if (!event_has(event, K_PID))
		return !event_is_wait(event);
	return (!pids.count || has_pid(event_number(event, K_PID)) ||
		has_pid(event_number(event, K_TGID))) &&
	       (!options.comms.count || comm_passes(event_text(event, K_COMM))) &&
	       (!options.cgroups.count || cgroup_passes(event));
}

/* Only trackers' events are judged: the kernel's tell the story around them. */
bool filter_passes(const struct event *event)
{
	if (event->schema->role > ROLE_SAMPLE)
		return true;
	return filter_has_cpu(event_number(event, K_CPU)) &&
	       (!filter_on_tasks() || task_passes(event));
}

void filter_finish(void)
{
	if (unplaced)
		notice("--cgroup left out %llu events from cgroups whose paths are not known",
		       unplaced);
	unplaced = 0;
}

/* Read "HH:MM[:SS[.fraction]]" into @tm. */
static bool parse_clock(const char *text, struct tm *tm, u64 *fraction)
{
	const char *rest = strptime(text, "%H:%M", tm);
	char *end;

	tm->tm_sec = 0;
	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", tm);
	if (rest && *rest == '.') {
		*fraction = strtod(rest, &end) * SEC + 0.5;
		rest = end;
	}
	return rest && !rest[strspn(rest, " \r\n")];
}

static u64 local_time(struct tm tm, u64 fraction)
{
	tm.tm_isdst = -1;
	return MAX(mktime(&tm), 0) * SEC + fraction;
}

/* A time of day is the one nearest to @near. */
static u64 parse_time(const char *option, const char *text, u64 first_time, u64 near)
{
	time_t seconds = near / SEC;
	struct tm tm = {};
	u64 ns = 0, time;
	const char *rest;
	char *end;

	text += strspn(text, " ");
	if (*text == '@') {
		long double epoch = strtold(text + 1, &end);

		if (end > text + 1 && !*end && epoch >= 0 && epoch < 1ULL << 33)
			return epoch * SEC + 0.5L;
	}
	if (parse_duration(text + (*text == '+'), &time))
		return first_time + time;
	rest = strptime(text, "%Y-%m-%d", &tm);
	if (!rest)
		localtime_r(&seconds, &tm);
	if (!(rest && !*rest) && !parse_clock(rest ? rest + (*rest == 'T') : text, &tm, &ns))
		misuse("%s takes 03:10, '2026-05-01 03:10:30', @EPOCH or +5s, not '%s'",
		       option, text);
	if (!is_wall_time(first_time))
		misuse("this recording has no wall-clock time; give %s a duration, such as 5s",
		       option);
	if (!rest && local_time(tm, ns) + DAY / 2 < near)
		tm.tm_mday++;
	else if (!rest && local_time(tm, ns) > near + DAY * 3 / 4)
		tm.tm_mday--;
	return local_time(tm, ns);
}

/* Times are relative to a file's start, so this comes before its first event is judged. */
void window_anchor(u64 first_time)
{
	since = options.since ? parse_time("--since", options.since, first_time, first_time) : 0;
	until = -1;
	if (options.until)
		until = parse_time("--until", options.until, first_time, since ?: first_time);
	if (options.duration)
		until = MIN(until, (since ?: first_time) + options.duration);
}

/* Refuse what is not a time before any file is read. */
void window_init(void)
{
	window_anchor(clock_ns(CLOCK_REALTIME));
}

bool window_is_set(void)
{
	return options.since || options.until || options.duration;
}

/* The nearest time that is inside. */
u64 window_clamp(u64 time)
{
	return time < since ? since : MIN(time, until);
}
