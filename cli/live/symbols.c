// SPDX-License-Identifier: GPL-2.0
/*
 * The functions at addresses in running programs. When a process is seen its mappings are
 * saved, so that its later events can be named after it has gone. Files stay open only for a
 * moment, or a command that is always on would keep file systems from being unmounted.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "live/names.h"
#include "table.h"

#define MAX_OPEN	64
#define MAX_OBJECTS	4096
#define MAX_PROCESSES	4096
#define MAX_ADDRESSES	100000

/* This reaches into containers and to deleted files, but only while the process lives. */
#define MAP_FILE	"/proc/%d/map_files/%llx-%llx"

struct identity {
	u64 device, inode, size;
	struct timespec modified;
};

struct object {
	struct identity identity;
	char *path;
	void *session, *module;
};

struct mapping {
	u64 start, end, offset;
	struct object *object;
};

struct process {
	u64 seen;
	char comm[64];
	size_t nr_mappings;
	struct mapping *mapping;
};

static struct table objects = TABLE_OF(struct object);
static struct table processes = TABLE_OF(struct process);
static struct table functions = TABLE_OF(char *);
static struct object *opened[MAX_OPEN];
static unsigned int nr_opened;
static u64 close_at;

/* Only local files: the standard search would ask a debuginfod server. */
static const dwfl_callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = dwfl_build_id_find_debuginfo,
};

static void close_all(void)
{
	while (nr_opened) {
		struct object *object = opened[--nr_opened];

		dwfl_end(object->session);
		object->session = NULL;
		object->module = NULL;
	}
}

/* Close files if it is time. Returns how soon to call again. */
u64 symbols_expire(u64 now)
{
	if (now >= close_at)
		close_all();
	return nr_opened ? close_at - now : -1ULL;
}

static void forget_all(void)
{
	close_all();
	for (size_t i = 0; i < functions.count; i++)
		free(*(char **)functions.value[i]);
	for (size_t i = 0; i < processes.count; i++)
		free(((struct process *)processes.value[i])->mapping);
	for (size_t i = 0; i < objects.count; i++)
		free(((struct object *)objects.value[i])->path);
	table_clear(&functions);
	table_clear(&processes);
	table_clear(&objects);
}

static bool identify(const char *path, struct identity *identity)
{
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	*identity = (struct identity){ st.st_dev, st.st_ino, st.st_size, st.st_mtim };
	return true;
}

static void save_mapping(struct process *process, int pid, struct mapping new, const char *path)
{
	char *link = format(MAP_FILE, pid, new.start, new.end);
	struct identity identity;

	if (identify(link, &identity)) {
		new.object = table_get(&objects, bytes(&identity, sizeof(identity)));
		new.object->identity = identity;
		new.object->path = new.object->path ?: must(strdup(path));
		process->mapping =
			must(reallocarray(process->mapping, process->nr_mappings + 1, sizeof(new)));
		process->mapping[process->nr_mappings++] = new;
	}
	free(link);
}

static void save_mappings(struct process *process, int pid)
{
	char *maps = file_read("/proc/%d/maps", pid), *rest = maps, *line;
	struct mapping new;
	char mode[5];

	if (maps && *maps)
		process->nr_mappings = 0;
	while ((line = strsep(&rest, "\n"))) {
		if (sscanf(line, "%llx-%llx %4s %llx", &new.start, &new.end, mode,
			   &new.offset) != 4)
			continue;
		if (mode[2] == 'x' && strchr(line, '/'))
			save_mapping(process, pid, new, strchr(line, '/'));
	}
	free(maps);
}

/* Only if @path is still the file that was mapped: it is looked at before it is opened. */
static void open_object(struct object *object, const char *path)
{
	int handle = object->session ? -1 : open(path, O_PATH | O_CLOEXEC);
	char *pinned = format("/proc/self/fd/%d", handle);
	struct identity now;

	if (identify(pinned, &now) && !memcmp(&now, &object->identity, sizeof(now))) {
		if (nr_opened == MAX_OPEN)
			close_all();
		if (!nr_opened)
			close_at = clock_ns(CLOCK_MONOTONIC) + 2 * SEC;
		opened[nr_opened++] = object;
		object->session = must(dwfl_begin(&callbacks));
		object->module = dwfl_report_elf(object->session, "", pinned, -1, 0, true);
		dwfl_report_end(object->session, NULL, NULL);
	}
	if (handle >= 0)
		close(handle);
	free(pinned);
}

static const char *find_function(const struct object *object, u64 offset)
{
	typeof(*gelf_getphdr(NULL, 0, NULL)) segment;
	typeof(*gelf_getsym(NULL, 0, NULL)) symbol;
	typeof(segment.p_vaddr) bias, into;
	void *elf = object->module ? dwfl_module_getelf(object->module, &bias) : NULL;
	const char *name;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || offset - segment.p_offset >= segment.p_filesz)
			continue;
		name = dwfl_module_addrinfo(object->module,
					    offset - segment.p_offset + segment.p_vaddr + bias,
					    &into, &symbol, NULL, NULL, NULL);
		/* A stripped file would offer the nearest symbol that it still has. */
		return name && into < symbol.st_size ? name : "";
	}
	return "";
}

static const char *name_in(int pid, const struct mapping *mapping, u64 address)
{
	u64 key[] = { (size_t)mapping->object, address - mapping->start + mapping->offset };
	char **name = table_get(&functions, bytes(key, sizeof(key))), *link;

	if (*name)
		return *name;
	link = format(MAP_FILE, pid, mapping->start, mapping->end);
	open_object(mapping->object, link);
	open_object(mapping->object, mapping->object->path);
	free(link);
	if (mapping->object->session)
		*name = must(strdup(find_function(mapping->object, key[1])));
	return *name ?: "";
}

/* Empty if it is not known. */
const char *symbol_name(int pid, struct str comm, u64 address)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);
	struct process *process;

	if (objects.count > MAX_OBJECTS || processes.count > MAX_PROCESSES ||
	    functions.count > MAX_ADDRESSES)
		forget_all();
	process = table_get(&processes, bytes(&pid, sizeof(pid)));
	/* It may have loaded a library since, or have become another program. */
	if (now - process->seen > SEC || !str_is(comm, process->comm)) {
		snprintf(process->comm, sizeof(process->comm), "%.*s", (int)comm.len, comm.s);
		process->seen = now;
		save_mappings(process, pid);
	}
	for (size_t i = 0; i < process->nr_mappings; i++) {
		if (address >= process->mapping[i].start && address < process->mapping[i].end)
			return name_in(pid, &process->mapping[i], address);
	}
	return "";
}
