/* SPDX-License-Identifier: GPL-2.0 */
/* perf's names for events. Needs nothing of the kernel but its string functions. */
#ifndef _LATENCY_TRACKER_ONCPU_NAMES_H
#define _LATENCY_TRACKER_ONCPU_NAMES_H

#include <linux/types.h>

/* Holds any name that lt_counter_parse() accepts. */
#define LT_COUNTER_NAME_SIZE 32

int lt_counter_parse(const char *name, u64 *type, u64 *config);
bool lt_counter_is_none(u64 type, u64 config);

#endif /* _LATENCY_TRACKER_ONCPU_NAMES_H */
