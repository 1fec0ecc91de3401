// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libkmod.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <tracefs.h>

#include "live/modules.h"
#include "live/names.h"
#include "options.h"

#define CORE_FILE	      "latency-tracker.ko"
#define PARAMETER	      "/sys/module/%s/parameters/%s"
#define INITIAL_PID_NAMESPACE 0xeffffffc

#define SIGN_THEM \
	"This kernel loads only signed modules, or none. Enrol the key that DKMS signs them with, and reboot: sudo mokutil --import /var/lib/dkms/mok.pub"
#define INSTALL_THEM \
	"Build the modules for this kernel: sudo apt install linux-headers-$(uname -r) latency-tracker-dkms && sudo dkms autoinstall"
#define LEAVE_NAMESPACE \
	"events have the host's pids, and this is another pid namespace; run it on the host, or in a container with --pid=host"
#define MOUNT_TRACEFS \
	"tracefs is not mounted; run: sudo mount -t tracefs none /sys/kernel/tracing"
#define MOUNT_DEBUGFS \
	"debugfs is not mounted; run: sudo mount -t debugfs none /sys/kernel/debug"
#define EASE_LOCKDOWN \
	"the kernel forbids tracing; if /sys/kernel/security/lockdown says confidentiality, boot with lockdown=integrity"

static int kernel_log = -1;

static struct kmod_ctx *kmod(void)
{
	static struct kmod_ctx *context;

	if (!context) {
		context = must(kmod_new(NULL, NULL));
		kmod_set_log_priority(context, 0);
	}
	return context;
}

/* The build tree to load from, or NULL for the installed modules. */
const char *modules_folder(void)
{
	const char *given = options.modules ?: getenv("LATENCY_TRACKER_MODULES");
	static char *beside;

	if (given && *given) {
		if (!file_exists("%s/" CORE_FILE, given))
			die("there is no " CORE_FILE " in %s; build it with 'make modules'", given);
		return given;
	}
	if (!beside) {
		beside = realpath("/proc/self/exe", NULL) ?: must(strdup(""));
		for (int up = 0; up < 2 && strrchr(beside, '/'); up++)
			*strrchr(beside, '/') = '\0';
	}
	return *beside && file_exists("%s/" CORE_FILE, beside) ? beside : NULL;
}

/* A tracker is a module that depends on the core and has its knobs. */
void modules_loaded(struct list *trackers)
{
	struct list paths = {};

	list_glob(&paths, "/sys/module/" CORE "/holders/*");
	for (size_t i = 0; i < paths.count; i++) {
		if (knob_exists(basename(paths.item[i]), "tracking_on"))
			list_add_once(trackers, basename(paths.item[i]));
	}
	list_free(&paths);
}

static void add_if_tracker(struct list *trackers, const char *path)
{
	struct kmod_list *info = NULL, *item;
	struct kmod_module *module;

	if (kmod_module_new_from_path(kmod(), path, &module))
		return;
	kmod_module_get_info(module, &info);
	kmod_list_foreach(item, info)
	{
		if (starts_with(kmod_module_info_get_value(item), "tracking_on:"))
			list_add_once(trackers, kmod_module_get_name(module));
	}
	kmod_module_info_free_list(info);
	kmod_module_unref(module);
}

static void add_installed(struct list *trackers)
{
	const char *folder = kmod_get_dirname(kmod());
	char *index = file_read("%s/modules.dep", folder), *rest = index, *line;

	while ((line = strsep(&rest, "\n"))) {
		char *file = strsep(&line, ":"), *path;

		if (!line || !strstr(line, "/" CORE_FILE))
			continue;
		path = format("%s/%s", folder, file);
		add_if_tracker(trackers, path);
		free(path);
	}
	free(index);
}

void modules_available(struct list *trackers)
{
	struct list paths = {};

	if (modules_folder())
		list_glob(&paths, "%s/trackers/*.ko", modules_folder());
	else
		add_installed(trackers);
	for (size_t i = 0; i < paths.count; i++) {
		paths.item[i][strlen(paths.item[i]) - strlen(".ko")] = '\0';
		list_add_once(trackers, basename(paths.item[i]));
	}
	list_free(&paths);
	modules_loaded(trackers);
}

/* A number that differs each time the module is loaded, and is 0 while it is not. */
u64 module_identity(const char *name)
{
	char *path = format("/sys/module/%s/initstate", name);
	struct stat st;
	u64 identity = stat(path, &st) ? 0 : st.st_ino;

	free(path);
	return identity;
}

/* Returns 0 or a negative errno. An installed module gets its options from modprobe.d. */
int module_load(const char *name)
{
	const char *folder = modules_folder();
	struct kmod_module *module;
	char *path;
	int err;

	if (folder) {
		path = strcmp(name, CORE) ? format("%s/trackers/%s.ko", folder, name) :
					    format("%s/" CORE_FILE, folder);
		err = kmod_module_new_from_path(kmod(), path, &module);
		free(path);
	} else {
		err = kmod_module_new_from_name(kmod(), name, &module);
	}
	if (err)
		return err;
	if (folder)
		err = kmod_module_insert_module(module, 0, "");
	else
		err = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
	kmod_module_unref(module);
	return err;
}

int module_unload(const char *name)
{
	struct kmod_module *module;
	int err = kmod_module_new_from_name(kmod(), name, &module);

	if (err)
		return err;
	err = kmod_module_remove_module(module, 0);
	kmod_module_unref(module);
	return err;
}

/* What to do about an error from module_load(). */
const char *module_remedy(int err)
{
	switch (-err) {
	case EPERM:
	case ENOKEY:
	case EKEYREJECTED:
		return SIGN_THEM;
	case ENOENT:
	case ENOEXEC:
		if (modules_folder())
			return "Build the modules for this kernel: make modules";
		return INSTALL_THEM;
	default:
		return "The kernel's log may say more: sudo dmesg | tail";
	}
}

/* The kernel says why it refuses a module or a value only in its log. */
void kernel_log_mark(void)
{
	if (kernel_log < 0)
		kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(kernel_log, 0, SEEK_END);
}

/* The lines since the mark, each after a newline and an indent. */
const char *kernel_log_since(void)
{
	static struct buf lines;
	char record[8192];
	ssize_t len;

	buf_clear(&lines);
	while ((len = read(kernel_log, record, sizeof(record) - 1)) > 0) {
		const char *text;

		record[len] = '\0';
		text = strchr(record, ';');
		if (text && !strstr(text, "taint"))
			buf_printf(&lines, "\n        %.*s", (int)strcspn(text + 1, "\n"),
				   text + 1);
	}
	return lines.s;
}

void knob_names(const char *tracker, struct list *knobs)
{
	struct list paths = {};

	list_glob(&paths, PARAMETER, tracker, "*");
	for (size_t i = 0; i < paths.count; i++)
		list_add(knobs, str(basename(paths.item[i])));
	list_free(&paths);
}

bool knob_exists(const char *tracker, const char *knob)
{
	return file_exists(PARAMETER, tracker, knob);
}

/* Empty if there is no such knob. */
char *knob_read(const char *tracker, const char *knob)
{
	return file_read(PARAMETER, tracker, knob) ?: must(strdup(""));
}

int knob_write(const char *tracker, const char *knob, const char *value)
{
	return file_write(value, PARAMETER, tracker, knob);
}

/* What keeps a command from working here and how to mend it, or NULL. */
const char *machine_obstacle(bool to_trace)
{
	struct statfs fs;
	struct stat st;

	if (geteuid())
		return "this needs root; run it with sudo";
	if (statfs(DEBUGFS, &fs) || fs.f_type != DEBUGFS_MAGIC)
		return MOUNT_DEBUGFS;
	if (!to_trace)
		return NULL;
	if (!stat("/proc/self/ns/pid", &st) && st.st_ino != INITIAL_PID_NAMESPACE)
		return LEAVE_NAMESPACE;
	if (!tracefs_tracing_dir())
		return MOUNT_TRACEFS;
	if (!file_exists("%s/instances", tracefs_tracing_dir()) ||
	    !tracefs_file_exists(NULL, "trace_clock") || tracefs_trace_is_on(NULL) < 0)
		return EASE_LOCKDOWN;
	return NULL;
}

/* Empty if the tracker has no such file, or has gone. */
char *status_read(const char *tracker, const char *file)
{
	return file_read(DEBUGFS "/" CORE "/%s/%s", tracker, file) ?: must(strdup(""));
}

/* A count from the text of "stats". */
u64 status_number(const char *stats, const char *name)
{
	for (const char *line = stats; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (starts_with(line, name) && line[strlen(name)] == ' ')
			return strtoull(line + strlen(name), NULL, 10);
	}
	return 0;
}

/* Give each line of "pending" or "summary" to @take, until it returns false. */
void status_events(const char *tracker, const char *file, bool (*take)(const struct event *event))
{
	char *path = format(DEBUGFS "/" CORE "/%s/%s", tracker, file);
	char *name = format("%s_timeout", tracker), *line = NULL;
	struct event event = { .time = clock_ns(CLOCK_REALTIME), .cpu = -1 };
	FILE *lines = fopen(path, "re");
	size_t size = 0;

	while (lines && getline(&line, &size, lines) > 0) {
		event_parse(&event, str(name), (struct str){ line, strcspn(line, "\n") });
		names_fill(&event);
		if (!take(&event))
			break;
	}
	if (lines)
		fclose(lines);
	free(line);
	free(name);
	free(path);
}
