// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "table.h"

struct table_entry {
	struct table_entry *next;
	u64 hash;
	size_t key_len;
	u64 value[]; /* and then the key, and a NUL */
};

static u64 hash_of(struct str key)
{
	u64 hash = key.len;

	for (size_t at = 0; at < key.len; at += sizeof(u64)) {
		u64 word = 0;

		if (key.len - at >= sizeof(word))
			memcpy(&word, key.s + at, sizeof(word));
		else
			memcpy(&word, key.s + at, key.len - at);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}

static struct table_entry *entry_of(const void *value)
{
	return (void *)value - offsetof(struct table_entry, value);
}

struct str table_key(const struct table *table, const void *value)
{
	return bytes(value + table->value_size, entry_of(value)->key_len);
}

void *table_find(const struct table *table, struct str key)
{
	struct table_entry *entry;
	u64 hash;

	if (!table->count)
		return NULL;
	hash = hash_of(key);
	for (entry = table->bucket[hash & (table->nr_buckets - 1)]; entry; entry = entry->next) {
		if (entry->hash == hash && entry->key_len == key.len &&
		    !memcmp(table_key(table, entry->value).s, key.s, key.len))
			return entry->value;
	}
	return NULL;
}

static void link_entry(struct table *table, struct table_entry *entry)
{
	struct table_entry **head = &table->bucket[entry->hash & (table->nr_buckets - 1)];

	entry->next = *head;
	*head = entry;
}

static void grow(struct table *table)
{
	table->nr_buckets = 2 * table->nr_buckets ?: 16;
	table->value = must(reallocarray(table->value, table->nr_buckets, sizeof(void *)));
	free(table->bucket);
	table->bucket = must(calloc(table->nr_buckets, sizeof(*table->bucket)));
	for (size_t i = 0; i < table->count; i++)
		link_entry(table, entry_of(table->value[i]));
}

/* Find a value, or add it. */
void *table_get(struct table *table, struct str key)
{
	void *value = table_find(table, key);
	struct table_entry *entry;

	if (value)
		return value;
	if (table->count == table->nr_buckets)
		grow(table);
	entry = must(calloc(1, sizeof(*entry) + table->value_size + key.len + 1));
	entry->hash = hash_of(key);
	entry->key_len = key.len;
	memcpy((void *)entry->value + table->value_size, key.s, key.len);
	link_entry(table, entry);
	table->value[table->count++] = entry->value;
	return entry->value;
}

struct order {
	const struct table *table;
	int (*compare)(const void *a, const void *b);
};

static int in_order(const void *a, const void *b, void *arg)
{
	const void *x = *(void *const *)a, *y = *(void *const *)b;
	const struct order *order = arg;

	return (order->compare ? order->compare(x, y) : 0) ?:
		       strverscmp(table_key(order->table, x).s, table_key(order->table, y).s);
}

/* Equal values are in the order of their keys. */
void table_sort(struct table *table, int (*compare)(const void *a, const void *b))
{
	struct order order = { table, compare };

	if (table->count)
		qsort_r(table->value, table->count, sizeof(void *), in_order, &order);
}

void table_sort_by_key(struct table *table)
{
	table_sort(table, NULL);
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(entry_of(table->value[i]));
	free(table->value);
	free(table->bucket);
	*table = (struct table){ .value_size = table->value_size };
}
