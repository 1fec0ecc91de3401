/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names, durations and times as text.
 *
 * Inside the command a name is "escaped": \xNN stands for a byte, as in the kernel's
 * events. It is turned into something that is safe to show only as it is written out.
 */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "util.h"

/* Short enough to be returned, so that it can be an argument of printf(). */
struct label {
	char s[48];
};

void text_escape(struct buf *to, struct str raw);
void text_escape_word(struct buf *to, struct str escaped);
void text_unescape(struct buf *to, struct str escaped);
void text_show(struct buf *to, struct str escaped, const char *also_hide);
void text_json(struct buf *to, struct str escaped);
void text_column(struct buf *to, struct str escaped, size_t width);

struct label duration_label(u64 ns);
struct label time_label(u64 ns, bool with_date);
bool is_wall_time(u64 ns);
bool parse_duration(const char *text, u64 *ns);
bool parse_number(const char *text, u64 *n);

#endif
