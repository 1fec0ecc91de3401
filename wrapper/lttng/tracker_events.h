/* SPDX-License-Identifier: GPL-2.0 */
/* An LTTng event for each list in latency_tracker_fields.h. LTTng reads this many times. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM latency_tracker

#ifndef _LATENCY_TRACKER_WRAPPER_LTTNG_MACROS
#define _LATENCY_TRACKER_WRAPPER_LTTNG_MACROS

/* Our texts need not end in NUL. LTTng's filters drop an event that has a NULL one. */
#define LT_CTF_TEXT(name, from...)						\
	ctf_sequence_text(char, name, (from).s ?: "", u16, (from).len)
#define LT_CTF_U64(name, from)		ctf_integer(u64, name, from)
#define LT_CTF_HEX(name, from)		ctf_integer_hex(u64, name, from)
#define LT_CTF_S64(name, from)		ctf_integer(s64, name, from)
#define LT_CTF_INT(name, from)		ctf_integer(int, name, from)

#define LT_LTTNG_TEXT(name...)		LT_CTF_TEXT(name, record->name)
#define LT_LTTNG_U64(name...)		LT_CTF_U64(name, record->name)
#define LT_LTTNG_HEX(name...)		LT_CTF_HEX(name, record->name)
#define LT_LTTNG_S64(name...)		LT_CTF_S64(name, record->name)
#define LT_LTTNG_INT(name...)		LT_CTF_INT(name, record->name)
#define LT_LTTNG_HEAD(type, name...)	LT_CTF_##type(name, record->head.name)

/* LTTng wants each event's name to start with that of its provider. */
#define LT_LTTNG_EVENT(name, fields)						\
	LTTNG_TRACEPOINT_EVENT_MAP(name, latency_tracker_##name,		\
				   TP_PROTO(const struct lt_##name *record),	\
				   TP_ARGS(record),				\
				   TP_FIELDS(fields(LT_LTTNG) LT_LTTNG_HEAD(U64, skipped)))

#endif /* _LATENCY_TRACKER_WRAPPER_LTTNG_MACROS */

#if !defined(_LATENCY_TRACKER_WRAPPER_LTTNG_H) || defined(TRACE_HEADER_MULTI_READ)
#define _LATENCY_TRACKER_WRAPPER_LTTNG_H

#include <lttng/tracepoint-event.h>

LT_EVENTS(LT_LTTNG)

#endif /* _LATENCY_TRACKER_WRAPPER_LTTNG_H */

#include <lttng/define_trace.h>
