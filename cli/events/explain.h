/* SPDX-License-Identifier: GPL-2.0 */
/* Events in plain words. */
#ifndef CLI_EXPLAIN_H
#define CLI_EXPLAIN_H

#include "events/event.h"

/* These add escaped text. */
void explain_task(struct buf *to, struct str comm, u64 pid);
void explain_victim(struct buf *to, const struct event *event);
bool explain_culprit(struct buf *to, const struct event *event);
void explain_cgroup(struct buf *to, const struct event *event, enum key id, enum key path);
void explain_cause(struct buf *to, const struct event *event);
void explain_loss(struct buf *to, const struct event *lost);

/* This adds lines that are ready to be shown. */
void explain(struct buf *to, const struct event *event);

#endif
