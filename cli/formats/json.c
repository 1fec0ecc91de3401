// SPDX-License-Identifier: GPL-2.0
/* Events as lines of JSON, in both directions. */
#include <json.h>

#include "events/event.h"
#include "table.h"
#include "text.h"

static void put_stack(struct buf *to, struct str stack)
{
	struct str frame;

	buf_putc(to, '[');
	while (str_next(&stack, "<-", &frame)) {
		text_json(to, frame);
		if (stack.len)
			buf_putc(to, ',');
	}
	buf_putc(to, ']');
}

static bool is_reserved(const char *name)
{
	return !strcmp(name, "event") || !strcmp(name, "time_ns");
}

/* Add the members for an event's fields, each after a comma. */
void json_fields(struct buf *to, const struct event *event)
{
	bool kernel = event->schema->role == ROLE_KERNEL;

	for (int i = 0; i < event->schema->nr_fields; i++) {
		const struct field *field = &event->schema->field[i];
		const struct value *value = &event->value[i];

		if (field->source && !value->text.len)
			continue;
		buf_putc(to, ',');
		if (kernel && is_reserved(field->name))
			buf_printf(to, "\"field_%s\"", field->name);
		else
			text_json(to, str(field->name));
		buf_putc(to, ':');
		switch (field->type) {
		case T_TEXT:
			text_json(to, value->text);
			break;
		case T_STACK:
			put_stack(to, value->text);
			break;
		case T_UNSIGNED:
			buf_unsigned(to, value->number);
			break;
		case T_SIGNED:
			buf_signed(to, value->number);
			break;
		case T_HEX:
			/* Many readers of JSON would round such a number. */
			buf_printf(to, "\"0x%llx\"", value->number);
			break;
		}
	}
}

void json_line(struct buf *to, const struct event *event)
{
	buf_puts(to, "{\"event\":");
	text_json(to, str(event->schema->name));
	buf_puts(to, ",\"time_ns\":");
	buf_unsigned(to, event->time);
	if (event->schema->role == ROLE_KERNEL && event->context >= 0) {
		buf_puts(to, ",\"common_cpu\":");
		buf_signed(to, event->cpu);
		buf_puts(to, ",\"common_pid\":");
		buf_signed(to, event->context);
	}
	json_fields(to, event);
	buf_puts(to, "}\n");
}

/* Of anything but a string the library would make one, at great cost. */
static struct str string_of(struct json_object *object)
{
	int len = json_object_get_string_len(object);

	return bytes(len ? json_object_get_string(object) : "", len);
}

static enum type parse_value(struct json_object *object, struct value *value, struct buf *scratch)
{
	*value = (struct value){ string_of(object) };
	if (json_object_is_type(object, json_type_int)) {
		bool negative = json_object_get_int64(object) < 0;

		value->number = negative ? (u64)json_object_get_int64(object) :
					   json_object_get_uint64(object);
		return negative ? T_SIGNED : T_UNSIGNED;
	}
	if (!json_object_is_type(object, json_type_array))
		return T_TEXT;
	buf_clear(scratch);
	for (size_t i = 0; i < json_object_array_length(object); i++) {
		struct str frame = string_of(json_object_array_get_idx(object, i));

		buf_puts(scratch, i ? "<-" : "");
		if (str_is(frame, "<lost>"))
			buf_add(scratch, frame);
		else
			text_escape_word(scratch, frame);
	}
	value->text = buf_str(scratch);
	return T_STACK;
}

/* Returns whether @line is an event. */
bool json_parse(struct event *event, struct str line)
{
	static struct buf signature, scratch[MAX_FIELDS];
	static struct json_tokener *tokener;
	static struct json_object *object;
	struct json_object *name, *time;
	int count = 0;

	tokener = tokener ?: must(json_tokener_new());
	json_tokener_reset(tokener);
	json_object_put(object);
	object = json_tokener_parse_ex(tokener, line.s, line.len);
	name = json_object_object_get(object, "event");
	time = json_object_object_get(object, "time_ns");
	if (!json_object_is_type(name, json_type_string) ||
	    !json_object_is_type(time, json_type_int) ||
	    json_tokener_get_parse_end(tokener) != line.len)
		return false;

	event->time = json_object_get_uint64(time);
	event->stamp = event->time;
	event->cpu = -1;
	event->context = -1;
	event->raw = str("");
	schema_begin(&signature, string_of(name));
	json_object_object_foreach(object, key, member)
	{
		if (!strcmp(key, "common_cpu")) {
			event->cpu = json_object_get_int(member);
		} else if (!strcmp(key, "common_pid")) {
			event->context = json_object_get_int(member);
		} else if (!is_reserved(key) && count < MAX_FIELDS) {
			schema_add(&signature, str(key),
				   parse_value(member, &event->value[count], &scratch[count]));
			count++;
		}
	}
	event->schema = schema_get(&signature, false);
	if (event->cpu < 0 && event_has(event, K_CPU))
		event->cpu = event_number(event, K_CPU);
	return true;
}
