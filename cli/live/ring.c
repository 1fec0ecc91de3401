// SPDX-License-Identifier: GPL-2.0
#include <kbuffer.h>
#include <fcntl.h>
#include <tracefs.h>

#include "live/claims.h"
#include "live/ring.h"
#include "table.h"

struct ring_cpu {
	int fd;
	struct kbuffer *kbuffer;
	void *page;
	void *record; /* the next, or NULL */
	unsigned long long stamp;
	bool gap; /* events were overwritten before it */
	u64 overrun;
};

u64 wall_offset;

static struct ring rings[2];
static unsigned int nr_rings;
static struct tep_handle *tep;

void wall_offset_update(void)
{
	wall_offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
}

static void close_rings(void)
{
	for (struct ring *ring = rings; ring < rings + nr_rings; ring++) {
		for (int i = 0; i < ring->nr_cpus; i++)
			close(ring->cpu[i].fd);
		tracefs_instance_destroy(ring->instance);
	}
}

/* Returns 0, or -1 with errno set. */
int ring_write(struct ring *ring, const char *file, const char *text)
{
	return tracefs_instance_file_write(ring->instance, file, text) < 0 ? -1 : 0;
}

int ring_write_event(struct ring *ring, const char *event, const char *file, const char *text)
{
	char *path = format("events/%s/%s", event, file);
	int err = ring_write(ring, path, text);

	free(path);
	return err;
}

static void configure(struct ring *ring, const char *file, char *text)
{
	if (ring_write(ring, file, text))
		die("cannot set the trace buffer's %s to %s: %m", file, text);
	free(text);
}

/* Returns false if there is no such CPU. */
static bool open_cpu(struct ring *ring)
{
	char *path = format("per_cpu/cpu%d/trace_pipe_raw", ring->nr_cpus);
	int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
	int fd = tracefs_instance_file_open(ring->instance, path, flags);
	struct kbuffer *kbuffer;

	free(path);
	if (fd < 0 && errno == ENOENT && ring->nr_cpus)
		return false;
	if (fd < 0)
		die("cannot open the trace buffer of CPU %d: %m", ring->nr_cpus);
	ring->cpu = must(reallocarray(ring->cpu, ring->nr_cpus + 1, sizeof(*ring->cpu)));
	kbuffer = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
	ring->cpu[ring->nr_cpus++] = (struct ring_cpu){
		.fd = fd,
		.page = must(malloc(getpagesize())),
		.kbuffer = must(kbuffer),
	};
	return true;
}

/* A reader is woken when a CPU's buffer is @wake_percent full. Tracing is off at first. */
struct ring *ring_open(u64 size_kb, unsigned int wake_percent)
{
	char *name = format(INSTANCE_PREFIX "%d-%u", getpid(), nr_rings);
	struct ring *ring = &rings[nr_rings];

	ring->instance = tracefs_instance_create(name);
	if (!ring->instance)
		die("cannot make an ftrace instance: %m");
	free(name);
	nr_rings++;
	at_end(close_rings);
	configure(ring, "tracing_on", format("0"));
	configure(ring, "trace_clock", format("mono"));
	configure(ring, "options/overwrite", format("1"));
	configure(ring, "buffer_size_kb", format("%llu", size_kb));
	configure(ring, "buffer_percent", format("%u", wake_percent));
	while (open_cpu(ring))
		;
	ring->poll = must(calloc(ring->nr_cpus + 1, sizeof(*ring->poll)));
	for (int i = 0; i < ring->nr_cpus; i++)
		ring->poll[i] = (struct pollfd){ ring->cpu[i].fd, POLLIN };
	if (!tep) {
		tep = must(tep_alloc());
		tep_set_long_size(tep, sizeof(long));
		tep_set_file_bigendian(tep, tep_is_local_bigendian(tep));
	}
	return ring;
}

/* @event is "system/name". */
void ring_enable(struct ring *ring, const char *event)
{
	char *text, *system, *name;

	if (list_has(&ring->events, event))
		return;
	text = file_read("%s/events/%s/format", tracefs_tracing_dir(), event);
	if (!text || ring_write_event(ring, event, "enable", "1"))
		die("cannot enable the event %s: %m", event);
	name = must(strdup(event));
	system = strsep(&name, "/");
	/* The fields are known even if the library cannot follow how they are printed. */
	if (!tep_find_event_by_name(tep, system, name))
		tep_parse_event(tep, text, strlen(text), system);
	list_add(&ring->events, str(event));
	free(system);
	free(text);
}

/* Takes what trace-cmd's -e takes. Returns whether there is any such event. */
bool ring_enable_matching(struct ring *ring, const char *pattern)
{
	char *events = format("%s/events/", tracefs_tracing_dir());
	size_t split = strcspn(pattern, ":/");
	struct list paths = {};
	bool found;

	if (pattern[split]) {
		list_glob(&paths, "%s%.*s/%s/enable", events, (int)split, pattern,
			  pattern[split + 1] ? pattern + split + 1 : "*");
	} else {
		list_glob(&paths, "%s%s/*/enable", events, pattern);
		list_glob(&paths, "%s*/%s/enable", events, pattern);
	}
	for (size_t i = 0; i < paths.count; i++) {
		*strrchr(paths.item[i], '/') = '\0';
		ring_enable(ring, paths.item[i] + strlen(events));
	}
	found = paths.count;
	list_free(&paths);
	free(events);
	return found;
}

static void read_page(struct ring *ring, int number)
{
	struct ring_cpu *cpu = &ring->cpu[number];

	while (!cpu->record) {
		ssize_t len = TEMP_FAILURE_RETRY(read(cpu->fd, cpu->page, getpagesize()));

		/* A CPU that has never been online has no buffer, and cannot be waited for. */
		ring->poll[number].fd = len < 0 && errno != EAGAIN ? -1 : cpu->fd;
		if (len <= 0)
			return;
		kbuffer_load_subbuffer(cpu->kbuffer, cpu->page);
		cpu->gap |= kbuffer_missed_events(cpu->kbuffer) && !ring->forgets;
		cpu->record = kbuffer_read_event(cpu->kbuffer, &cpu->stamp);
	}
}

/* A page has room to say how many events are missing only if it is not full. */
static u64 newly_overwritten(struct ring *ring, int number)
{
	char *path = format("per_cpu/cpu%d/stats", number);
	char *stats = tracefs_instance_file_read(ring->instance, path, NULL);
	const char *line = stats ? strstr(stats, "\noverrun:") : NULL;
	struct ring_cpu *cpu = &ring->cpu[number];
	u64 before = cpu->overrun;

	if (line)
		cpu->overrun = strtoull(strchr(line, ':') + 1, NULL, 10);
	free(stats);
	free(path);
	return cpu->overrun - before;
}

static void take_record(struct ring *ring, int number, void (*take)(struct event *event))
{
	struct ring_cpu *cpu = &ring->cpu[number];
	u64 missing = cpu->gap ? newly_overwritten(ring, number) : 0;
	struct event event, lost;

	event.stamp = cpu->stamp;
	event.time = cpu->stamp + wall_offset;
	event.cpu = number;
	cpu->gap = false;
	if (missing) {
		event_lost(&lost, &event, "overflow", str(""), missing);
		take(&lost);
	}
	if (decode(tep, bytes(cpu->record, kbuffer_event_size(cpu->kbuffer)), &event))
		take(&event);
	cpu->record = kbuffer_next_event(cpu->kbuffer, &cpu->stamp);
	read_page(ring, number);
}

/* Events after this moment wait for the next call, or an earlier one could come after them. */
void ring_drain(struct ring *ring, void (*take)(struct event *event))
{
	u64 now = clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < ring->nr_cpus; i++)
		read_page(ring, i);
	for (;;) {
		u64 earliest = now + 1;
		int next = -1;

		for (int i = 0; i < ring->nr_cpus; i++) {
			if (ring->cpu[i].record && ring->cpu[i].stamp < earliest) {
				earliest = ring->cpu[i].stamp;
				next = i;
			}
		}
		if (next < 0)
			return;
		take_record(ring, next, take);
	}
}

/* Whether events have been read that poll() would not tell of. */
bool ring_has_more(const struct ring *ring)
{
	for (int i = 0; i < ring->nr_cpus; i++) {
		if (ring->cpu[i].record)
			return true;
	}
	return false;
}
