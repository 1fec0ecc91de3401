/* SPDX-License-Identifier: GPL-2.0 */
/* Reading what people type. Needs nothing of the kernel but its string functions. */
#ifndef _LATENCY_TRACKER_PARSE_H
#define _LATENCY_TRACKER_PARSE_H

#include <linux/types.h>

int latency_tracker_parse_duration(const char *text, u64 *ns);

/* For the core only. */
int lt_parse_range(const char *text, u64 *first, u64 *last);
char *lt_next_item(char **list);
const char *lt_parse_set(char *text, const char *const *names, u64 *mask);

#endif /* _LATENCY_TRACKER_PARSE_H */
