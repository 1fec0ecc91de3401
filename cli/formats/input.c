// SPDX-License-Identifier: GPL-2.0
/* A trace.dat or lines of JSON, as events in order. */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <trace-cmd.h>

#include "formats/formats.h"
#include "live/names.h"
#include "output.h"

#define MAGIC	     "\027\010Dtracing"
#define MAX_LINE     BIT(20)
#define MAX_CPUS     8192
#define MAX_BUFFERS  64
#define CHORE_EVENTS 16384

struct stream {
	struct tracecmd_input *buffer;
	struct tep_record *next;
	int cpu;
};

static void (*take)(struct event *event);
static u64 nr_events;

static __noreturn void refuse(void)
{
	die("%s is cut short or damaged", recording.name);
}

/* The library trusts the sizes and offsets in a file. */
static void on_fault(int number)
{
	refuse();
}

static void guard_library(bool on)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE };
	static struct sigaction saved[3];

	for (int i = 0; i < 3; i++) {
		if (on)
			sigaction(faults[i], &(struct sigaction){ .sa_handler = on_fault },
				  &saved[i]);
		else
			sigaction(faults[i], &saved[i], NULL);
	}
}

/* The library maps the whole file, and what has been read of it would stay resident. */
static void release_pages(int fd)
{
	char *maps = file_read("/proc/self/maps"), *rest = maps, *line;
	char *link = format("/proc/self/fd/%d", fd), path[PATH_MAX] = "";
	bool known = readlink(link, path, sizeof(path) - 1) > 0;
	unsigned long start, end;

	while (known && (line = strsep(&rest, "\n"))) {
		if (strcmp(strchrnul(line, '/'), path))
			continue;
		if (sscanf(line, "%lx-%lx", &start, &end) == 2)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	free(link);
	free(maps);
}

static void show_progress(u64 done, u64 size)
{
	if (done < size)
		progress("%s: %llu events, %llu%%", recording.name, nr_events, 100 * done / size);
	else
		progress("%s: %llu events", recording.name, nr_events);
}

static void take_lost(const struct event *at, const char *reason, struct str tracker, u64 count)
{
	struct event lost;

	event_lost(&lost, at, reason, tracker, count);
	take(&lost);
}

static void take_record(struct tep_handle *tep, const struct tep_record *record)
{
	struct event event;

	if (record->size < 0 || !decode(tep, bytes(record->data, record->size), &event))
		refuse();
	if (event.schema->role == ROLE_NOTE && event_is(&event, "recording_start"))
		recording.wall_offset = event_field(&event, "wall_offset_ns")->number;
	event.stamp = record->ts;
	event.time = record->ts + recording.wall_offset;
	event.cpu = record->cpu;
	/* Our own recordings have a note for each loss, also if its event was filtered out. */
	if (!recording.wall_offset && record->missed_events)
		take_lost(&event, "overflow", str(""), MAX(record->missed_events, 0));
	if (!recording.wall_offset && event.schema->role <= ROLE_SAMPLE &&
	    event_number(&event, K_SKIPPED))
		take_lost(&event, "rate_limit", event_tracker(&event),
			  event_number(&event, K_SKIPPED));
	names_fill(&event);
	take(&event);
}

static void merge(struct tep_handle *tep, struct stream *streams, size_t count, int fd, u64 size)
{
	u64 done = 0;

	while (count && !stopping()) {
		struct stream *first = streams;

		for (struct stream *other = streams + 1; other < streams + count; other++)
			first = other->next->ts < first->next->ts ? other : first;
		take_record(tep, first->next);
		done += first->next->record_size;
		tracecmd_free_record(first->next);
		first->next = tracecmd_read_data(first->buffer, first->cpu);
		if (!first->next)
			memmove(first, first + 1, (streams + --count - first) * sizeof(*first));
		if (++nr_events % CHORE_EVENTS == 0) {
			release_pages(fd);
			show_progress(done, size);
		}
	}
	while (count)
		tracecmd_free_record(streams[--count].next);
}

/* The library has its own things to say about a bad file, and says some on standard output. */
static struct tracecmd_input *open_quietly(int fd)
{
	int saved = dup(STDOUT_FILENO), null = open("/dev/null", O_WRONLY);
	struct tracecmd_input *top;

	dup2(null, STDOUT_FILENO);
	top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	fflush(stdout);
	dup2(saved, STDOUT_FILENO);
	close(saved);
	close(null);
	return top;
}

static void read_recording(int fd)
{
	struct tracecmd_input *buffers[MAX_BUFFERS];
	char magic[sizeof(MAGIC)] = "";
	int nr_buffers, nr_cpus;
	struct stream *streams;
	size_t count = 0;
	struct stat st;

	if (fstat(fd, &st) || pread(fd, magic, strlen(MAGIC), 0) < 0 || lseek(fd, 0, SEEK_SET))
		die("cannot read %s: %m", recording.name);
	if (!starts_with(MAGIC, magic))
		die("%s is neither a trace.dat nor the output of watch --json", recording.name);
	guard_library(true);
	buffers[0] = open_quietly(dup(fd));
	if (!buffers[0])
		refuse();
	nr_cpus = tep_get_cpus(tracecmd_get_tep(buffers[0]));
	nr_buffers = 1 + tracecmd_buffer_instances(buffers[0]);
	if (nr_cpus < 0 || nr_cpus > MAX_CPUS || nr_buffers > MAX_BUFFERS)
		refuse();
	streams = must(calloc(nr_buffers * nr_cpus + 1, sizeof(*streams)));
	for (int i = 0; i < nr_buffers; i++) {
		if (i)
			buffers[i] = tracecmd_buffer_instance_handle(buffers[0], i - 1);
		if (!buffers[i])
			refuse();
		for (int cpu = 0; cpu < nr_cpus; cpu++) {
			streams[count] =
				(struct stream){ buffers[i], tracecmd_read_data(buffers[i], cpu),
						 cpu };
			count += !!streams[count].next;
		}
	}
	decode_reset();
	names_forget();
	merge(tracecmd_get_tep(buffers[0]), streams, count, fd, st.st_size);
	while (nr_buffers)
		tracecmd_close(buffers[--nr_buffers]);
	guard_library(false);
	free(streams);
}

/* The library has to seek. */
static FILE *spool(FILE *pipe)
{
	FILE *copy = tmpfile();
	char block[65536];
	size_t len;

	while (copy && (len = fread(block, 1, sizeof(block), pipe)))
		fwrite(block, 1, len, copy);
	if (!copy || fflush(copy) || ferror(copy))
		die("cannot make a temporary copy of %s: %m", recording.name);
	return copy;
}

static struct str trim(char *line)
{
	struct str text = str(line + (starts_with(line, "\xef\xbb\xbf") ? 3 : 0));

	while (text.len && isspace((u8)text.s[text.len - 1]))
		text.len--;
	for (; text.len && isspace((u8)*text.s); text.len--)
		text.s++;
	return text;
}

/* A journal also has the service's notices, and systemd's. */
static bool is_journal(const char *line)
{
	return strstr(line, "latency-tracker") || starts_with(line, "-- ");
}

static void read_lines(FILE *file, u64 size)
{
	u64 number = 0, done = 0, bad = 0, first_bad = 0;
	bool foreign = false, ours = false;
	static char line[MAX_LINE];
	struct event event;

	while (!stopping() && fgets(line, sizeof(line), file)) {
		struct str text = trim(line);

		number++;
		done += text.len;
		if (!text.len || *text.s != '{') {
			ours |= is_journal(line);
			foreign |= *line != '\n' && *line != '\r';
		} else if (json_parse(&event, text)) {
			take(&event);
			if (++nr_events % CHORE_EVENTS == 0)
				show_progress(done, size);
		} else if (!bad++) {
			first_bad = number;
		}
	}
	if (ferror(file))
		die("cannot read %s: %m", recording.name);
	if (!nr_events && (bad || (foreign && !ours)))
		die("%s is neither a trace.dat nor the output of watch --json, or is cut short",
		    recording.name);
	if (bad)
		notice("%s: line %llu is cut short or damaged; left out %llu such", recording.name,
		       first_bad, bad);
	recording.damaged = bad;
}

/* "-" is standard input. */
void input_read(const char *path, void (*to)(struct event *event))
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin, *copy;
	struct stat st;
	int first;

	take = to;
	nr_events = 0;
	recording.name = file == stdin ? "standard input" : path;
	if (!file || fstat(fileno(file), &st))
		die("cannot read %s: %m", path);
	first = ungetc(getc(file), file);
	if (first == EOF && !ferror(file) && file != stdin && S_ISREG(st.st_mode))
		die("%s is empty", path);
	if (first != *MAGIC) {
		read_lines(file, st.st_size);
	} else if (S_ISREG(st.st_mode)) {
		read_recording(fileno(file));
	} else {
		copy = spool(file);
		read_recording(fileno(copy));
		fclose(copy);
	}
	progress_end();
	fclose(file);
}
