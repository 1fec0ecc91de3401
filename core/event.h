/* SPDX-License-Identifier: GPL-2.0 */
/* The record that a tracker fills in for each event, made from the event's fields. */
#ifndef _LATENCY_TRACKER_EVENT_H
#define _LATENCY_TRACKER_EVENT_H

#include <trace/events/latency_tracker_fields.h>

#include "core/report.h"

/* The fields that the core fills in. An event shows those that its head lists. */
struct latency_tracker_head {
	struct latency_tracker_text comm;
	struct latency_tracker_text stack;
	u64 cgroup;
	u64 delay_ns;
	u64 skipped;
	int pid;
	int tgid;
	int cpu;
};

#define LT_MEMBER_TEXT(name)	LT_LIST(struct latency_tracker_text name;)
#define LT_MEMBER_U64(name)	LT_LIST(u64 name;)
#define LT_MEMBER_HEX(name)	LT_LIST(u64 name;)
#define LT_MEMBER_S64(name)	LT_LIST(s64 name;)
#define LT_MEMBER_INT(name)	LT_LIST(int name;)
#define LT_MEMBER_HEAD(...)

/* struct lt_offcpu_latency and latency_tracker_offcpu_latency, and so on */
#define LT_DECLARE_EVENT(name, fields)						\
	LT_LIST(struct lt_##name {						\
			struct latency_tracker_head head;			\
			fields(LT_MEMBER)					\
		};								\
		extern const struct latency_tracker_event latency_tracker_##name;)

LT_EVENTS(LT_DECLARE)

#endif /* _LATENCY_TRACKER_EVENT_H */
