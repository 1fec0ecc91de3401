// SPDX-License-Identifier: GPL-2.0
/*
 * The JSON trace-event format, which ui.perfetto.dev opens. Slices on a track must nest, and
 * waits need not, so a thread has a track for each tracker, and more while its waits overlap.
 */
#include "events/explain.h"
#include "events/filter.h"
#include "formats/formats.h"
#include "output.h"
#include "text.h"

/* Above every real pid. */
#define CPUS_PID  4194304
#define IDLE_EXIT 0xffffffffU

struct lane {
	u64 tid;
	u64 end;
};

struct track {
	u64 pid;
	size_t nr_lanes;
	struct lane *lane;
};

struct cpu {
	u64 id, since, pid;
	char comm[64];
};

static struct table tracks = TABLE_OF(struct track);
static struct table cpus = TABLE_OF(struct cpu);
static struct table processes = TABLE_OF(u64); /* by thread */
static struct table named = TABLE_OF(u64);     /* the processes that have names */
static u64 next_tid = CPUS_PID + 1, next_flow, origin;
static struct buf title;

/* Microseconds since the epoch would lose their decimals in a double. */
static void put_time(const char *name, u64 ns)
{
	buf_puts(&out, name);
	buf_unsigned(&out, ns / USEC);
	buf_add(&out,
		bytes((char[]){ '.', '0' + ns / 100 % 10, '0' + ns / 10 % 10, '0' + ns % 10 }, 4));
}

/* Begin an object, and leave it open. */
static void put_head(const char *phase, struct str name, u64 pid, u64 tid, u64 time)
{
	buf_puts(&out, ",\n{\"ph\":\"");
	buf_puts(&out, phase);
	buf_puts(&out, "\",\"name\":");
	text_json(&out, name);
	buf_puts(&out, ",\"pid\":");
	buf_unsigned(&out, pid);
	buf_puts(&out, ",\"tid\":");
	buf_unsigned(&out, tid);
	put_time(",\"ts\":", time - MIN(time, origin));
}

static void put_name(const char *what, u64 pid, u64 tid, struct str name)
{
	put_head("M", str(what), pid, tid, 0);
	buf_puts(&out, ",\"args\":{\"name\":");
	text_json(&out, name);
	buf_puts(&out, "}}");
}

static void name_process(u64 pid, struct str comm)
{
	u64 *done = table_get(&named, bytes(&pid, sizeof(pid)));

	if (!(*done)++)
		put_name("process_name", pid, pid, comm);
}

/* The track of a thread, or with a @pid of 0 that of a CPU. */
static struct track *track_of(u64 pid, u64 cpu, struct str comm, struct str purpose)
{
	u64 *tgid = table_find(&processes, bytes(&pid, sizeof(pid)));
	struct track *track;

	buf_clear(&title);
	if (pid) {
		explain_task(&title, comm, pid);
	} else {
		buf_puts(&title, "CPU ");
		buf_signed(&title, cpu);
	}
	buf_puts(&title, purpose.len ? " " : "");
	buf_add(&title, purpose);
	track = table_get(&tracks, buf_str(&title));
	if (!track->pid) {
		track->pid = !pid ? CPUS_PID : tgid && *tgid ? *tgid : pid;
		if (track->pid == pid)
			name_process(pid, comm);
	}
	return track;
}

/* The tid of a lane that is free from @start, and taken from now on until @end. */
static u64 occupy(struct track *track, u64 start, u64 end)
{
	size_t i = 0;

	while (i < track->nr_lanes && track->lane[i].end > start)
		i++;
	if (i == track->nr_lanes) {
		track->lane =
			must(reallocarray(track->lane, ++track->nr_lanes, sizeof(struct lane)));
		track->lane[i].tid = next_tid++;
		put_name("thread_name", track->pid, track->lane[i].tid, table_key(&tracks, track));
	}
	track->lane[i].end = end;
	return track->lane[i].tid;
}

static void put_flow(const char *phase, u64 pid, u64 tid, u64 time)
{
	put_head(phase, str("wakeup"), pid, tid, time);
	buf_puts(&out, ",\"cat\":\"wakeup\",\"bp\":\"e\",\"id\":");
	buf_unsigned(&out, next_flow);
	buf_putc(&out, '}');
}

/* An arrow needs a slice at each end, so the waker gets one of a nanosecond. */
static void put_arrow(const struct event *event, u64 pid, u64 tid, u64 start)
{
	u64 woken = MIN(start + event_number(event, K_BLOCKED_NS), event->time - 1), from;
	struct track *track = track_of(event_number(event, K_WAKER_PID), 0,
				       event_text(event, K_WAKER_COMM), str("wakes"));

	from = occupy(track, 0, 0);
	explain_victim(buf_clear(&title), event);
	put_head("X", buf_str(&title), track->pid, from, woken);
	buf_puts(&out, ",\"cat\":\"wakeup\",\"dur\":0.001}");
	next_flow++;
	put_flow("s", track->pid, from, woken);
	put_flow("f", pid, tid, event->time - 1);
}

static void put_arguments(const struct event *event)
{
	buf_puts(&out, ",\"args\":{\"event\":");
	text_json(&out, str(event->schema->name));
	json_fields(&out, event);
	buf_puts(&out, "}}");
}

static void put_wait(const struct event *event)
{
	u64 pid = event_number(event, K_PID), tid, start;
	bool open = event->schema->role == ROLE_TIMEOUT;
	struct track *track;

	start = event->time - MIN(event_number(event, K_DELAY_NS), event->time - origin);
	if (pid)
		*(u64 *)table_get(&processes, bytes(&pid, sizeof(pid))) =
			event_number(event, K_TGID);
	/* A softirq belongs to its CPU, whichever task it interrupted. */
	track = track_of(event_has(event, K_VECTOR) ? 0 : pid, event_number(event, K_CPU),
			 event_text(event, K_COMM),
			 open ? str(event->schema->name) : event_tracker(event));
	tid = occupy(track, start, event->time);
	explain_cause(buf_clear(&title), event);
	put_head("X", buf_str(&title), track->pid, tid, start);
	put_time(",\"dur\":", event->time - start);
	buf_puts(&out, ",\"cat\":");
	text_json(&out, event_tracker(event));
	put_arguments(event);
	if (event_number(event, K_WAKER_PID) && event->time > start && !open)
		put_arrow(event, track->pid, tid, start);
}

static void put_counter(const struct event *event, u64 pid, const char *what, s64 value)
{
	size_t len = title.len;

	buf_putc(&title, ' ');
	buf_puts(&title, what);
	put_head("C", buf_str(&title), pid, pid, window_clamp(event->time));
	buf_puts(&out, ",\"args\":{\"value\":");
	buf_signed(&out, value);
	buf_puts(&out, "}}");
	title.len = len;
}

/* A value below 0 is one that the kernel does not keep. */
static void put_sample(const struct event *event)
{
	static const char *const signals[] = { "load_avg", "runnable_avg", "util_avg",
					       "util_est", "nr_running",   NULL };
	u64 pid = event_number(event, K_TGID) ?: CPUS_PID;

	explain_victim(buf_clear(&title), event);
	buf_puts(&title, event_has(event, K_CLASS) ? " " : "");
	buf_add(&title, event_text(event, K_CLASS));
	for (int i = 0; i < event->schema->nr_fields; i++) {
		const char *name = event->schema->field[i].name;

		if ((s64)event->value[i].number >= 0 && is_one_of(str(name), signals))
			put_counter(event, pid, name, event->value[i].number);
	}
}

static void end_run(struct cpu *cpu, u64 time)
{
	u64 start = window_clamp(cpu->since), end = window_clamp(time), tid;

	if (!cpu->pid || end <= start)
		return;
	tid = occupy(track_of(0, cpu->id, str(""), str("")), start, end);
	explain_task(buf_clear(&title), str(cpu->comm), cpu->pid);
	put_head("X", buf_str(&title), CPUS_PID, tid, start);
	put_time(",\"cat\":\"sched\",\"dur\":", end - start);
	buf_putc(&out, '}');
}

static struct cpu *cpu_of(u64 id)
{
	struct cpu *cpu = table_get(&cpus, bytes(&id, sizeof(id)));

	cpu->id = id;
	return cpu;
}

static void put_switch(const struct event *event)
{
	struct str comm = event_text(event, K_NEXT_COMM);
	struct cpu *cpu = cpu_of(event->cpu);

	end_run(cpu, event->time);
	cpu->since = event->time;
	cpu->pid = event_number(event, K_NEXT_PID);
	snprintf(cpu->comm, sizeof(cpu->comm), "%.*s", (int)comm.len, comm.s);
}

static void put_instant(const struct event *event, struct str purpose)
{
	u64 tid = occupy(track_of(0, event->cpu, str(""), purpose), 0, 0);

	put_head("i", str(event->schema->name), CPUS_PID, tid, event->time);
	buf_puts(&out, ",\"s\":\"t\"");
	put_arguments(event);
}

/* A counter shows idle state N as N + 1, so that 0 can be awake. */
static void put_kernel_event(const struct event *event)
{
	u64 cpu = event_has(event, K_CPU_ID) ? event_number(event, K_CPU_ID) : (u64)event->cpu;
	bool inside = window_clamp(event->time) == event->time;
	u32 state = event_number(event, K_STATE);

	if (!filter_has_cpu(cpu))
		return;
	buf_puts(buf_clear(&title), "CPU ");
	buf_signed(&title, cpu);
	if (event_is(event, "sched_switch"))
		put_switch(event);
	else if (!inside)
		return;
	else if (event_is(event, "cpu_frequency") || event_is(event, "initial_frequency"))
		put_counter(event, CPUS_PID, "frequency (kHz)", state);
	else if (event_is(event, "cpu_idle"))
		put_counter(event, CPUS_PID, "idle state + 1",
			    state == IDLE_EXIT ? 0 : state + 1LL);
	else if (event->schema->role == ROLE_KERNEL)
		put_instant(event, str("events"));
}

/* What ran on a CPU across a gap in its events is not known. */
static void put_loss(const struct event *event)
{
	if (str_is(event_text(event, K_REASON), "overflow"))
		cpu_of(event->cpu)->pid = 0;
	explain_loss(buf_clear(&title), event);
	put_head("i", buf_str(&title), CPUS_PID, CPUS_PID, event->time);
	buf_puts(&out, ",\"s\":\"g\",\"cat\":\"lost\"");
	put_arguments(event);
}

static void take(const struct event *event)
{
	u64 pid = event_number(event, K_PID);
	static bool begun;

	/* Time counts from boot. Without that, leave a day for waits that began earlier. */
	if (!begun && is_wall_time(recording.first))
		origin = recording.wall_offset ?: (recording.first / SEC - 86400) * SEC;
	begun = true;
	if (event->time < origin)
		return;
	if (event_is_wait(event)) {
		put_wait(event);
	} else if (event->schema->role == ROLE_SAMPLE) {
		put_sample(event);
	} else if (event->schema->role == ROLE_LOST) {
		put_loss(event);
	} else if (event_is(event, "task")) {
		*(u64 *)table_get(&processes, bytes(&pid, sizeof(pid))) =
			event_number(event, K_TGID);
		if (pid == event_number(event, K_TGID))
			put_name("process_name", pid, pid, event_text(event, K_COMM));
	} else {
		put_kernel_event(event);
	}
}

static void begin(void)
{
	buf_puts(&out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
	buf_printf(&out, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,", CPUS_PID);
	buf_puts(&out, "\"args\":{\"name\":\"CPUs\"}}");
}

static void end(void)
{
	for (size_t i = 0; i < cpus.count; i++)
		end_run(cpus.value[i], recording.last);
	buf_printf(&out, "\n],\"otherData\":{\"origin_ns\":\"%llu\"}}\n", origin);
}

const struct format perfetto_format = { begin, take, end };
