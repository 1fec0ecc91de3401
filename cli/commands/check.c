// SPDX-License-Identifier: GPL-2.0
/* check: what works here, what is in the way, and a stall to prove it. */
#include <stdarg.h>
#include <sys/utsname.h>
#include <tracefs.h>

#include "events/explain.h"
#include "live/claims.h"
#include "live/modules.h"
#include "live/names.h"
#include "live/session.h"
#include "options.h"
#include "output.h"

#define PROVER	  "offcpu"
#define SLEEP	  "0.12"
#define THRESHOLD (100 * MSEC)

enum verdict { GOOD, REMARK, BAD };

static bool failed, seen;

static __printf(2, 3) void say(enum verdict verdict, const char *fmt, ...)
{
	static const char *const colours[] = { "\033[32m", "\033[33m", "\033[1;31m" };
	static const char *const words[] = { "ok", "note", "FAILED" };
	char text[4096];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	buf_printf(&out, "%s%-7s%s %s\n", output_colour(colours[verdict]), words[verdict],
		   output_colour("\033[0m"), text);
	output_flush();
	failed |= verdict == BAD;
}

static void check_lockdown(void)
{
	char *modes = file_read("/sys/kernel/security/lockdown");
	char *enforced = file_read("/sys/module/module/parameters/sig_enforce");

	if (modes && strstr(modes, "[integrity]"))
		say(REMARK,
		    "lockdown is integrity: modules must be signed, and knobs open only in /sys/module");
	else if (modes && strstr(modes, "[confidentiality]"))
		say(BAD,
		    "lockdown is confidentiality, which forbids tracing; boot with lockdown=integrity");
	else if (enforced && *enforced == 'Y')
		say(REMARK, "this kernel loads only signed modules");
	free(enforced);
	free(modes);
}

static void check_machine(void)
{
	const char *obstacle = machine_obstacle(true);
	struct utsname name;

	uname(&name);
	say(GOOD, "latency-tracker " VERSION " on Linux %s, %s", name.release, name.machine);
	check_lockdown();
	if (obstacle)
		say(BAD, "%s", obstacle);
	else
		say(GOOD, "root, debugfs and tracefs");
	if (!*cgroup_root())
		say(REMARK,
		    "cgroup2 is not mounted, so cgroups have no paths; run: sudo mount -t cgroup2 none /sys/fs/cgroup/unified");
	if (!have_program("trace-cmd"))
		say(REMARK, "record needs trace-cmd; run: sudo apt install trace-cmd");
}

static void list_fields(struct buf *to, const char *event)
{
	char *text = file_read("%s/events/%s/format", tracefs_tracing_dir(), event), *at = text;
	size_t line = to->len;

	buf_printf(to, "\n        %s:", basename(event));
	while (at && (at = strstr(at, "\tfield:")) && (at = strchr(at, ';'))) {
		const char *name = memrchr(text, ' ', at - text);

		if (starts_with(name, " common_"))
			continue;
		if (to->len - line + (at - name) > 100) {
			line = to->len;
			buf_puts(to, "\n           ");
		}
		buf_add(to, (struct str){ name, at - name });
	}
	free(text);
}

/* A module logs what it has to do without on this kernel. */
static bool check_module(const char *name)
{
	bool was_loaded = module_identity(name), core = !strcmp(name, CORE);
	struct list events = {};
	struct buf text = {};
	int err;

	kernel_log_mark();
	err = claims_use(name);
	if (err) {
		/* No kernel has everything, and the others work without this one. */
		say(!core && (err == -EOPNOTSUPP || err == -ENODEV) ? REMARK : BAD,
		    "%s does not load: %s%s\n        %s", name, strerror(-err), kernel_log_since(),
		    module_remedy(err));
		return false;
	}
	buf_printf(&text, "%s %s%s", name, was_loaded ? "is loaded" : "loads", kernel_log_since());
	if (!core)
		tracker_events(name, &events);
	for (size_t i = 0; i < events.count; i++) {
		if (!ends_with(events.item[i], "_timeout"))
			list_fields(&text, events.item[i]);
	}
	list_free(&events);
	say(GOOD, "%s", text.s);
	free(text.s);
	return true;
}

static void take(const struct event *event)
{
	if (event->schema->role == ROLE_STALL && kind_is_idle(event_kind(event)) && !seen) {
		seen = true;
		say(GOOD, "a sleep of " SLEEP " s was reported:\n");
		explain(&out, event);
	}
}

/* Lift the filters that modprobe.d has set. Returns false if they are someone else's. */
static bool lets_a_sleep_through(void)
{
	static const char *const filters[] = { "states", "pid", "comm", "cgroup", "cpus", NULL };

	for (const char *const *knob = filters; *knob; knob++) {
		char *value = claims_original(PROVER, *knob);
		bool narrow = knob == filters ? !strstr(value, "sleeping") : *value;

		free(value);
		if (!narrow)
			continue;
		if (!claims_alone(PROVER)) {
			say(REMARK, "no stall was provoked: " PROVER " is in use, with %s set",
			    *knob);
			return false;
		}
		claims_wish(PROVER, *knob, "", RULE_FIXED);
	}
	return true;
}

static void provoke(void)
{
	static const struct listener listener = { .event = take };
	static struct list command;
	struct ring *ring;

	list_split(&command, "sleep," SLEEP);
	options.command = command.item;
	options.has_threshold = true;
	options.threshold = THRESHOLD;
	session_add(PROVER, true);
	if (!lets_a_sleep_through())
		return;
	session_commit();
	ring = session_ring(64, 0);
	session_start(ring);
	session_run(ring, &listener);
	if (!seen)
		say(BAD, "a sleep of " SLEEP " s was not reported");
}

int check_main(void)
{
	struct list trackers = {};

	check_machine();
	modules_available(&trackers);
	if (!trackers.count)
		say(BAD, "no trackers are installed for this kernel\n        %s",
		    module_remedy(-ENOENT));
	else if (modules_folder())
		say(GOOD, "modules in %s", modules_folder());
	if (!failed) {
		session_begin();
		for (size_t i = 0; i < trackers.count && (i || check_module(CORE)); i++)
			check_module(trackers.item[i]);
		if (module_identity(PROVER))
			provoke();
		else
			say(BAD, "without " PROVER " no stall can be provoked");
	}
	list_free(&trackers);
	return failed;
}
