// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <kbuffer.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tracefs.h>

#include "formats/datfile.h"
#include "live/claims.h"
#include "output.h"

/* Above the ids of the kernel's events, and within what KernelShark can hold. */
#define NOTE_ID	 32700
#define MAX_NOTE 3900

#define MAX_SHORT     (28 * sizeof(u32))
#define MISSED_EVENTS BIT(31)
#define MISSED_STORED BIT(30)

/* These are laid out as in the kernel's events/header_page and events/header_event. */
struct page {
	u64 stamp;
	unsigned long commit;
	char data[];
};

struct header {
	u32 type_len : 5, delta : TS_SHIFT;
	u32 array;
};

struct note {
	u16 type;
	u8 flags, preempt_count;
	u32 pid;
	u32 place;
	char text[MAX_NOTE + 4];
};

static const char note_format[] =
	"name: " NOTE_EVENT "\nID: %d\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:__data_loc char[] text;\toffset:8;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%%s\", __get_str(text)";

struct stream {
	int fd;
	struct page *page;
	size_t used;
	u64 last;	       /* the stamp of the last event */
	unsigned long missing; /* before this page */
	int context;
};

static struct stream *streams;
static int nr_streams;
static const char *target;

/* Its files have no names, so that nothing is left of them after a kill. */
void datfile_open(const char *path, int nr_cpus)
{
	const char *slash = strrchr(path, '/');
	char *folder = format("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
	struct stat st;

	if (!strcmp(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode)))
		die("a recording must go to a regular file, which %s is not", path);
	target = path;
	nr_streams = nr_cpus;
	streams = must(calloc(nr_cpus, sizeof(*streams)));
	for (int i = 0; i < nr_cpus; i++) {
		streams[i].page = must(calloc(1, getpagesize()));
		streams[i].fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
		/* Network file systems have no such files. */
		if (streams[i].fd < 0 && errno == EOPNOTSUPP && !access(folder, W_OK))
			streams[i].fd = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
		if (streams[i].fd < 0)
			die("cannot write %s: %m", path);
	}
	free(folder);
}

static size_t page_room(const struct stream *stream)
{
	return getpagesize() - sizeof(struct page) - stream->used;
}

static void flush(struct stream *stream)
{
	struct page *page = stream->page;

	if (!stream->used)
		return;
	page->commit = stream->used | (stream->missing ? MISSED_EVENTS : 0);
	if (stream->missing && page_room(stream) >= sizeof(stream->missing)) {
		page->commit |= MISSED_STORED;
		memcpy(page->data + stream->used, &stream->missing, sizeof(stream->missing));
	}
	errno = ENOSPC;
	if (TEMP_FAILURE_RETRY(write(stream->fd, page, getpagesize())) != getpagesize())
		die("cannot write %s: %m", target);
	memset(page, 0, getpagesize());
	stream->used = 0;
	stream->missing = 0;
}

static void put(struct stream *stream, const void *data, size_t len)
{
	memcpy(stream->page->data + stream->used, data, len);
	stream->used += roundup(len, sizeof(u32));
}

static void append(struct stream *stream, u64 stamp, struct str record)
{
	size_t len = roundup(record.len, sizeof(u32));
	struct header header;
	u64 delta;

	stamp = MAX(stamp, stream->last);
	if (len + 2 * sizeof(header) + sizeof(stream->missing) > page_room(stream))
		flush(stream);
	if (!stream->used) {
		stream->page->stamp = stamp;
		stream->last = stamp;
	}
	delta = stamp - stream->last;
	stream->last = stamp;
	if (delta >> TS_SHIFT) {
		header = (struct header){ KBUFFER_TYPE_TIME_EXTEND, delta, delta >> TS_SHIFT };
		put(stream, &header, sizeof(header));
		delta = 0;
	}
	header = (struct header){ len > MAX_SHORT ? 0 : len / sizeof(u32), delta,
				  len + sizeof(u32) };
	put(stream, &header, header.type_len ? sizeof(u32) : sizeof(header));
	put(stream, record.s, record.len);
}

void datfile_add(const struct event *event)
{
	struct stream *stream = &streams[event->cpu];

	append(stream, event->stamp, event->raw);
	stream->context = event_has(event, K_NEXT_PID) ? (int)event_number(event, K_NEXT_PID) :
							 event->context;
}

/* It seems to come from the task that was running, so that viewers draw no switch for it. */
void datfile_note(const struct event *at, struct str line)
{
	struct stream *stream = &streams[MAX(at->cpu, 0)];
	size_t len = MIN(line.len, MAX_NOTE), start = offsetof(struct note, text);
	struct note note = { NOTE_ID, .pid = stream->context, .place = (len + 1) << 16 | start };

	memcpy(note.text, line.s, len);
	append(stream, at->stamp, (struct str){ (char *)&note, start + len + 1 });
}

/* Mark the place as the kernel does, for trace-cmd and KernelShark. */
void datfile_gap(int cpu, u64 missing)
{
	flush(&streams[cpu]);
	streams[cpu].missing += missing;
}

static void stage(const char *file, const char *text)
{
	char *path = format("%s/%s", claims_scratch(), file);
	int err;

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	err = file_write(text, "%s", path);
	if (err)
		die("cannot write %s: %s", path, strerror(-err));
	free(path);
}

/* Returns whether the file prints kernel addresses by name. */
static bool stage_copy(char *file)
{
	char *text = file_read("%s/%s", tracefs_tracing_dir(), file);
	bool symbols;

	if (!text)
		die("cannot read %s in tracefs: %m", file);
	stage(file, text);
	symbols = strcasestr(text, "%ps") || strcasestr(text, "%pf");
	free(text);
	free(file);
	return symbols;
}

/* Out of reach of a second Ctrl-C, which would lose the recording. */
static void trace_cmd(const struct list *words)
{
	char *log = format("%s/log", claims_scratch());
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int err, status;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
					 0600);
	err = posix_spawnp(&pid, words->item[0], &files, &attributes, words->item, environ);
	if (err)
		die("cannot run trace-cmd: %s", strerror(err));
	posix_spawn_file_actions_destroy(&files);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid || status)
		die("trace-cmd could not write %s: %s", target, file_read("%s", log) ?: "");
	free(log);
}

static void begin_command(struct list *words, const char *output)
{
	list_split(words, "trace-cmd,restore,-o");
	list_add(words, str(output));
}

static void add_option(struct list *words, const char *option, const char *value)
{
	list_add(words, str(option));
	list_add(words, str(value));
}

/* trace-cmd is shown a tracefs with only the events in use, and the note. */
void datfile_finish(const struct ring *ring, struct str cmdlines)
{
	char *head = format("%s/head", claims_scratch()), *text = format(note_format, NOTE_ID);
	struct list words = {};
	bool symbols = false;

	stage("events/" SYSTEM "/" NOTE_EVENT "/format", text);
	stage("saved_cmdlines", cmdlines.s);
	stage_copy(format("events/header_page"));
	stage_copy(format("events/header_event"));
	stage_copy(format("events/ftrace/print/format"));
	stage_copy(format("printk_formats"));
	stage_copy(format("trace_clock"));
	for (size_t i = 0; i < ring->events.count; i++)
		symbols |= stage_copy(format("events/%s/format", ring->events.item[i]));
	begin_command(&words, head);
	add_option(&words, "-ct", claims_scratch());
	/* Our stacks are text, so few recordings need the kernel's addresses in the file. */
	add_option(&words, "-k", symbols ? "/proc/kallsyms" : "");
	trace_cmd(&words);
	list_free(&words);
	free(text);

	output_open(target, 0600);
	begin_command(&words, output_path());
	add_option(&words, "-i", head);
	for (int i = 0; i < nr_streams; i++) {
		flush(&streams[i]);
		text = format("/proc/%d/fd/%d", getpid(), streams[i].fd);
		list_add(&words, str(text));
		free(text);
	}
	trace_cmd(&words);
	output_commit();
	list_free(&words);
	free(head);
}
