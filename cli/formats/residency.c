// SPDX-License-Identifier: GPL-2.0
/* How long each CPU spent at each frequency and in each idle state, and its idle misses. */
#include "events/filter.h"
#include "formats/formats.h"
#include "text.h"

#define IDLE_EXIT  0xffffffffU
#define MAX_STATES 64

enum dial {
	FREQUENCY,
	IDLE,
	NR_DIALS
};

struct residency {
	bool known;
	u32 state;
	u64 since;
	unsigned int nr_states;
	struct stay {
		u32 state;
		u64 ns;
	} stay[MAX_STATES];
};

struct cpu {
	u32 id;
	struct residency dial[NR_DIALS];
	u64 too_deep, too_shallow;
};

static struct table cpus = TABLE_OF(struct cpu);

/* A driver may use any frequency at all. When room runs out, the nearest stands for it. */
static struct stay *stay_of(struct residency *dial)
{
	struct stay *nearest = dial->stay;

	for (struct stay *stay = dial->stay; stay < dial->stay + dial->nr_states; stay++) {
		if (llabs((s64)stay->state - dial->state) <
		    llabs((s64)nearest->state - dial->state))
			nearest = stay;
	}
	if (dial->nr_states && (nearest->state == dial->state || dial->nr_states == MAX_STATES))
		return nearest;
	dial->stay[dial->nr_states].state = dial->state;
	return &dial->stay[dial->nr_states++];
}

static void turn(struct residency *dial, u32 state, u64 time)
{
	time = window_clamp(time);
	if (dial->known && time > dial->since)
		stay_of(dial)->ns += time - dial->since;
	dial->known = true;
	dial->state = state;
	dial->since = time;
}

void residency_add(const struct event *event)
{
	u32 id = event_number(event, K_CPU_ID), state = event_number(event, K_STATE);
	bool frequency, idle, miss;
	struct cpu *cpu;

	if (!event_has(event, K_CPU_ID) || !filter_has_cpu(id) || id > 8192)
		return;
	frequency = event_is(event, "cpu_frequency") || event_is(event, "initial_frequency");
	idle = event_is(event, "cpu_idle");
	miss = event_is(event, "cpu_idle_miss") && window_clamp(event->time) == event->time;
	if (!frequency && !idle && !miss)
		return;
	cpu = table_get(&cpus, bytes(&id, sizeof(id)));
	cpu->id = id;
	if (!miss)
		turn(&cpu->dial[idle ? IDLE : FREQUENCY], state, event->time);
	else if (event_field(event, "below")->number)
		cpu->too_shallow++;
	else
		cpu->too_deep++;
}

static int by_state(const void *a, const void *b)
{
	return descending(((const struct stay *)b)->state, ((const struct stay *)a)->state);
}

static void show_dial(struct buf *to, struct cpu *cpu, enum dial which)
{
	struct residency *dial = &cpu->dial[which];
	u64 span = MAX(report_span(), 1), known = 0;

	turn(dial, 0, recording.last);
	if (!dial->nr_states)
		return;
	qsort(dial->stay, dial->nr_states, sizeof(struct stay), by_state);
	buf_printf(to, "  CPU %-4u %-12s", cpu->id, which == IDLE ? "idle" : "frequency");
	for (const struct stay *stay = dial->stay; stay < dial->stay + dial->nr_states; stay++) {
		buf_puts(to, known ? ", " : "");
		if (which == FREQUENCY)
			buf_printf(to, "%u MHz", stay->state / 1000);
		else if (stay->state == IDLE_EXIT)
			buf_puts(to, "awake");
		else
			buf_printf(to, "state %u", stay->state);
		buf_printf(to, " %.1f%%", 100.0 * stay->ns / span);
		known += stay->ns;
	}
	if (known < span - span / 1000)
		buf_printf(to, ", unknown %.1f%%", 100.0 * (span - known) / span);
	buf_putc(to, '\n');
}

static int by_id(const void *a, const void *b)
{
	return descending(((const struct cpu *)b)->id, ((const struct cpu *)a)->id);
}

void residency_show(struct buf *to)
{
	table_sort(&cpus, by_id);
	buf_puts(to, cpus.count ? "\nResidency\n" : "");
	for (size_t i = 0; i < cpus.count; i++) {
		struct cpu *cpu = cpus.value[i];

		show_dial(to, cpu, FREQUENCY);
		show_dial(to, cpu, IDLE);
		if (cpu->too_deep || cpu->too_shallow)
			buf_printf(to, "  CPU %-4u %-12s%llu too deep, %llu too shallow\n", cpu->id,
				   "idle misses", cpu->too_deep, cpu->too_shallow);
	}
}
