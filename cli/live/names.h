/* SPDX-License-Identifier: GPL-2.0 */
/* Names for the numbers in events: cgroups, system calls and addresses in programs. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "events/event.h"

void names_go_live(void);
void names_record(void (*note)(const struct event *at, struct str line));
void names_learn(const struct event *note);
void names_forget(void);
void names_fill(struct event *event);
struct str cgroup_path(u64 id);
const char *cgroup_root(void);

/* symbols.c */
const char *symbol_name(int pid, struct str comm, u64 address);
u64 symbols_expire(u64 now);

#endif
