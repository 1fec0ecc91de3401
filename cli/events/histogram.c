// SPDX-License-Identifier: GPL-2.0
#include "events/histogram.h"
#include "live/modules.h"
#include "text.h"

#define CHART_WIDTH 44

const char *const figure_names[NR_FIGURES] = { "p50", "p99", "p99.9", "max" };

static unsigned int bucket_of(u64 ns)
{
	unsigned int shift = 63 - BUCKET_BITS - __builtin_clzll(ns | 1 << BUCKET_BITS);

	return (shift << BUCKET_BITS) + (ns >> shift);
}

u64 bucket_low(unsigned int bucket)
{
	unsigned int shift = MAX(bucket >> BUCKET_BITS, 1U) - 1;

	return (u64)(bucket - (shift << BUCKET_BITS)) << shift;
}

void histogram_add(struct histogram *histogram, u64 ns, u64 count)
{
	histogram->bucket[bucket_of(ns)] += count;
	histogram->count += count;
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	for (unsigned int i = 0; i < NR_BUCKETS; i++)
		sum->bucket[i] += part->bucket[i];
	sum->count += part->count;
	sum->max = MAX(sum->max, part->max);
}

/* How many waits were shorter than 2 to the @power nanoseconds. */
u64 histogram_below(const struct histogram *histogram, unsigned int power)
{
	unsigned int end = power < 64 ? bucket_of(1ULL << power) : NR_BUCKETS;
	u64 count = 0;

	for (unsigned int i = 0; i < end; i++)
		count += histogram->bucket[i];
	return count;
}

/* The top of the bucket that the figure is in, or the longest wait if that is in it too. */
u64 histogram_figure(const struct histogram *histogram, unsigned int figure)
{
	static const unsigned int one_in[NR_FIGURES] = { 2, 100, 1000, 0 };
	u64 rank = histogram->count - (one_in[figure] ? histogram->count / one_in[figure] : 0);
	unsigned int i = 0;

	for (u64 seen = histogram->bucket[0]; seen < rank && i < NR_BUCKETS - 1;)
		seen += histogram->bucket[++i];
	return histogram->max && bucket_of(histogram->max) == i ? histogram->max :
								  bucket_low(i + 1) - 1;
}

void histogram_heading(struct buf *to, const char *title)
{
	buf_printf(to, "%-30s %10s", title, "count");
	for (unsigned int i = 0; i < NR_FIGURES; i++)
		buf_printf(to, " %8s", figure_names[i]);
	buf_putc(to, '\n');
}

void histogram_row(struct buf *to, struct str label, const struct histogram *histogram)
{
	if (label.len > 4 && !memcmp(label.s + label.len - 4, " all", 4))
		label.len -= 4;
	buf_puts(to, "  ");
	text_column(to, label, 28);
	buf_printf(to, " %10llu", histogram->count);
	for (unsigned int i = 0; i < NR_FIGURES; i++)
		buf_printf(to, " %8s",
			   histogram->count ? duration_label(histogram_figure(histogram, i)).s :
					      "-");
	buf_putc(to, '\n');
}

static u64 between(const struct histogram *histogram, unsigned int power, unsigned int step)
{
	return histogram_below(histogram, power + step) -
	       (power ? histogram_below(histogram, power) : 0);
}

/* Bars for one histogram, or for several side by side, each as shares of its own count. */
void histogram_chart(struct buf *to, const struct histogram *const *histograms, int count,
		     unsigned int max_rows)
{
	unsigned int first = 64, last = 0, step, width = CHART_WIDTH / count;

	for (unsigned int power = 0; power < 64; power++) {
		for (int i = 0; i < count; i++) {
			if (between(histograms[i], power, 1)) {
				first = MIN(first, power);
				last = power;
			}
		}
	}
	if (first > last)
		return;
	step = howmany(last - first + 1, max_rows);
	for (unsigned int power = first; power <= last; power += step) {
		buf_printf(to, "  %8s - %-8s", duration_label(power ? 1ULL << power : 0).s,
			   duration_label(1ULL << MIN(power + step, 63U)).s);
		for (int i = 0; i < count; i++) {
			u64 waits = between(histograms[i], power, step);
			unsigned int bar = !waits ?
						   0 :
						   1 + (width - 1.0) * waits /
								   MAX(histograms[i]->count, waits);

			buf_printf(to, " %10llu |", waits);
			for (unsigned int n = 0; n < (i < count - 1 ? width : bar); n++)
				buf_putc(to, n < bar ? '#' : ' ');
		}
		buf_putc(to, '\n');
	}
}

struct histogram *histograms_get(struct table *set, struct str tracker, struct str kind)
{
	static struct buf key;

	buf_add(buf_clear(&key), tracker);
	buf_putc(&key, ' ');
	buf_add(&key, kind);
	return table_get(set, buf_str(&key));
}

struct str histograms_kind(const struct table *set, const struct histogram *histogram)
{
	struct str kind = table_key(set, histogram), tracker;

	str_next(&kind, " ", &tracker);
	return kind;
}

/* Add what a loaded tracker has counted. */
void histograms_read(struct table *set, const char *tracker)
{
	char *text = status_read(tracker, "histogram"), *rest = text, *line;
	u64 low, count;
	char kind[64];

	while ((line = strsep(&rest, "\n"))) {
		if (sscanf(line, "%llu %*u %llu %63s", &low, &count, kind) == 3)
			histogram_add(histograms_get(set, str(tracker), str(kind)), low, count);
	}
	free(text);
}

/* One that has shrunk was reset meanwhile, and holds only what has come since. */
void histograms_subtract(struct table *set, const struct table *earlier)
{
	for (size_t n = 0; n < set->count; n++) {
		struct histogram *now = set->value[n];
		const struct histogram *then = table_find(earlier, table_key(set, now));
		bool grown = then;

		for (unsigned int i = 0; grown && i < NR_BUCKETS; i++)
			grown = now->bucket[i] >= then->bucket[i];
		for (unsigned int i = 0; grown && i < NR_BUCKETS; i++)
			now->bucket[i] -= then->bucket[i];
		now->count -= grown ? then->count : 0;
	}
}
