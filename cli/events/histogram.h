/* SPDX-License-Identifier: GPL-2.0 */
/* Distributions of waits, in the kernel's buckets: eight to each power of two. */
#ifndef CLI_HISTOGRAM_H
#define CLI_HISTOGRAM_H

#include "table.h"

#define BUCKET_BITS 3
#define NR_BUCKETS  ((65 - BUCKET_BITS) << BUCKET_BITS)
#define NR_FIGURES  4

struct histogram {
	u64 count;
	u64 max; /* a wait that is known exactly, or 0 */
	u64 bucket[NR_BUCKETS];
};

/* A set of them is a table whose keys are "tracker kind". */
#define HISTOGRAMS TABLE_OF(struct histogram)

extern const char *const figure_names[NR_FIGURES];

u64 bucket_low(unsigned int bucket);
void histogram_add(struct histogram *histogram, u64 ns, u64 count);
void histogram_merge(struct histogram *sum, const struct histogram *part);
u64 histogram_below(const struct histogram *histogram, unsigned int power);
u64 histogram_figure(const struct histogram *histogram, unsigned int figure);
void histogram_heading(struct buf *to, const char *title);
void histogram_row(struct buf *to, struct str label, const struct histogram *histogram);
void histogram_chart(struct buf *to, const struct histogram *const *histograms, int count,
		     unsigned int max_rows);

struct histogram *histograms_get(struct table *set, struct str tracker, struct str kind);
struct str histograms_kind(const struct table *set, const struct histogram *histogram);
void histograms_read(struct table *set, const char *tracker);
void histograms_subtract(struct table *set, const struct table *earlier);

#endif
