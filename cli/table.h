/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from bytes to values of one size, which start as zeros and never move. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "util.h"

struct table {
	size_t value_size;
	size_t count;
	void **value; /* in the order of arrival, or as sorted */
	struct table_entry **bucket;
	size_t nr_buckets;
};

#define TABLE_OF(type)                                                                             \
	{                                                                                          \
		.value_size = sizeof(type)                                                         \
	}

static inline struct str bytes(const void *at, size_t len)
{
	return (struct str){ at, len };
}

void *table_find(const struct table *table, struct str key);
void *table_get(struct table *table, struct str key);
struct str table_key(const struct table *table, const void *value);
void table_sort(struct table *table, int (*compare)(const void *a, const void *b));
void table_sort_by_key(struct table *table);
void table_clear(struct table *table);

/* For a comparison that puts the greater first. */
static inline int descending(u64 a, u64 b)
{
	return (a < b) - (a > b);
}

#endif
