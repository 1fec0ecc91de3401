// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints, and their records as text. They all live in the core, because
 * unloading a module erases each trace buffer in which its events were enabled.
 */
#include <linux/seq_file.h>

#include "core/core.h"
#include "core/event.h"

#define CREATE_TRACE_POINTS
#include <trace/events/latency_tracker.h>

/* "record" points to the kind of record whose fields are being listed. */
#define LT_FIELD(name, type, member)	{ #name, type, offsetof(typeof(*record), member) },
#define LT_FIELD_TEXT(name...)		LT_FIELD(name, LT_TEXT, name)
#define LT_FIELD_U64(name...)		LT_FIELD(name, LT_U64, name)
#define LT_FIELD_HEX(name...)		LT_FIELD(name, LT_HEX, name)
#define LT_FIELD_S64(name...)		LT_FIELD(name, LT_S64, name)
#define LT_FIELD_INT(name...)		LT_FIELD(name, LT_INT, name)
#define LT_FIELD_HEAD(type, name...)	LT_FIELD(name, LT_##type, head.name)

#define LT_DEFINE_EVENT(name, list)						\
	static const struct lt_field *name##_fields(void)			\
	{									\
		const struct lt_##name *record;					\
		static const struct lt_field fields[] = {			\
			list(LT_FIELD) LT_FIELD_HEAD(U64, skipped) {}		\
		};								\
										\
		BUILD_BUG_ON(sizeof(*record) > LT_RECORD_SIZE);			\
		return fields;							\
	}									\
										\
	static bool name##_enabled(void)					\
	{									\
		return trace_##name##_enabled();				\
	}									\
										\
	static void name##_emit(const void *record)				\
	{									\
		trace_##name(record);						\
	}									\
										\
	const struct latency_tracker_event latency_tracker_##name = {		\
		.fields = name##_fields,					\
		.size = sizeof(struct lt_##name),				\
		.enabled = name##_enabled,					\
		.emit = name##_emit,						\
	};									\
	LT_LIST(EXPORT_SYMBOL_GPL(latency_tracker_##name);)

LT_EVENTS(LT_DEFINE)

/* Copy a record with its texts, so that it outlasts its report. */
void lt_record_keep(struct lt_kept_record *kept, const struct latency_tracker_event *event,
		    const void *record)
{
	memcpy(kept->record, record, event->size);
	kept->used = 0;
	for (const struct lt_field *field = event->fields(); field->name; field++) {
		struct latency_tracker_text *text = (void *)kept->record + field->offset;

		if (field->type != LT_TEXT || !text->len)
			continue;
		text->len = min(text->len, sizeof(kept->text) - kept->used);
		text->s = memcpy(kept->text + kept->used, text->s, text->len);
		kept->used += text->len;
	}
}

/* Print a record as its event prints, but with another name for delay_ns. */
void lt_record_show(struct seq_file *m, const struct latency_tracker_event *event,
		    const void *record, const char *delay_name)
{
	for (const struct lt_field *field = event->fields(); field->name; field++) {
		bool delay = field->offset == offsetof(struct latency_tracker_head, delay_ns);
		const void *value = record + field->offset;
		const struct latency_tracker_text *text = value;

		seq_puts(m, delay ? delay_name : field->name);
		seq_putc(m, '=');
		switch (field->type) {
		case LT_TEXT:
			if (text->len)
				seq_write(m, text->s, text->len);
			break;
		case LT_U64:
			seq_put_decimal_ull(m, NULL, *(const u64 *)value);
			break;
		case LT_HEX:
			seq_printf(m, "0x%llx", *(const u64 *)value);
			break;
		case LT_S64:
			seq_put_decimal_ll(m, NULL, *(const s64 *)value);
			break;
		case LT_INT:
			seq_put_decimal_ll(m, NULL, *(const int *)value);
			break;
		}
		seq_putc(m, field[1].name ? ' ' : '\n');
	}
}
