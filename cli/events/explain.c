// SPDX-License-Identifier: GPL-2.0
/* An event as a block of lines. Fields that mean nothing here are listed as they are. */
#include "events/explain.h"
#include "output.h"
#include "text.h"

#define INDENT 16
#define WIDTH  100

#define BOLD   output_colour("\033[1m")
#define DIM    output_colour("\033[2m")
#define RED    output_colour("\033[1;31m")
#define YELLOW output_colour("\033[33m")
#define PLAIN  output_colour("\033[0m")

static struct buf words;

static void label(struct buf *to, const char *text)
{
	buf_puts(to, "    ");
	buf_puts(to, DIM);
	text_column(to, str(text), INDENT - 5);
	buf_puts(to, PLAIN);
	buf_putc(to, ' ');
}

/* Show what has been put in "words", if anything. */
static void line(struct buf *to, const char *name)
{
	if (words.len) {
		label(to, name);
		text_show(to, buf_str(&words), "");
		buf_putc(to, '\n');
	}
	buf_clear(&words);
}

static void stack(struct buf *to, const char *name, struct str frames)
{
	size_t column = INDENT;
	struct str frame;

	if (!frames.len)
		return;
	label(to, name);
	for (bool first = true; str_next(&frames, "<-", &frame); first = false) {
		if (!first && column + frame.len + 4 > WIDTH) {
			buf_printf(to, "\n%*s", INDENT - 1, "");
			column = INDENT - 1;
		}
		buf_puts(to, first ? "" : " <- ");
		text_show(to, frame, "");
		column += frame.len + (first ? 0 : 4);
	}
	buf_putc(to, '\n');
}

static void headline(struct buf *to, const struct event *event)
{
	bool open = event->schema->role == ROLE_TIMEOUT;

	buf_printf(to, "%s  %s", time_label(event->time, false).s, BOLD);
	explain_victim(buf_clear(&words), event);
	text_show(to, buf_str(&words), "");
	buf_printf(to, "%s  %s%s%s%s%s  ", PLAIN, open ? RED : YELLOW,
		   event_number(event, K_PARTIAL) ? "at least " : "",
		   duration_label(event_number(event, K_DELAY_NS)).s, open ? " so far" : "", PLAIN);
	explain_cause(buf_clear(&words), event);
	text_show(to, buf_str(&words), "");
	buf_putc(to, '\n');

	buf_add(buf_clear(&words), event_tracker(event));
	if (event_has(event, K_REASON)) {
		buf_puts(&words, ", ");
		buf_add(&words, event_text(event, K_REASON));
	}
	buf_printf(&words, ", CPU %lld", event_number(event, K_CPU));
	if (event_number(event, K_TGID) != event_number(event, K_PID))
		buf_printf(&words, ", process %lld", event_number(event, K_TGID));
	if (event_number(event, K_CGROUP)) {
		buf_puts(&words, ", cgroup ");
		explain_cgroup(&words, event, K_CGROUP, K_CGROUP_PATH);
	}
	line(to, "seen by");
}

static bool is_part(const struct schema *schema, int i)
{
	return ends_with(schema->field[i].name, "_ns") && i != schema->at[K_DELAY_NS] &&
	       i != schema->at[K_CULPRIT_NS];
}

static void share(const struct event *event, u64 ns)
{
	double percent = 100.0 * ns / MAX(event_number(event, K_DELAY_NS), 1);

	buf_puts(&words, percent < 1 ? " (<" : " (");
	buf_unsigned(&words, percent < 1 ? 1 : MIN(percent, 1e9) + 0.5);
	buf_puts(&words, "%)");
}

static void parts(struct buf *to, const struct event *event)
{
	for (int i = 0; i < event->schema->nr_fields; i++) {
		const char *name = event->schema->field[i].name;
		u64 ns = event->value[i].number;

		if (!ns || !is_part(event->schema, i))
			continue;
		buf_printf(&words, "%s%.*s %s", words.len ? ", " : "",
			   (int)(strlen(name) - strlen("_ns")), name, duration_label(ns).s);
		share(event, ns);
	}
	line(to, "time");
}

static void others(struct buf *to, const struct event *event)
{
	u64 ran = event_number(event, K_CULPRIT_NS);
	bool blamed = explain_culprit(&words, event);

	if (event_number(event, K_CULPRIT_PID)) {
		if (!blamed)
			explain_task(&words, event_text(event, K_CULPRIT_COMM),
				     event_number(event, K_CULPRIT_PID));
		buf_printf(&words, " ran for %s", duration_label(ran).s);
		share(event, ran);
		buf_puts(&words, ", in cgroup ");
		explain_cgroup(&words, event, K_CULPRIT_CGROUP, K_CULPRIT_CGROUP_PATH);
	}
	line(to, !blamed ? "meanwhile" : event_has(event, K_OWNER_PID) ? "owner" : "culprit");

	if (event_has(event, K_IDLE_CPU) && (s64)event_number(event, K_IDLE_CPU) >= 0 &&
	    !str_is(event_text(event, K_CAUSE), "throttled"))
		buf_printf(&words, "CPU %lld was idle", event_number(event, K_IDLE_CPU));
	line(to, "meanwhile");

	stack(to, "woken by", event_text(event, K_CHAIN));
	if (!event_text(event, K_CHAIN).len && event_number(event, K_WAKER_PID))
		explain_task(&words, event_text(event, K_WAKER_COMM),
			     event_number(event, K_WAKER_PID));
	line(to, "woken by");
}

/* Whether the lines above have said what a field holds. */
static bool is_told(const struct schema *schema, int i)
{
	static const enum key untold[] = { K_ACQUIRED, K_ADDRESS, K_SECTOR, K_CLASS, K_COUNT };

	for (size_t n = 0; n < sizeof(untold) / sizeof(enum key); n++) {
		if (schema->at[untold[n]] == i)
			return false;
	}
	return memchr(schema->at, i, NR_KEYS) || is_part(schema, i);
}

static void details(struct buf *to, const struct event *event)
{
	for (int i = 0; i < event->schema->nr_fields; i++) {
		const struct field *field = &event->schema->field[i];
		const struct value *value = &event->value[i];

		if (field->type == T_STACK || (field->type == T_TEXT && !value->text.len) ||
		    is_told(event->schema, i))
			continue;
		buf_printf(&words, "%s%s ", words.len ? ", " : "", field->name);
		if (field->type == T_TEXT)
			buf_add(&words, value->text);
		else if (field->type == T_HEX)
			buf_printf(&words, "0x%llx", value->number);
		else if (field->type == T_SIGNED)
			buf_signed(&words, value->number);
		else
			buf_unsigned(&words, value->number);
	}
	line(to, "details");
}

static void stacks(struct buf *to, const struct event *event)
{
	stack(to, "stack", event_text(event, K_STACK));
	stack(to, "user stack", event_text(event, K_USER_STACK));
	for (int i = 0; i < event->schema->nr_fields; i++) {
		const char *name = event->schema->field[i].name;
		char title[32];

		if (event->schema->field[i].type != T_STACK || !ends_with(name, "_stack") ||
		    i == event->schema->at[K_USER_STACK])
			continue;
		snprintf(title, sizeof(title), "%.*s at", (int)(strlen(name) - strlen("_stack")),
			 name);
		stack(to, title, event->value[i].text);
	}
}

void explain(struct buf *to, const struct event *event)
{
	if (event->schema->role == ROLE_LOST) {
		explain_loss(buf_clear(&words), event);
		buf_printf(to, "%s  %s", time_label(event->time, false).s, RED);
		text_show(to, buf_str(&words), "");
		buf_printf(to, "%s\n\n", PLAIN);
		return;
	}
	if (event_is_wait(event)) {
		headline(to, event);
		parts(to, event);
		others(to, event);
	} else {
		explain_victim(buf_clear(&words), event);
		buf_printf(&words, "  %s", event->schema->name);
		buf_printf(to, "%s  ", time_label(event->time, false).s);
		text_show(to, buf_str(&words), "");
		buf_putc(to, '\n');
		buf_clear(&words);
	}
	details(to, event);
	stacks(to, event);
	buf_putc(to, '\n');
}
