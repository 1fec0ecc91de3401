// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, weighted by microseconds of delay: tracker;task;user...;kernel...;blame. */
#include "events/explain.h"
#include "events/tally.h"
#include "formats/formats.h"
#include "output.h"
#include "text.h"

#define MAX_FRAMES 256

/* Readers add up lines that repeat, so a full table can simply be written out. */
#define MAX_BYTES (8 << 20)

/* A key is its pieces, each a stack of one frame or more, with a NUL after each. */
static struct table stacks = TABLE_OF(u64);
static size_t key_bytes;
static struct losses losses;

static void put_piece(struct str piece)
{
	struct str frames[MAX_FRAMES];
	int count = 0;

	while (count < MAX_FRAMES && str_next(&piece, "<-", &frames[count]))
		count++;
	while (count--) {
		size_t start = out.len;

		text_show(&out, frames[count], ";");
		/* flamegraph.pl takes a number after a space for a weight. */
		if (out.len > start && strchr("0123456789.", out.s[out.len - 1])) {
			out.len = start;
			text_show(&out, frames[count], "; ");
		}
		buf_putc(&out, ';');
	}
}

static void flush(void)
{
	table_sort_by_key(&stacks);
	for (size_t i = 0; i < stacks.count; i++) {
		struct str key = table_key(&stacks, stacks.value[i]);

		for (const char *piece = key.s; piece < key.s + key.len; piece += strlen(piece) + 1)
			put_piece(str(piece));
		out.len--;
		buf_printf(&out, " %llu\n", MAX((*(u64 *)stacks.value[i] + USEC / 2) / USEC, 1));
		output_pace();
	}
	table_clear(&stacks);
	key_bytes = 0;
}

static void add_name(struct buf *key, const char *prefix, struct str name)
{
	if (name.len) {
		buf_puts(key, prefix);
		text_escape_word(key, name);
		buf_putc(key, '\0');
	}
}

/* Bare addresses differ from run to run, and would break a graph into slivers. */
static void add_user_stack(struct buf *key, struct str stack)
{
	bool first = true, unnamed = false;
	struct str frame;

	for (; str_next(&stack, "<-", &frame); first = false) {
		bool was_unnamed = unnamed;

		unnamed = str_is(frame, "<lost>") || (frame.len > 2 && !memcmp(frame.s, "0x", 2));
		if (unnamed && was_unnamed)
			continue;
		buf_puts(key, first ? "" : "<-");
		buf_add(key, unnamed ? str("[unknown]") : frame);
	}
	if (!first)
		buf_putc(key, '\0');
}

static void add(const struct event *event)
{
	static struct buf key;
	u64 *ns;

	buf_puts(buf_clear(&key), event_tracker(event).len ? "" : "?");
	add_name(&key, "", event_tracker(event));
	add_name(&key, "", event_text(event, K_COMM));
	add_name(&key, "", event_text(event, K_SYSCALL));
	add_name(&key, "", event_text(event, K_VECTOR));
	add_name(&key, "", event_text(event, K_PHASE));
	add_name(&key, "", event_text(event, K_DEVICE));
	add_name(&key, "", event_text(event, K_CALLBACK));
	add_user_stack(&key, event_text(event, K_USER_STACK));
	buf_add(&key, event_text(event, K_STACK));
	buf_putc(&key, '\0');
	if (str_is(event_text(event, K_CAUSE), "task"))
		add_name(&key, "behind:", event_text(event, K_CULPRIT_COMM));
	else
		add_name(&key, "cause:", event_text(event, K_CAUSE));
	add_name(&key, "held_by:", event_text(event, K_OWNER_COMM));
	if (event_has(event, K_CHAIN))
		add_name(&key, "woken_by:", event_text(event, K_WAKER_COMM));

	ns = table_get(&stacks, buf_str(&key));
	key_bytes += *ns ? 0 : key.len + 64;
	*ns += event_number(event, K_DELAY_NS);
	if (key_bytes > MAX_BYTES)
		flush();
}

static void take(const struct event *event)
{
	if (event_is_wait(event))
		unended_track(event);
	if (event->schema->role == ROLE_STALL)
		add(event);
	else if (event->schema->role == ROLE_LOST)
		losses_add(&losses, event);
}

/* No one knows how long the lost waits were, so they get no weight. */
static void end(void)
{
	const char *more = losses.uncounted ? "more than " : "";

	unended_flush(add);
	flush();
	if (losses.gaps) {
		buf_printf(&out, "[lost %s%llu events] 0\n", more, losses.count);
		notice("the stacks lack %s%llu events that were lost", more, losses.count);
	}
}

const struct format folded_format = { NULL, take, end };
