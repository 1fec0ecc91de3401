// SPDX-License-Identifier: GPL-2.0
/* Which trackers a command uses, and what it asks of their knobs. */
#include <ctype.h>
#include <sys/resource.h>
#include <tracefs.h>

#include "events/filter.h"
#include "live/claims.h"
#include "live/modules.h"
#include "live/names.h"
#include "live/session.h"
#include "options.h"
#include "output.h"
#include "text.h"

#define MAX_TRACKERS 64

/* Those that are silent on a healthy machine. */
static const char *const troubles[] = { "wakeup",  "offcpu",   "lock_contention",
					"softirq", "block_io", NULL };

/* Knobs that select by a field, so that a command can do the same for itself, with one. */
static const struct {
	const char *knob, *field;
} selectors[] = {
	{ "states", "state" }, { "reasons", "reason" }, { "types", "type" },
	{ "phases", "phase" }, { "vectors", "vector" }, { "ops", "op" }, {}
};

static struct list available;
static struct tracker trackers[MAX_TRACKERS];
struct session session = { trackers };

/* As people type it: "Lock-Contention". */
static const char *spell(char *name, const struct list *choices, const char *what)
{
	for (char *at = name; *at; at++)
		*at = *at == '-' ? '_' : *at;
	return choices->item[options_choose(what, name, (const char *const *)choices->item)];
}

/* A recording takes up to three files for each CPU. COMMAND inherits the limit. */
static void raise_file_limit(void)
{
	rlim_t needed = 3 * sysconf(_SC_NPROCESSORS_CONF) + 256;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < needed) {
		limit.rlim_cur = MIN(needed, limit.rlim_max);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void session_begin(void)
{
	const char *obstacle;

	filter_init();
	modules_available(&available);
	for (size_t i = 0; available.count && i < options.words.count; i++)
		spell(options.words.item[i], &available, "tracker");
	obstacle = machine_obstacle(true);
	if (obstacle)
		die("%s", obstacle);
	for (size_t i = 0; i < options.cgroups.count; i++) {
		const char *path = options.cgroups.item[i];

		if (*path == '/' && !file_exists("%s%s/cgroup.procs", cgroup_root(), path))
			misuse("there is no cgroup %s below %s", path, cgroup_root());
	}
	for (size_t i = 0; i < options.pids.count; i++) {
		if (!file_exists("/proc/%d", atoi(options.pids.item[i])))
			misuse("there is no process or thread %s", options.pids.item[i]);
	}
	signals_catch();
	raise_file_limit();
	claims_begin();
}

struct tracker *session_tracker(struct str name)
{
	for (size_t i = 0; i < session.nr_trackers; i++) {
		if (str_is(name, trackers[i].name))
			return &trackers[i];
	}
	return NULL;
}

/* A tracker without events of its own has the custom ones, or else streams samples. */
void tracker_events(const char *name, struct list *events)
{
	const char *tracefs = tracefs_tracing_dir();
	bool waits = knob_exists(name, "threshold");
	struct list paths = {};

	if (!file_exists("%s/events/" SYSTEM "/%s_latency", tracefs, name))
		name = "custom";
	list_glob(&paths, "%s/events/" SYSTEM "/*/", tracefs);
	for (size_t i = 0; i < paths.count; i++) {
		char *event = paths.item[i] + strlen(tracefs) + strlen("/events/");
		bool of_wait, own;

		*strrchr(event, '/') = '\0';
		of_wait = ends_with(event, "_latency") || ends_with(event, "_timeout");
		own = of_wait && starts_with(basename(event), name) &&
		      strlen(basename(event)) == strlen(name) + strlen("_latency");
		if (waits ? own : !of_wait)
			list_add(events, str(event));
	}
	list_free(&paths);
}

static bool use(const char *module, bool needed)
{
	int err;

	kernel_log_mark();
	err = claims_use(module);
	if (err && needed)
		die("cannot load %s: %s%s\n%s", module, strerror(-err), kernel_log_since(),
		    module_remedy(err));
	if (err)
		notice("going on without %s: %s%s", module, strerror(-err), kernel_log_since());
	return !err;
}

static void wish_list(struct tracker *tracker, const char *knob, const struct list *list)
{
	char *text = list_join(list, ",");

	if (list->count && knob_exists(tracker->name, knob))
		claims_wish(tracker->name, knob, text, RULE_FILTER);
	free(text);
}

static bool cgroups_are_paths(void)
{
	for (size_t i = 0; i < options.cgroups.count; i++) {
		if (*options.cgroups.item[i] != '/')
			return false;
	}
	return true;
}

static void wish_threshold(struct tracker *tracker, u64 ns)
{
	char *text = format("%llu", ns);

	tracker->threshold = ns;
	claims_wish(tracker->name, "threshold", text, RULE_LEAST);
	free(text);
}

/* Load a tracker if need be, and pass the options on to it. Returns NULL if it will not load. */
struct tracker *session_add(const char *name, bool needed)
{
	struct tracker *tracker = session_tracker(str(name));
	char *threshold;

	if (tracker)
		return tracker;
	if (session.nr_trackers == MAX_TRACKERS || !use(CORE, true) || !use(name, needed))
		return NULL;
	tracker = &trackers[session.nr_trackers++];
	tracker->name = must(strdup(name));
	tracker->stream = !knob_exists(name, "threshold");
	tracker_events(name, &tracker->events);

	threshold = claims_original(name, "threshold");
	tracker->threshold = strtoull(threshold, NULL, 10);
	free(threshold);
	if (options.has_threshold && !tracker->stream)
		wish_threshold(tracker, options.threshold);
	claims_wish(name, "tracking_on", "1", RULE_MOST);
	wish_list(tracker, "pid", &options.pids);
	wish_list(tracker, "comm", &options.comms);
	wish_list(tracker, "cpus", &options.cpus);
	if (cgroups_are_paths())
		wish_list(tracker, "cgroup", &options.cgroups);
	if (claims_alone(name) && knob_exists(name, "user_stacks"))
		claims_wish(name, "user_stacks", "1", RULE_MOST);
	return tracker;
}

static void select_kinds(struct tracker *tracker, const char *knob, const char *field,
			 const char *kinds)
{
	list_free(&tracker->kinds);
	list_split(&tracker->kinds, kinds);
	if (list_has(&tracker->kinds, "all"))
		list_free(&tracker->kinds);
	tracker->kind_field = field;
	claims_wish(tracker->name, knob, kinds, RULE_FILTER);
}

/* A sleep is no trouble, and wakeup has more to say about a task that was preempted. */
static void leave_out_sleep(struct tracker *tracker)
{
	char *states = claims_original(tracker->name, "states");
	struct str rest = str(states), state;
	struct list kept = {};

	while (str_next(&rest, ",", &state)) {
		if (!kind_is_idle(state) &&
		    !(str_is(state, "preempted") && session_tracker(str("wakeup"))))
			list_add(&kept, state);
	}
	free(states);
	states = list_join(&kept, ",");
	if (kept.count)
		select_kinds(tracker, "states", "state", states);
	free(states);
	list_free(&kept);
}

static void choose_troubles(void)
{
	struct list loaded = {};

	modules_loaded(&loaded);
	for (const char *const *name = troubles; *name; name++) {
		if (list_has(&available, *name))
			session_add(*name, false);
	}
	for (size_t i = 0; i < loaded.count; i++) {
		if (knob_exists(loaded.item[i], "threshold"))
			session_add(loaded.item[i], false);
	}
	list_free(&loaded);
	if (!session.nr_trackers)
		die("no tracker could be loaded; see: latency-tracker check");

	for (size_t i = 0; i < session.nr_trackers; i++)
		leave_out_sleep(&trackers[i]);
}

/* Add the trackers on the command line, or else those that mean trouble. */
void session_choose(void)
{
	if (!available.count)
		die("there are no trackers for this kernel\n%s", module_remedy(-ENOENT));
	for (size_t i = 0; i < options.words.count; i++)
		session_add(spell(options.words.item[i], &available, "tracker"), true);
	if (!options.words.count)
		choose_troubles();
}

/* Returns whether the knob is one whose greater values hide nothing from anyone. */
static bool wish_more(struct tracker *tracker, const char *knob, const char *value)
{
	static const char *const switches[] = { "stacks", "user_stacks", "tracking_on", NULL };
	static const char *const limits[] = { "max_rate", "max_entries", NULL };
	static const char *const truths[] = { "0",   "1",  "n",	    "y",    "no", "yes",
					      "off", "on", "false", "true", NULL };
	u64 number;

	if (is_one_of(str(knob), switches))
		value = truths[options_choose("value", value, truths) % 2];
	else if (!is_one_of(str(knob), limits))
		return false;
	if (!parse_number(value, &number))
		misuse("%s.%s takes a number, not '%s'", tracker->name, knob, value);
	claims_wish(tracker->name, knob, value, RULE_MOST);
	return true;
}

static void set_knob(struct tracker *tracker, const char *knob, const char *value)
{
	char *text;

	for (unsigned int i = 0; selectors[i].knob; i++) {
		if (!strcmp(knob, selectors[i].knob) &&
		    (!tracker->kind_field || !strcmp(tracker->kind_field, selectors[i].field))) {
			select_kinds(tracker, knob, selectors[i].field, value);
			return;
		}
	}
	if (!strcmp(knob, "threshold")) {
		wish_threshold(tracker, options_duration(knob, value));
	} else if (!strcmp(knob, "timeout")) {
		text = format("%llu", options_duration(knob, value));
		claims_wish(tracker->name, knob, text, RULE_LEAST);
		free(text);
	} else if (!wish_more(tracker, knob, value)) {
		text = knob_read(tracker->name, knob);
		if (!claims_alone(tracker->name) && (strcmp(text, value) || !strcmp(knob, "reset")))
			die("%s.%s stays as it is: %s is shared, and others rely on it",
			    tracker->name, knob, tracker->name);
		if (claims_alone(tracker->name))
			claims_wish(tracker->name, knob, value, RULE_FIXED);
		free(text);
	}
}

static void apply_set(const char *setting)
{
	char *copy = must(strdup(setting)), *value = copy;
	char *knob = strsep(&value, "="), *name = strsep(&knob, ".");
	struct list names = {}, knobs = {};
	struct tracker *tracker;

	if (!value || !knob)
		misuse("--set takes TRACKER.KNOB=VALUE, such as wakeup.prio=rt, not '%s'", setting);
	for (size_t i = 0; i < session.nr_trackers; i++)
		list_add(&names, str(trackers[i].name));
	tracker = session_tracker(str(spell(name, &names, "tracker in use named")));
	knob_names(tracker->name, &knobs);
	set_knob(tracker, spell(knob, &knobs, "knob"), value);
	list_free(&knobs);
	list_free(&names);
	free(copy);
}

/* Say what someone else's settings keep from this command. */
static void warn_of_filters(const struct tracker *tracker)
{
	static const char *const filters[] = { "pid",	"comm",	   "cgroup",  "cpus", "prio",
					       "locks", "devices", "numbers", NULL };

	for (const char *const *knob = filters; *knob; knob++) {
		char *value = knob_read(tracker->name, *knob);

		if (*value)
			notice("%s is shared, and sees only %s=%s", tracker->name, *knob, value);
		free(value);
	}
}

static bool kind_matches(const char *wanted, struct str kind)
{
	size_t len = strlen(wanted);

	return kind.len >= len && !strncasecmp(kind.s, wanted, len) &&
	       (kind.len == len || kind.s[len] == ':');
}

/* On a shared tracker the kernel never sees the list, so it cannot refuse a misspelling. */
static void warn_of_kinds(const struct tracker *tracker)
{
	char *knob = format("%ss", tracker->kind_field), *on = knob_read(tracker->name, knob);

	for (size_t i = 0; i < tracker->kinds.count; i++) {
		struct str rest = str(on), kind;
		bool found = false;

		while (!found && str_next(&rest, ",", &kind))
			found = kind_matches(tracker->kinds.item[i], kind);
		if (!found)
			notice("%s is shared, and its %s do not include %s; they are: %s",
			       tracker->name, knob, tracker->kinds.item[i], on);
	}
	free(on);
	free(knob);
}

/* Apply --set, and then all the wishes. */
void session_commit(void)
{
	for (size_t i = 0; i < options.sets.count; i++)
		apply_set(options.sets.item[i]);
	claims_commit();
	for (size_t i = 0; i < session.nr_trackers; i++) {
		if (claims_alone(trackers[i].name))
			continue;
		warn_of_filters(&trackers[i]);
		if (trackers[i].kinds.count)
			warn_of_kinds(&trackers[i]);
	}
	names_go_live();
}

bool tracker_wants(const struct tracker *tracker, struct str kind)
{
	for (size_t i = 0; i < tracker->kinds.count; i++) {
		if (kind_matches(tracker->kinds.item[i], kind))
			return true;
	}
	return !tracker->kinds.count;
}

static bool knob_is_set(const struct tracker *tracker, const char *knob, const struct list *wish)
{
	char *value = knob_read(tracker->name, knob);
	bool set = *value;

	free(value);
	return set || !wish->count;
}

/* Whether the tracker's own counts still obey this command's filters. */
bool tracker_counts_only_ours(const struct tracker *tracker)
{
	if (options.command || !filter_is_set())
		return !options.command;
	return claims_alone(tracker->name) && knob_is_set(tracker, "pid", &options.pids) &&
	       knob_is_set(tracker, "comm", &options.comms) &&
	       knob_is_set(tracker, "cgroup", &options.cgroups) &&
	       knob_is_set(tracker, "cpus", &options.cpus);
}

/* As much of what session_wants() tests as an ftrace filter can. */
char *tracker_filter(const struct tracker *tracker)
{
	struct buf filter = {};

	buf_printf(&filter, "delay_ns >= %llu", tracker->threshold);
	if (knob_exists(tracker->name, "pid"))
		buf_printf(&filter, " && tgid != %d", getpid());
	if (!tracker->kinds.count || strcmp(tracker->kind_field, "state"))
		return filter.s;
	for (size_t i = 0; i < tracker->kinds.count; i++) {
		buf_puts(&filter, i ? " || state == \"" : " && (state == \"");
		for (const char *at = tracker->kinds.item[i]; isalpha((u8)*at); at++)
			buf_putc(&filter, tolower((u8)*at));
		buf_putc(&filter, '"');
	}
	buf_putc(&filter, ')');
	return filter.s;
}
