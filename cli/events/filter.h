/* SPDX-License-Identifier: GPL-2.0 */
/* Which events the options ask for. Live commands and reports share the one meaning. */
#ifndef CLI_FILTER_H
#define CLI_FILTER_H

#include "events/event.h"

void filter_init(void);
bool filter_on_tasks(void);
bool filter_is_set(void);
bool filter_has_cpu(u64 cpu);
bool filter_passes(const struct event *event);
void filter_finish(void);

/* A report's --since, --until and --duration. */
void window_init(void);
void window_anchor(u64 first_time);
bool window_is_set(void);
u64 window_clamp(u64 time);

#endif
