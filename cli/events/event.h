/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event, whether it came from a ring buffer, a trace.dat, a status file or a line of
 * JSON. Its source says what fields it has; those that mean something here have keys.
 */
#ifndef CLI_EVENT_H
#define CLI_EVENT_H

#include "util.h"

#define SYSTEM	   "latency_tracker"
#define MAX_FIELDS 63

/* The one event that a recording has and the kernel has not: a line of field=value. */
#define NOTE_EVENT "note"

enum key {
	K_ACQUIRED,
	K_ADDRESS,
	K_BLOCKED_NS,
	K_CALLBACK,
	K_CALLER,
	K_CAUSE,
	K_CGROUP,
	K_CGROUP_PATH,
	K_CHAIN,
	K_CLASS,
	K_COMM,
	K_COMPAT,
	K_COUNT,
	K_CPU,
	K_CPU_ID,
	K_CULPRIT_CGROUP,
	K_CULPRIT_CGROUP_PATH,
	K_CULPRIT_COMM,
	K_CULPRIT_NS,
	K_CULPRIT_PID,
	K_CULPRIT_STACK,
	K_DELAY_NS,
	K_DEVICE,
	K_IDLE_CPU,
	K_KIND,
	K_LOCK,
	K_NEXT_COMM,
	K_NEXT_PID,
	K_NR,
	K_OP,
	K_OWNER_COMM,
	K_OWNER_PID,
	K_OWNER_STACK,
	K_PARTIAL,
	K_PHASE,
	K_PID,
	K_REASON,
	K_SECTOR,
	K_SKIPPED,
	K_STACK,
	K_STATE,
	K_SYSCALL,
	K_TGID,
	K_TRACKER,
	K_TYPE,
	K_USER_STACK,
	K_VECTOR,
	K_WAKER_COMM,
	K_WAKER_CONTEXT,
	K_WAKER_PID,
	K_WAKER_STACK,
	NR_KEYS
};

enum type {
	T_TEXT,
	T_STACK,
	T_UNSIGNED,
	T_SIGNED,
	T_HEX
};

enum role {
	ROLE_STALL,   /* a wait that has ended */
	ROLE_TIMEOUT, /* one that has not */
	ROLE_SAMPLE,  /* any other event of a tracker */
	ROLE_LOST,    /* stands for events that are missing */
	ROLE_NOTE,    /* what a recording says about itself */
	ROLE_KERNEL,
};

struct field {
	char *name;
	enum type type;
	int source; /* if it is a name for a number: 1 + that field's index */
};

struct schema {
	char *name;
	char *tracker;
	enum role role;
	bool derived; /* has fields for names_fill() */
	int nr_fields;
	struct field field[MAX_FIELDS];
	u8 at[NR_KEYS]; /* MAX_FIELDS if there is no such field */
	u8 kind_at;
};

struct value {
	struct str text; /* escaped; see text.h */
	u64 number;
};

/* It and its texts last until its source makes the next. */
struct event {
	const struct schema *schema;
	u64 time;	/* since the epoch, if the source knows */
	u64 stamp;	/* by the trace clock */
	int cpu;	/* whose buffer held it, or -1 */
	int context;	/* the pid that was running there, or -1 */
	struct str raw; /* the binary record, if any */
	struct value value[MAX_FIELDS];
};

static inline bool event_has(const struct event *event, enum key key)
{
	return event->schema->at[key] != MAX_FIELDS;
}

static inline u64 event_number(const struct event *event, enum key key)
{
	return event_has(event, key) ? event->value[event->schema->at[key]].number : 0;
}

static inline struct str event_text(const struct event *event, enum key key)
{
	return event_has(event, key) ? event->value[event->schema->at[key]].text : str("");
}

static inline bool event_is(const struct event *event, const char *name)
{
	return !strcmp(event->schema->name, name);
}

static inline bool event_is_wait(const struct event *event)
{
	return event->schema->role == ROLE_STALL || event->schema->role == ROLE_TIMEOUT;
}

/* event.c */
void schema_begin(struct buf *signature, struct str name);
void schema_add(struct buf *signature, struct str name, enum type type);
struct schema *schema_get(struct buf *signature, bool derive);
enum type text_type(const char *name);
const struct value *event_field(const struct event *event, const char *name);
struct str event_tracker(const struct event *event);
struct str event_kind(const struct event *event);
bool kind_is_idle(struct str kind);
void event_parse(struct event *event, struct str name, struct str line);
void event_parse_note(struct event *event, struct str note);
void event_print_note(struct buf *to, const struct event *event);
void event_lost(struct event *lost, const struct event *at, const char *reason, struct str tracker,
		u64 count);
struct event *event_copy(const struct event *event);

/* decode.c */
struct tep_handle;
void decode_reset(void);
bool decode(struct tep_handle *tep, struct str record, struct event *event);

/* json.c */
void json_fields(struct buf *to, const struct event *event);
void json_line(struct buf *to, const struct event *event);
bool json_parse(struct event *event, struct str line);

#endif
