// SPDX-License-Identifier: GPL-2.0
/*
 * On a live system a name is looked up when its number is first seen. A recording gets a
 * note of it just before that event, and a report learns it from there.
 */
#include <dirent.h>
#include <mntent.h>
#include <seccomp.h>
#include <sys/stat.h>

#include "live/names.h"
#include "table.h"
#include "text.h"

/* The table starts afresh at this size, so that a command can run for years. */
#define MAX_NAMES 200000

enum space {
	CGROUP,
	SYSCALL,
	SYMBOL,
	NR_SPACES
};

static const char *const spaces[] = { "cgroup", "syscall", "symbol" };

struct name {
	char *text; /* escaped; NULL if it could not be found */
	bool noted;
};

static struct table names = TABLE_OF(struct name);
static void (*write_note)(const struct event *at, struct str line);
static u64 newest_cgroup;
static bool live;

static struct name *slot(enum space space, u64 id, u64 within)
{
	u64 key[] = { space, id, within };

	return table_get(&names, bytes(key, sizeof(key)));
}

static void set(struct name *name, struct str escaped)
{
	if (name->text && str_is(escaped, name->text))
		return;
	free(name->text);
	*name = (struct name){ str_dup(escaped) };
}

static void set_raw(struct name *name, const char *raw)
{
	static struct buf escaped;

	text_escape(buf_clear(&escaped), str(raw));
	set(name, buf_str(&escaped));
}

/* Where cgroup2 is mounted, or "". */
const char *cgroup_root(void)
{
	struct mntent *mount;
	static char *root;
	FILE *mounts;

	if (root)
		return root;
	mounts = setmntent("/proc/mounts", "re");
	while (mounts && !root && (mount = getmntent(mounts))) {
		if (!strcmp(mount->mnt_type, "cgroup2"))
			root = must(strdup(mount->mnt_dir));
	}
	if (mounts)
		endmntent(mounts);
	root = root ?: "";
	return root;
}

/* A cgroup's id is its folder's inode number. */
static void scan_cgroups(const char *path)
{
	struct list children = {};
	struct dirent *child;
	struct stat st;
	DIR *folder;

	folder = opendir(path);
	if (!folder)
		return;
	if (!fstat(dirfd(folder), &st))
		set_raw(slot(CGROUP, st.st_ino, 0),
			path[strlen(cgroup_root())] ? path + strlen(cgroup_root()) : "/");
	while ((child = readdir(folder))) {
		if (child->d_type == DT_DIR && strcmp(child->d_name, ".") &&
		    strcmp(child->d_name, ".."))
			list_add(&children, str(child->d_name));
	}
	closedir(folder);
	for (size_t i = 0; i < children.count; i++) {
		char *below = format("%s/%s", path, children.item[i]);

		scan_cgroups(below);
		free(below);
	}
	list_free(&children);
}

void names_forget(void)
{
	for (size_t i = 0; i < names.count; i++)
		free(((struct name *)names.value[i])->text);
	table_clear(&names);
	if (live)
		scan_cgroups(cgroup_root());
}

void names_go_live(void)
{
	live = true;
	names_forget();
}

void names_record(void (*note)(const struct event *at, struct str line))
{
	write_note = note;
}

void names_learn(const struct event *note)
{
	struct str text = event_field(note, "text")->text;

	for (enum space space = 0; space < NR_SPACES; space++) {
		if (str_is(event_field(note, "of")->text, spaces[space]))
			set(slot(space, event_field(note, "id")->number,
				 event_field(note, "within")->number),
			    text);
	}
}

static void find_syscall(struct name *name, int nr, bool compat)
{
	u32 arch = seccomp_arch_native();
	char *text;

	if (compat)
		arch = arch == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : SCMP_ARCH_X86;
	/* Negative numbers are the library's own inventions. */
	text = nr < 0 ? NULL : seccomp_syscall_resolve_num_arch(arch, nr);
	set_raw(name, text ?: "");
	free(text);
}

static struct str look_up(const struct event *event, enum space space, u64 id, u64 within)
{
	struct name *name = slot(space, id, within);
	static struct buf line;

	if (live && space == SYMBOL) {
		set_raw(name, symbol_name(within, event_text(event, K_COMM), id));
	} else if (live && !name->text && space == SYSCALL) {
		find_syscall(name, id, within);
	} else if (live && !name->text) {
		/* Ids only grow: the scan that a newer one caused would have found this one. */
		if (id > newest_cgroup)
			scan_cgroups(cgroup_root());
		newest_cgroup = MAX(newest_cgroup, id);
	}
	if (write_note && name->text && !name->noted) {
		buf_printf(buf_clear(&line), "name of=%s id=%llu within=%llu text=%s",
			   spaces[space], id, within, name->text);
		write_note(event, buf_str(&line));
		name->noted = true;
	}
	return str(name->text ?: "");
}

/* Empty if it is not known. */
struct str cgroup_path(u64 id)
{
	return look_up(NULL, CGROUP, id, 0);
}

static void name_frames(struct event *event)
{
	struct value *stack = &event->value[event->schema->at[K_USER_STACK]];
	struct str rest = stack->text, frame, name;
	static struct buf named, digits;

	buf_clear(&named);
	for (bool returns = false; str_next(&rest, "<-", &frame); returns = true) {
		u64 address;

		buf_add(buf_clear(&digits), frame);
		address = strtoull(digits.s, NULL, 16);
		/* A call can be its function's last instruction. */
		name = address ? look_up(event, SYMBOL, address - returns,
					 event_number(event, K_TGID)) :
				 str("");
		buf_puts(&named, returns ? "<-" : "");
		buf_add(&named, name.len ? name : frame);
	}
	stack->text = buf_str(&named);
}

/* Fill in the fields that are names for others, and name the frames of the user stack. */
void names_fill(struct event *event)
{
	const struct schema *schema = event->schema;

	if (!schema->derived)
		return;
	if (live && names.count > MAX_NAMES)
		names_forget();
	for (int i = schema->nr_fields - 1; schema->field[i].source; i--) {
		u64 id = event->value[schema->field[i].source - 1].number;

		if (i == schema->at[K_SYSCALL])
			event->value[i].text =
				look_up(event, SYSCALL, id, event_number(event, K_COMPAT));
		else if (id)
			event->value[i].text = look_up(event, CGROUP, id, 0);
	}
	if (event_text(event, K_USER_STACK).len)
		name_frames(event);
}
