/* SPDX-License-Identifier: GPL-2.0 */
/* Totals of stalls by cause, victim and culprit, in bounded memory. */
#ifndef CLI_TALLY_H
#define CLI_TALLY_H

#include "events/event.h"
#include "table.h"

struct total {
	u64 count, ns, max;
	bool idle; /* only sleeps */
};

struct tally {
	struct table causes, victims, culprits, cgroups; /* of struct total */
	struct table histograms;
	u64 stalls;
};

struct losses {
	u64 count;
	bool uncounted; /* some gaps are of unknown size */
	u64 gaps;
	struct buf places; /* lines about the first few */
};

void tally_init(struct tally *tally);
void tally_add(struct tally *tally, const struct event *event);
void tally_exact_max(const struct tally *tally, struct table *histograms);
void tally_table(struct buf *to, const char *title, struct table *totals, u64 rows);

void losses_add(struct losses *losses, const struct event *lost);
void losses_show(struct buf *to, const struct losses *losses, bool places);

/* Waits that raised a timeout and have not been seen to end. */
void unended_track(const struct event *event);
void unended_flush(void (*take)(const struct event *event));

#endif
