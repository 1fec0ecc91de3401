// SPDX-License-Identifier: GPL-2.0
/* Schemas, and events as lines of field=value. */
#include <ctype.h>

#include "events/event.h"
#include "table.h"
#include "text.h"

static const char *const key_names[NR_KEYS] = {
	[K_ACQUIRED] = "acquired",
	[K_ADDRESS] = "address",
	[K_BLOCKED_NS] = "blocked_ns",
	[K_CALLBACK] = "callback",
	[K_CALLER] = "caller",
	[K_CAUSE] = "cause",
	[K_CGROUP] = "cgroup",
	[K_CGROUP_PATH] = "cgroup_path",
	[K_CHAIN] = "chain",
	[K_CLASS] = "class",
	[K_COMM] = "comm",
	[K_COMPAT] = "compat",
	[K_COUNT] = "count",
	[K_CPU] = "cpu",
	[K_CPU_ID] = "cpu_id",
	[K_CULPRIT_CGROUP] = "culprit_cgroup",
	[K_CULPRIT_CGROUP_PATH] = "culprit_cgroup_path",
	[K_CULPRIT_COMM] = "culprit_comm",
	[K_CULPRIT_NS] = "culprit_ns",
	[K_CULPRIT_PID] = "culprit_pid",
	[K_CULPRIT_STACK] = "culprit_stack",
	[K_DELAY_NS] = "delay_ns",
	[K_DEVICE] = "device",
	[K_IDLE_CPU] = "idle_cpu",
	[K_KIND] = "kind",
	[K_LOCK] = "lock",
	[K_NEXT_COMM] = "next_comm",
	[K_NEXT_PID] = "next_pid",
	[K_NR] = "nr",
	[K_OP] = "op",
	[K_OWNER_COMM] = "owner_comm",
	[K_OWNER_PID] = "owner_pid",
	[K_OWNER_STACK] = "owner_stack",
	[K_PARTIAL] = "partial",
	[K_PHASE] = "phase",
	[K_PID] = "pid",
	[K_REASON] = "reason",
	[K_SECTOR] = "sector",
	[K_SKIPPED] = "skipped",
	[K_STACK] = "stack",
	[K_STATE] = "state",
	[K_SYSCALL] = "syscall",
	[K_TGID] = "tgid",
	[K_TRACKER] = "tracker",
	[K_TYPE] = "type",
	[K_USER_STACK] = "user_stack",
	[K_VECTOR] = "vector",
	[K_WAKER_COMM] = "waker_comm",
	[K_WAKER_CONTEXT] = "waker_context",
	[K_WAKER_PID] = "waker_pid",
	[K_WAKER_STACK] = "waker_stack",
};

static const char *const notes[] = { "recording_start",
				     "recording_end",
				     "knob",
				     "histogram",
				     "task",
				     "name",
				     "initial_frequency",
				     NULL };

static struct table schemas = TABLE_OF(struct schema);

/* A signature is the event's name and then, for each field, a space, its type and its name. */
void schema_begin(struct buf *signature, struct str name)
{
	text_escape_word(buf_clear(signature), name);
}

void schema_add(struct buf *signature, struct str name, enum type type)
{
	buf_putc(signature, ' ');
	buf_putc(signature, '0' + type);
	text_escape_word(signature, name);
}

enum type text_type(const char *name)
{
	return ends_with(name, "stack") || !strcmp(name, "chain") ? T_STACK : T_TEXT;
}

static int field_index(const struct schema *schema, const char *name)
{
	for (int i = 0; i < schema->nr_fields; i++) {
		if (!strcmp(schema->field[i].name, name))
			return i;
	}
	return MAX_FIELDS;
}

static void add_name_field(struct schema *schema, char *name, int source)
{
	schema->derived = true;
	if (schema->nr_fields < MAX_FIELDS)
		schema->field[schema->nr_fields++] = (struct field){ name, .source = 1 + source };
	else
		free(name);
}

static void add_name_fields(struct schema *schema)
{
	for (int i = 0, end = schema->nr_fields; i < end; i++) {
		const char *name = schema->field[i].name;

		if (ends_with(name, "cgroup"))
			add_name_field(schema, format("%s_path", name), i);
		else if (!strcmp(name, "nr") && field_index(schema, "compat") != MAX_FIELDS)
			add_name_field(schema, format("syscall"), i);
	}
}

static enum role role_of(const struct schema *schema)
{
	bool timed = field_index(schema, "delay_ns") != MAX_FIELDS;

	if (timed && ends_with(schema->name, "_latency"))
		return ROLE_STALL;
	if (timed && ends_with(schema->name, "_timeout"))
		return ROLE_TIMEOUT;
	if (!strcmp(schema->name, "lost"))
		return ROLE_LOST;
	if (is_one_of(str(schema->name), notes))
		return ROLE_NOTE;
	if (field_index(schema, "skipped") != MAX_FIELDS &&
	    field_index(schema, "cpu") != MAX_FIELDS)
		return ROLE_SAMPLE;
	return ROLE_KERNEL;
}

/* With @derive it has fields for the names of cgroups and system calls too. */
struct schema *schema_get(struct buf *signature, bool derive)
{
	static const enum key kinds[] = { K_KIND, K_STATE, K_REASON, K_PHASE, K_TYPE, K_OP };
	struct str rest, word = str("");
	struct schema *schema;

	buf_putc(signature, '0' + derive);
	schema = table_get(&schemas, buf_str(signature));
	if (schema->name)
		return schema;

	rest = bytes(signature->s, signature->len - 1);
	str_next(&rest, " ", &word);
	schema->name = str_dup(word);
	while (schema->nr_fields < MAX_FIELDS && str_next(&rest, " ", &word)) {
		struct field *field = &schema->field[schema->nr_fields++];

		field->type = *word.s - '0';
		field->name = str_dup(bytes(word.s + 1, word.len - 1));
	}
	schema->role = role_of(schema);
	if (schema->role <= ROLE_TIMEOUT)
		schema->tracker =
			str_dup(bytes(schema->name, strrchr(schema->name, '_') - schema->name));
	else
		schema->tracker = schema->role == ROLE_SAMPLE ? "sched_load" : "";
	if (derive)
		add_name_fields(schema);
	for (int key = 0; key < NR_KEYS; key++)
		schema->at[key] = field_index(schema, key_names[key]);
	schema->kind_at = MAX_FIELDS;
	for (size_t i = 0; i < sizeof(kinds) / sizeof(enum key) && schema->kind_at == MAX_FIELDS;
	     i++)
		schema->kind_at = schema->at[kinds[i]];
	return schema;
}

/* A field that has no key. One that is missing is 0 and empty. */
const struct value *event_field(const struct event *event, const char *name)
{
	static const struct value none = { .text.s = "" };
	int i = field_index(event->schema, name);

	return i == MAX_FIELDS ? &none : &event->value[i];
}

struct str event_tracker(const struct event *event)
{
	return event_has(event, K_TRACKER) ? event_text(event, K_TRACKER) :
					     str(event->schema->tracker);
}

struct str event_kind(const struct event *event)
{
	u8 at = event->schema->kind_at;

	return at == MAX_FIELDS ? str("all") : event->value[at].text;
}

/* Whether such a wait is one that the task asked for. */
bool kind_is_idle(struct str kind)
{
	return str_is(kind, "sleeping") || str_is(kind, "parked");
}

static enum type parse_value(struct str name, struct value *value)
{
	static const char *const texts[] = { "exe", "text", "value", "lock", "tracker", NULL };
	struct str text = value->text;
	bool negative = text.len > 1 && *text.s == '-';
	char field[32];

	snprintf(field, sizeof(field), "%.*s", (int)name.len, name.s);
	value->number = 0;
	if (!text.len || ends_with(field, "comm") || is_one_of(name, texts))
		return text_type(field);
	for (size_t i = negative; i < text.len; i++) {
		if (!isdigit((u8)text.s[i])) {
			value->number = 0;
			return text_type(field);
		}
		value->number = value->number * 10 + text.s[i] - '0';
	}
	if (negative)
		value->number = -value->number;
	return negative ? T_SIGNED : T_UNSIGNED;
}

/* Read a line of a status file. The times and the place are left alone. */
void event_parse(struct event *event, struct str name, struct str line)
{
	static struct buf signature;
	struct str word, field;
	int count = 0;

	schema_begin(&signature, name);
	while (count < MAX_FIELDS && str_next(&line, " ", &word)) {
		if (!str_next(&word, "=", &field))
			continue;
		if (str_is(field, "age_ns"))
			field = str("delay_ns");
		event->value[count].text = word;
		schema_add(&signature, field, parse_value(field, &event->value[count++]));
	}
	event->schema = schema_get(&signature, true);
	event->raw = str("");
	for (; count < event->schema->nr_fields; count++)
		event->value[count] = (struct value){ str("") };
}

/* A note is its name and then such a line. */
void event_parse_note(struct event *event, struct str note)
{
	struct str name = str("");

	str_next(&note, " ", &name);
	event_parse(event, name, note);
}

/* The reverse. */
void event_print_note(struct buf *to, const struct event *event)
{
	buf_puts(to, event->schema->name);
	for (int i = 0; i < event->schema->nr_fields; i++) {
		buf_printf(to, " %s=", event->schema->field[i].name);
		buf_add(to, event->value[i].text);
	}
}

/* Make the event that stands for @count missing ones just before @at; 0 is unknown. */
void event_lost(struct event *lost, const struct event *at, const char *reason, struct str tracker,
		u64 count)
{
	static struct buf line;

	buf_printf(buf_clear(&line), "reason=%s", reason);
	if (count)
		buf_printf(&line, " count=%llu", count);
	if (at->cpu >= 0)
		buf_printf(&line, " cpu=%d", at->cpu);
	if (tracker.len) {
		buf_puts(&line, " tracker=");
		text_escape_word(&line, tracker);
	}
	lost->time = at->time;
	lost->stamp = at->stamp;
	lost->cpu = at->cpu;
	lost->context = -1;
	event_parse(lost, str("lost"), buf_str(&line));
}

/* A copy that lasts until it is given to free(). */
struct event *event_copy(const struct event *event)
{
	int count = event->schema->nr_fields;
	size_t size = sizeof(*event);
	struct event *copy;
	char *text;

	for (int i = 0; i < count; i++)
		size += event->value[i].text.len;
	copy = must(malloc(size));
	*copy = *event;
	copy->raw = str("");
	text = (char *)(copy + 1);
	for (int i = 0; i < count; i++) {
		copy->value[i].text.s = text;
		text = mempcpy(text, event->value[i].text.s, event->value[i].text.len);
	}
	return copy;
}
