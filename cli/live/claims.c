// SPDX-License-Identifier: GPL-2.0
/*
 * A claim:    { module: { knob: { "value": text, "rule": number } } }
 * The ledger: { module: { "identity": number, "loader": pid,
 *                         "knobs": { knob: { "original", "wanted", "applied": text } } } }
 *
 * The ledger is saved before each change to the kernel, so a kill can come at any time.
 */
#include <fcntl.h>
#include <json.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <tracefs.h>

#include "live/claims.h"
#include "live/modules.h"
#include "output.h"

#define LEDGER STATE_FOLDER "/ledger"

static struct json_object *ledger;
static struct json_object *claims; /* those of living commands, by pid */
static struct json_object *mine;
static char my_pid[16];
static int lock_fd = -1, claim_fd = -1;
static char *refusal;

static struct json_object *get(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *get_text(struct json_object *object, const char *key)
{
	return json_object_get_string(get(object, key));
}

static void set_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, must(json_object_new_string(text)));
}

static void set_number(struct json_object *object, const char *key, u64 number)
{
	json_object_object_add(object, key, must(json_object_new_uint64(number)));
}

static struct json_object *child(struct json_object *object, const char *key)
{
	if (!get(object, key))
		json_object_object_add(object, key, must(json_object_new_object()));
	return get(object, key);
}

static struct json_object *load(const char *path)
{
	struct json_object *object = json_object_from_file(path);

	if (json_object_is_type(object, json_type_object))
		return object;
	json_object_put(object);
	return must(json_object_new_object());
}

static void save_ledger(void)
{
	if (json_object_to_file(LEDGER ".new", ledger) || rename(LEDGER ".new", LEDGER))
		die("cannot write " LEDGER ": %m");
}

static void read_claim(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *pid = format("%d", atoi(basename(path)));

	if (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK) {
		json_object_object_add(claims, pid, load(path));
	} else {
		char *scratch = format(STATE_FOLDER "/%s.scratch", pid);

		remove_tree(scratch);
		free(scratch);
		unlink(path);
	}
	free(pid);
	close(fd);
}

static void remove_stale_instances(void)
{
	struct list paths = {};
	const char *tracefs = tracefs_tracing_dir();

	if (tracefs)
		list_glob(&paths, "%s/instances/" INSTANCE_PREFIX "[0-9]*", tracefs);
	for (size_t i = 0; i < paths.count; i++) {
		char *pid = format("%d", atoi(basename(paths.item[i]) + strlen(INSTANCE_PREFIX)));

		if (!get(claims, pid))
			rmdir(paths.item[i]);
		free(pid);
	}
	list_free(&paths);
}

static void lock(void)
{
	struct list paths = {};

	if (lock_fd < 0) {
		mkdir(STATE_FOLDER, 0700);
		lock_fd = open(STATE_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	if (lock_fd < 0 || TEMP_FAILURE_RETRY(flock(lock_fd, LOCK_EX)))
		die("cannot use " STATE_FOLDER ": %m");
	signals_hold(true);
	json_object_put(ledger);
	json_object_put(claims);
	ledger = load(LEDGER);
	claims = must(json_object_new_object());
	list_glob(&paths, STATE_FOLDER "/*.claim");
	for (size_t i = 0; i < paths.count; i++)
		read_claim(paths.item[i]);
	list_free(&paths);
	remove_stale_instances();
}

static void unlock(void)
{
	flock(lock_fd, LOCK_UN);
	signals_hold(false);
}

static unsigned int nr_users(const char *module)
{
	unsigned int count = 0;

	json_object_object_foreach(claims, pid, claim) count += pid && get(claim, module);
	return count;
}

static bool is_alone(const char *module, const char *pid)
{
	return nr_users(module) == 1 && !strcmp(get_text(get(ledger, module), "loader") ?: "", pid);
}

/* For these two, 0 is more than any other value. */
static u64 magnitude(const char *knob, const char *value)
{
	u64 number = strtoull(value, NULL, 10);

	return !number && (!strcmp(knob, "timeout") || !strcmp(knob, "max_rate")) ? -1ULL : number;
}

/* What a knob should be, or NULL if no one cares. */
static const char *wanted(const char *module, const char *knob, const char *original)
{
	const char *best = NULL;

	json_object_object_foreach(claims, pid, claim)
	{
		struct json_object *wish = get(get(claim, module), knob);
		enum rule rule = json_object_get_int(get(wish, "rule"));
		const char *value = get_text(wish, "value");

		if (!value)
			continue;
		if (rule == RULE_FIXED || is_alone(module, pid))
			return value;
		best = best ?: original;
		if ((rule == RULE_LEAST && magnitude(knob, value) < magnitude(knob, best)) ||
		    (rule == RULE_MOST && magnitude(knob, value) > magnitude(knob, best)))
			best = value;
	}
	return best;
}

static void apply(const char *module, const char *knob, struct json_object *entry,
		  const char *value)
{
	char *now;
	int err;

	json_object_object_del(entry, "applied");
	save_ledger();
	kernel_log_mark();
	err = knob_write(module, knob, value);
	if (err && !refusal)
		refusal = format("%s.%s cannot be '%s': %s%s", module, knob, value, strerror(-err),
				 kernel_log_since());
	now = knob_read(module, knob);
	set_text(entry, "applied", now);
	set_text(entry, "wanted", value);
	free(now);
}

/* Returns whether the ledger must remember the knob. */
static bool settle_knob(const char *module, const char *knob, struct json_object *entry)
{
	const char *applied = get_text(entry, "applied"), *wish, *value;
	char *now = knob_read(module, knob);

	/* What someone has set by hand is what they will want to find afterwards. */
	if (!get(entry, "original") || (applied && strcmp(applied, now))) {
		set_text(entry, "original", now);
		set_text(entry, "wanted", now);
		set_text(entry, "applied", now);
	}
	free(now);
	wish = wanted(module, knob, get_text(entry, "original"));
	value = wish ?: get_text(entry, "original");
	if (!get(entry, "applied") || strcmp(value, get_text(entry, "wanted") ?: ""))
		apply(module, knob, entry, value);
	return wish;
}

static void settle_module(const char *module)
{
	struct json_object *entry = get(ledger, module), *knobs;
	u64 identity = json_object_get_uint64(get(entry, "identity"));

	if (!entry)
		return;
	/* It may have been unloaded, or even loaded again, by hand. */
	if (!module_identity(module) || (identity && identity != module_identity(module))) {
		json_object_object_del(ledger, module);
		return;
	}
	knobs = child(entry, "knobs");
	json_object_object_foreach(knobs, knob, state)
	{
		if (!settle_knob(module, knob, state))
			json_object_object_del(knobs, knob);
	}
	if (nr_users(module))
		return;
	/* The core stays for good if someone has since loaded a tracker of their own. */
	if (get(entry, "loader") && module_unload(module) && strcmp(module, CORE))
		notice("%s is in use, and stays loaded until the next run", module);
	else
		json_object_object_del(ledger, module);
}

static void settle(void)
{
	json_object_object_foreach(ledger, module, entry)
	{
		if (entry && strcmp(module, CORE))
			settle_module(module);
	}
	settle_module(CORE);
	save_ledger();
}

/* Undo what commands that were killed have left. */
void claims_tidy(void)
{
	if (!file_exists(LEDGER))
		return;
	lock();
	settle();
	unlock();
}

static void leave(void)
{
	close(claim_fd);
	claims_tidy();
}

/* Until claims_commit(), other commands wait. */
void claims_begin(void)
{
	char *path;

	lock();
	settle();
	snprintf(my_pid, sizeof(my_pid), "%d", getpid());
	path = format(STATE_FOLDER "/%s.claim", my_pid);
	claim_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (claim_fd < 0 || flock(claim_fd, LOCK_EX))
		die("cannot write %s: %m", path);
	free(path);
	mine = child(claims, my_pid);
	at_end(leave);
}

/* Load a module unless it is loaded. Returns 0 or a negative errno. */
int claims_use(const char *module)
{
	struct json_object *entry = child(ledger, module);
	int err;

	if (!module_identity(module)) {
		set_text(entry, "loader", my_pid);
		save_ledger();
		err = module_load(module);
		if (err) {
			json_object_object_del(ledger, module);
			save_ledger();
			return err;
		}
	}
	set_number(entry, "identity", module_identity(module));
	child(mine, module);
	return 0;
}

/* Whether this command loaded it, and no other used it when this one began. */
bool claims_alone(const char *module)
{
	return is_alone(module, my_pid);
}

/* What a knob would be if no command were running. */
char *claims_original(const char *module, const char *knob)
{
	const char *original = get_text(get(get(get(ledger, module), "knobs"), knob), "original");

	return original ? must(strdup(original)) : knob_read(module, knob);
}

void claims_wish(const char *module, const char *knob, const char *value, enum rule rule)
{
	struct json_object *wish = child(child(mine, module), knob);

	set_text(wish, "value", value);
	set_number(wish, "rule", rule);
	child(child(child(ledger, module), "knobs"), knob);
}

void claims_commit(void)
{
	if (json_object_to_fd(claim_fd, mine, 0))
		die("cannot write in " STATE_FOLDER ": %m");
	free(refusal);
	refusal = NULL;
	settle();
	unlock();
	if (refusal)
		misuse("%s", refusal);
}

/* A folder that goes when the command has gone. */
const char *claims_scratch(void)
{
	static char *path;

	path = path ?: format(STATE_FOLDER "/%s.scratch", my_pid);
	mkdir(path, 0700);
	return path;
}
