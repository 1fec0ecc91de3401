// SPDX-License-Identifier: GPL-2.0
/* From a binary record to an event, for ring buffers and files alike. No record is trusted. */
#include <event-parse.h>

#include "events/event.h"
#include "table.h"
#include "text.h"

#define COMMON_SIZE	  8
#define COMMON_PID_OFFSET 4

struct layout {
	struct schema *schema;
	bool ours; /* its texts are escaped already */
	bool note;
	size_t size; /* the least that a record can have */
	int nr_fields;
	struct tep_format_field *field[MAX_FIELDS];
};

static struct table layouts = TABLE_OF(struct layout);

/* Call it before records of another kernel come. */
void decode_reset(void)
{
	table_clear(&layouts);
}

static bool is_number(const struct tep_format_field *field)
{
	return !(field->flags & TEP_FIELD_IS_ARRAY) && field->size && field->size <= 8 &&
	       powerof2(field->size);
}

static enum type type_of(const struct tep_format_field *field)
{
	char *as_hex;
	bool hex;

	if (!is_number(field))
		return text_type(field->name);
	as_hex = format(" %s=0x%%", field->name);
	hex = field->flags & TEP_FIELD_IS_POINTER ||
	      strstr(field->event->print_fmt.format ?: "", as_hex);
	free(as_hex);
	return hex ? T_HEX : field->flags & TEP_FIELD_IS_SIGNED ? T_SIGNED : T_UNSIGNED;
}

static void learn(struct layout *layout, struct tep_event *source)
{
	struct tep_format_field *field = source->format.fields;
	static struct buf signature;

	layout->ours = !strcmp(source->system, SYSTEM);
	layout->note = layout->ours && !strcmp(source->name, NOTE_EVENT) && field;
	schema_begin(&signature, str(source->name));
	for (; field && layout->nr_fields < MAX_FIELDS; field = field->next) {
		if (field->offset < 0 || field->size < 0 || !field->name ||
		    (field->flags & TEP_FIELD_IS_DYNAMIC && field->size != sizeof(u32)))
			layout->size = -1;
		else
			layout->size = MAX(layout->size, (size_t)field->offset + field->size);
		if (!field->name)
			continue;
		layout->field[layout->nr_fields++] = field;
		schema_add(&signature, str(field->name), type_of(field));
	}
	layout->schema = schema_get(&signature, layout->ours);
}

static bool locate(struct tep_handle *tep, const struct tep_format_field *field, struct str record,
		   struct str *data)
{
	size_t offset = field->offset, len = (size_t)field->size ?: record.len - offset;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		u32 place = tep_read_number(tep, record.s + offset, sizeof(place));

		offset = field->flags & TEP_FIELD_IS_RELATIVE ? offset + sizeof(place) : 0;
		offset += place & 0xffff;
		len = place >> 16;
	}
	if (offset + len > record.len)
		return false;
	*data = bytes(record.s + offset, len);
	return true;
}

/* The kernel's own strings are not escaped, and its other arrays become hex. */
static struct str text_of(const struct layout *layout, const struct tep_format_field *field,
			  struct str data, struct buf *scratch)
{
	if (field->flags & TEP_FIELD_IS_STRING) {
		data.len = strnlen(data.s, data.len);
		if (layout->ours)
			return data;
		text_escape(buf_clear(scratch), data);
	} else {
		buf_clear(scratch);
		for (size_t i = 0; i < data.len; i++)
			buf_printf(scratch, "%02x", (u8)data.s[i]);
	}
	return buf_str(scratch);
}

static u64 number_of(struct tep_handle *tep, const struct tep_format_field *field, const char *at)
{
	u64 number = tep_read_number(tep, at + field->offset, field->size);
	unsigned int spare = 64 - 8 * field->size;

	return field->flags & TEP_FIELD_IS_SIGNED ? (u64)((s64)(number << spare) >> spare) : number;
}

/* Fills in all but the times and the CPU. Returns false if the record is damaged. */
bool decode(struct tep_handle *tep, struct str record, struct event *event)
{
	static struct buf scratch[MAX_FIELDS];
	struct layout *layout;
	int i;
	u16 id;

	if (record.len < COMMON_SIZE)
		return false;
	id = tep_read_number(tep, record.s, sizeof(id));
	layout = table_get(&layouts, bytes(&id, sizeof(id)));
	if (!layout->schema && tep_find_event(tep, id))
		learn(layout, tep_find_event(tep, id));
	if (!layout->schema || record.len < layout->size)
		return false;

	for (i = 0; i < layout->nr_fields; i++) {
		const struct tep_format_field *field = layout->field[i];
		struct value *value = &event->value[i];

		*value = (struct value){ str("") };
		if (layout->schema->field[i].type >= T_UNSIGNED)
			value->number = number_of(tep, field, record.s);
		else if (locate(tep, field, record, &value->text))
			value->text = text_of(layout, field, value->text, &scratch[i]);
		else
			return false;
	}
	for (; i < layout->schema->nr_fields; i++)
		event->value[i] = (struct value){ str("") };
	event->schema = layout->schema;
	event->raw = record;
	event->context = tep_read_number(tep, record.s + COMMON_PID_OFFSET, sizeof(u32));
	if (layout->note)
		event_parse_note(event, event->value[0].text);
	return true;
}
