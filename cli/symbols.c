// SPDX-License-Identifier: GPL-2.0
/*
 * The functions at addresses in running programs. When a process is seen, its mappings are
 * saved and their files opened, so that its later events can be named after it has gone.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "names.h"
#include "table.h"

#define MAX_OBJECTS   512 /* each holds a file open */
#define MAX_PROCESSES 4096
#define MAX_ADDRESSES 100000

struct object {
	int fd;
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
static struct table functions = TABLE_OF(const char *);

/* Only local files: the standard search would ask a debuginfod server. */
static const dwfl_callbacks callbacks = {
	.find_elf = dwfl_build_id_find_elf,
	.find_debuginfo = dwfl_build_id_find_debuginfo,
};

static void forget_all(void)
{
	for (size_t i = 0; i < processes.count; i++)
		free(((struct process *)processes.value[i])->mapping);
	for (size_t i = 0; i < objects.count; i++) {
		struct object *object = objects.value[i];

		dwfl_end(object->session);
		if (object->fd > 0)
			close(object->fd);
	}
	table_clear(&functions);
	table_clear(&processes);
	table_clear(&objects);
}

/* Through map_files, which also reaches into containers and to deleted files. */
static struct object *open_object(int pid, const struct mapping *mapping, struct str identity)
{
	struct object *object = table_get(&objects, identity);
	char *path;

	if (object->fd > 0 || object->session)
		return object;
	path = format("/proc/%d/map_files/%llx-%llx", pid, mapping->start, mapping->end);
	object->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	free(path);
	return object;
}

static void save_mappings(struct process *process, int pid)
{
	char *maps = file_read("/proc/%d/maps", pid), *rest = maps;
	char *line;

	if (maps && *maps)
		process->nr_mappings = 0;
	while ((line = strsep(&rest, "\n"))) {
		u64 file[3] = {};
		struct mapping new;
		char mode[5];

		if (sscanf(line, "%llx-%llx %4s %llx %llx:%llx %llu", &new.start, &new.end, mode,
			   &new.offset, &file[0], &file[1], &file[2]) != 7)
			continue;
		if (mode[2] != 'x' || !file[2])
			continue;
		new.object = open_object(pid, &new, bytes(file, sizeof(file)));
		process->mapping =
			must(reallocarray(process->mapping, process->nr_mappings + 1, sizeof(new)));
		process->mapping[process->nr_mappings++] = new;
	}
	free(maps);
}

static const char *find_function(struct object *object, u64 offset)
{
	typeof(*gelf_getphdr(NULL, 0, NULL)) segment;
	typeof(*gelf_getsym(NULL, 0, NULL)) symbol;
	typeof(segment.p_vaddr) bias, into;
	const char *name;
	void *elf;

	if (!object->session && object->fd > 0) {
		object->session = must(dwfl_begin(&callbacks));
		object->module = dwfl_report_elf(object->session, "", "", object->fd, 0, true);
		dwfl_report_end(object->session, NULL, NULL);
		if (object->module)
			object->fd = -1;
	}
	elf = object->module ? dwfl_module_getelf(object->module, &bias) : NULL;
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
		const struct mapping *mapping = &process->mapping[i];
		u64 key[] = { (size_t)mapping->object, address - mapping->start + mapping->offset };
		const char **name;

		if (address < mapping->start || address >= mapping->end)
			continue;
		name = table_get(&functions, bytes(key, sizeof(key)));
		*name = *name ?: find_function(mapping->object, key[1]);
		return *name;
	}
	return "";
}
