/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trackers as the kernel presents them. Knobs go through module parameters, because
 * lockdown leaves only the read-only files of debugfs open.
 */
#ifndef CLI_MODULES_H
#define CLI_MODULES_H

#include "events/event.h"

#define CORE	"latency_tracker"
#define DEBUGFS "/sys/kernel/debug"

const char *modules_folder(void);
void modules_loaded(struct list *trackers);
void modules_available(struct list *trackers);
u64 module_identity(const char *name);
int module_load(const char *name);
int module_unload(const char *name);
const char *module_remedy(int err);

void kernel_log_mark(void);
const char *kernel_log_since(void);

void knob_names(const char *tracker, struct list *knobs);
bool knob_exists(const char *tracker, const char *knob);
char *knob_read(const char *tracker, const char *knob);
int knob_write(const char *tracker, const char *knob, const char *value);

const char *machine_obstacle(bool to_trace);
char *status_read(const char *tracker, const char *file);
u64 status_number(const char *stats, const char *name);
void status_events(const char *tracker, const char *file, bool (*take)(const struct event *event));

#endif
