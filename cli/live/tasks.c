// SPDX-License-Identifier: GPL-2.0
/* Each task's name, process and executable, for a recording. */
#include <limits.h>
#include <sched.h>
#include <tracefs.h>

#include "formats/datfile.h"
#include "table.h"
#include "text.h"

struct task {
	int pid, tgid;
	char comm[64]; /* escaped, like the next */
	const char *exe;
};

static struct table tasks = TABLE_OF(struct task);
static struct table programs = TABLE_OF(u64);

static struct task *task_of(int pid)
{
	struct task *task = table_get(&tasks, bytes(&pid, sizeof(pid)));

	task->pid = pid;
	return task;
}

static void set_comm(struct task *task, struct str comm)
{
	snprintf(task->comm, sizeof(task->comm), "%.*s", (int)comm.len, comm.s);
}

static void set_exe(struct task *task, struct str exe)
{
	task->exe = table_key(&programs, table_get(&programs, exe)).s;
}

static void scan_task(const char *folder)
{
	char *link = format("%s/exe", folder), *comm = file_read("%s/comm", folder);
	char exe[PATH_MAX];
	ssize_t len = readlink(link, exe, sizeof(exe));
	static struct buf escaped;

	if (comm) {
		struct task *task = task_of(atoi(basename(folder)));

		task->tgid = atoi(folder + strlen("/proc/"));
		text_escape(buf_clear(&escaped), bytes(comm, strnlen(comm, 15)));
		set_comm(task, buf_str(&escaped));
		text_escape(buf_clear(&escaped), bytes(exe, MAX(len, 0)));
		set_exe(task, buf_str(&escaped));
	}
	free(comm);
	free(link);
}

/* Learn of the tasks that are running. */
void tasks_scan(void)
{
	struct list folders = {};

	list_glob(&folders, "/proc/[0-9]*/task/[0-9]*");
	for (size_t i = 0; i < folders.count; i++)
		scan_task(folders.item[i]);
	list_free(&folders);
}

static void note(const struct event *at, const struct task *task)
{
	static struct buf line;

	buf_printf(buf_clear(&line), "task pid=%d tgid=%d comm=%s exe=%s", task->pid, task->tgid,
		   task->comm, task->exe ?: "");
	if (task->tgid)
		datfile_note(at, buf_str(&line));
}

void tasks_note_all(const struct event *at)
{
	for (size_t i = 0; i < tasks.count; i++)
		note(at, tasks.value[i]);
}

/* Give it each event after it has been recorded. */
void tasks_learn(const struct event *event)
{
	struct task *task;

	if (event->schema->role != ROLE_KERNEL) {
		if (event_number(event, K_PID))
			set_comm(task_of(event_number(event, K_PID)), event_text(event, K_COMM));
	} else if (event_number(event, K_NEXT_PID)) {
		set_comm(task_of(event_number(event, K_NEXT_PID)), event_text(event, K_NEXT_COMM));
	} else if (event_is(event, "task_newtask")) {
		const struct task *parent = task_of(event->context);
		bool thread = event_field(event, "clone_flags")->number & CLONE_THREAD;

		task = task_of(event_number(event, K_PID));
		task->tgid = thread ? parent->tgid : task->pid;
		task->exe = parent->exe;
		set_comm(task, event_text(event, K_COMM));
		note(event, task);
	} else if (event_is(event, "task_rename")) {
		set_comm(task_of(event_number(event, K_PID) ?: (u64)event->context),
			 event_field(event, "newcomm")->text);
	} else if (event_is(event, "sched_process_exec")) {
		task = task_of(event_number(event, K_PID));
		task->tgid = task->pid;
		set_exe(task, event_field(event, "filename")->text);
		note(event, task);
	}
}

/* What trace-cmd and KernelShark call each pid. The names stay escaped: one is a line. */
void tasks_cmdlines(struct buf *to)
{
	char *saved = tracefs_instance_file_read(NULL, "saved_cmdlines", NULL), *rest = saved;
	static struct buf escaped;
	char *line, *comm;

	while ((line = strsep(&rest, "\n"))) {
		int pid = strtol(line, &comm, 10);

		if (pid > 0 && *comm == ' ' && !*task_of(pid)->comm) {
			text_escape(buf_clear(&escaped), str(comm + 1));
			set_comm(task_of(pid), buf_str(&escaped));
		}
	}
	free(saved);
	buf_clear(to);
	for (size_t i = 0; i < tasks.count; i++) {
		const struct task *task = tasks.value[i];

		if (task->pid && *task->comm)
			buf_printf(to, "%s%d %s", to->len ? "\n" : "", task->pid, task->comm);
	}
}
