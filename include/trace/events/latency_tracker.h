/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint for each list in latency_tracker_fields.h. It takes the record. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM latency_tracker

#ifndef _TRACE_LATENCY_TRACKER_MACROS
#define _TRACE_LATENCY_TRACKER_MACROS

#include "core/event.h"

/* Texts come with their lengths, which __string() would measure again. */
#define LT_LAYOUT_TEXT(name, from)	__dynamic_array(char, name, (from).len + 1)
#define LT_LAYOUT_U64(name, from...)	__field(u64, name)
#define LT_LAYOUT_S64(name, from...)	__field(s64, name)
#define LT_LAYOUT_INT(name, from...)	__field(int, name)

#define LT_ENTRY_TEXT(name...)		LT_LAYOUT_TEXT(name, record->name)
#define LT_ENTRY_U64(name)		LT_LAYOUT_U64(name)
#define LT_ENTRY_HEX(name)		LT_LAYOUT_U64(name)
#define LT_ENTRY_S64(name)		LT_LAYOUT_S64(name)
#define LT_ENTRY_INT(name)		LT_LAYOUT_INT(name)
#define LT_ENTRY_HEAD(type, name...)	LT_LAYOUT_##type(name, record->head.name)

#define LT_SLOT(name...)		(__entry->name)
#define LT_STORE_TEXT(name, from)	LT_LIST(lt_store_text(__get_str(name), from);)
#define LT_STORE_U64(name, from)	LT_LIST(LT_SLOT(name) = from;)
#define LT_STORE_INT(name, from)	LT_STORE_U64(name, from)

#define LT_ASSIGN_TEXT(name...)		LT_STORE_TEXT(name, record->name)
#define LT_ASSIGN_U64(name...)		LT_STORE_U64(name, record->name)
#define LT_ASSIGN_HEX(name)		LT_ASSIGN_U64(name)
#define LT_ASSIGN_S64(name)		LT_ASSIGN_U64(name)
#define LT_ASSIGN_INT(name)		LT_ASSIGN_U64(name)
#define LT_ASSIGN_HEAD(type, name...)	LT_STORE_##type(name, record->head.name)

#define LT_FORMAT_TEXT(name)		#name "=%s "
#define LT_FORMAT_U64(name)		#name "=%llu "
#define LT_FORMAT_HEX(name)		#name "=0x%llx "
#define LT_FORMAT_S64(name)		#name "=%lld "
#define LT_FORMAT_INT(name)		#name "=%d "
#define LT_FORMAT_HEAD(type, name)	LT_FORMAT_##type(name)

#define LT_VALUE_TEXT(name)		__get_str(name),
#define LT_VALUE_U64(name)		LT_SLOT(name),
#define LT_VALUE_HEX(name)		LT_VALUE_U64(name)
#define LT_VALUE_S64(name)		LT_VALUE_U64(name)
#define LT_VALUE_INT(name)		LT_VALUE_U64(name)
#define LT_VALUE_HEAD(type, name)	LT_VALUE_##type(name)

#define LT_TRACE_EVENT(name, fields...)						\
	TRACE_EVENT(name,							\
		    TP_PROTO(const struct lt_##name *record),			\
		    TP_ARGS(record),						\
		    TP_STRUCT__entry(fields(LT_ENTRY) LT_ENTRY_HEAD(U64, skipped)),	\
		    TP_fast_assign(fields(LT_ASSIGN) LT_ASSIGN_HEAD(U64, skipped)),	\
		    TP_printk(fields(LT_FORMAT) "skipped=%llu",			\
			      fields(LT_VALUE) __entry->skipped))

#define LT_TRACE_ALL_EVENT(name, fields) LT_LIST(LT_TRACE_EVENT(name, fields);)

static inline void lt_store_text(char *to, struct latency_tracker_text text)
{
	if (text.len)
		memcpy(to, text.s, text.len);
	to[text.len] = '\0';
}

#endif /* _TRACE_LATENCY_TRACKER_MACROS */

#if !defined(_TRACE_LATENCY_TRACKER_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_LATENCY_TRACKER_H

#include <linux/tracepoint.h>

LT_EVENTS(LT_TRACE_ALL)

#endif /* _TRACE_LATENCY_TRACKER_H */

#include <trace/define_trace.h>
