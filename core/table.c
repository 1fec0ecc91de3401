// SPDX-License-Identifier: GPL-2.0
/*
 * The hash of keys. Lookups run under RCU; adding and removing take the lock of
 * the bucket's stripe. The hash holds one reference to each entry in it.
 */
#include "core/core.h"

#define NR_BUCKETS BIT(LT_HASH_BITS)

static_assert(BITS_PER_TYPE(((struct latency_tracker_entry *)NULL)->bucket) == LT_HASH_BITS);

static unsigned long key_word(const void *key, size_t len)
{
	unsigned long word = 0;

	if (len == sizeof(word))
		memcpy(&word, key, sizeof(word));
	return word;
}

static u16 key_bucket(struct latency_tracker *t, const void *key, size_t len)
{
	if (t->hash)
		return t->hash(key, len, t->seed);
	if (len == sizeof(long))
		return latency_tracker_hash_word(key_word(key, len), t->seed);
	return jhash(key, len, t->seed);
}

static bool key_matches(struct latency_tracker *t, struct latency_tracker_entry *entry,
			const void *key, size_t len)
{
	struct lt_tail *tail = lt_tail(t, entry);

	if (t->keys == LT_KEYS_TASK)
		return entry->word == key_word(key, len);
	if (t->match)
		return t->match(tail->key, tail->len, key, len);
	return tail->len == len && !memcmp(tail->key, key, len);
}

static raw_spinlock_t *bucket_lock(struct latency_tracker *t, u16 bucket)
{
	return &t->core->stripe[bucket % LT_NR_STRIPES].lock;
}

/* Entries are added at the head, so the last match is the oldest. */
static struct latency_tracker_entry *find_locked(struct latency_tracker *t, u16 bucket,
						 const void *key, size_t len)
{
	struct latency_tracker_entry *entry, *found = NULL;
	struct hlist_nulls_node *node;

	hlist_nulls_for_each_entry(entry, node, &t->buckets[bucket], node) {
		if (!key_matches(t, entry, key, len))
			continue;
		found = entry;
		if (!t->duplicates)
			break;
	}
	return found;
}

static void unhash(struct latency_tracker *t, struct latency_tracker_entry *entry)
{
	WRITE_ONCE(entry->hashed, false);
	WRITE_ONCE(entry->word, 0);
	hlist_nulls_del_rcu(&entry->node);
	atomic_dec(&t->core->entries);
}

static struct latency_tracker_entry *add_locked(struct latency_tracker *t, u16 bucket,
						struct lt_insert *in)
{
	bool full = atomic_inc_return(&t->core->entries) > READ_ONCE(t->max_entries);
	struct latency_tracker_entry *entry = full ? NULL : lt_pool_alloc(t);

	if (!entry) {
		atomic_dec(&t->core->entries);
		latency_tracker_count(t, full ? LT_DROPPED_FULL : LT_DROPPED_NO_MEMORY);
		return ERR_PTR(full ? -ENOSPC : -ENOMEM);
	}

	if (in->priv)
		memcpy(latency_tracker_entry_priv(entry), in->priv, t->priv_size);
	else
		memset(latency_tracker_entry_priv(entry), 0, t->priv_size);
	if (t->keys == LT_KEYS_BYTES) {
		lt_tail(t, entry)->len = in->len;
		memcpy(lt_tail(t, entry)->key, in->key, in->len);
		latency_tracker_charge(t, entry);
	}
	WRITE_ONCE(entry->timed_out, 0);
	WRITE_ONCE(entry->bucket, bucket);
	WRITE_ONCE(entry->hashed, true);
	latency_tracker_begin(entry, in->kind, in->start);
	/* Readers may hold this entry from its last life: fill it before it counts. */
	atomic_set_release(&entry->refs.refs, 1);
	/* Pairs with latency_tracker_entry_is(). */
	smp_store_release(&entry->word, key_word(in->key, in->len));
	hlist_nulls_add_head_rcu(&entry->node, &t->buckets[bucket]);
	return entry;
}

/* Returns the key's entry. The caller inherits the reference to @in->replaced. */
struct latency_tracker_entry *lt_table_insert(struct latency_tracker *t, struct lt_insert *in)
{
	u16 bucket = key_bucket(t, in->key, in->len);
	struct latency_tracker_entry *entry = NULL;
	unsigned long flags = lt_enter();

	raw_spin_lock(bucket_lock(t, bucket));
	if (in->mode != LT_ADD)
		entry = find_locked(t, bucket, in->key, in->len);
	if (entry && in->mode == LT_REPLACE_OLD) {
		unhash(t, entry);
		in->replaced = entry;
		entry = NULL;
	}
	if (!entry)
		entry = add_locked(t, bucket, in);
	else if (READ_ONCE(entry->timed_out) == LT_UNUSED)
		WRITE_ONCE(entry->timed_out, 0);
	raw_spin_unlock(bucket_lock(t, bucket));
	lt_leave(flags);
	return entry;
}

/* Take a key's entry out of the hash. The caller inherits the reference. */
struct latency_tracker_entry *lt_table_take(struct latency_tracker *t, const void *key, size_t len)
{
	u16 bucket = key_bucket(t, key, len);
	struct latency_tracker_entry *entry;
	unsigned long flags = lt_enter();

	raw_spin_lock(bucket_lock(t, bucket));
	entry = find_locked(t, bucket, key, len);
	if (entry)
		unhash(t, entry);
	raw_spin_unlock(bucket_lock(t, bucket));
	lt_leave(flags);
	return entry;
}

/* Remove an entry that the caller holds. Returns false if someone else was first. */
bool lt_table_remove(struct latency_tracker *t, struct latency_tracker_entry *entry)
{
	unsigned long flags = lt_enter();
	bool hashed;

	raw_spin_lock(bucket_lock(t, entry->bucket));
	hashed = entry->hashed;
	if (hashed) {
		unhash(t, entry);
		refcount_dec(&entry->refs);
	}
	raw_spin_unlock(bucket_lock(t, entry->bucket));
	lt_leave(flags);
	return hashed;
}

/*
 * Mark a held entry that is between waits as unused, or remove it if it still has
 * that mark. A grace period lies between the two, after which no probe can begin a
 * wait on it without seeing the mark and taking the lock to clear it.
 */
void lt_table_sweep(struct latency_tracker *t, struct latency_tracker_entry *entry)
{
	unsigned long flags = lt_enter();

	raw_spin_lock(bucket_lock(t, entry->bucket));
	if (entry->hashed && !READ_ONCE(entry->start)) {
		if (READ_ONCE(entry->timed_out) == LT_UNUSED) {
			unhash(t, entry);
			refcount_dec(&entry->refs);
		}
		WRITE_ONCE(entry->timed_out, LT_UNUSED);
	}
	raw_spin_unlock(bucket_lock(t, entry->bucket));
	lt_leave(flags);
}

/**
 * latency_tracker_get() - look up an open wait and hold its entry
 * @t: a tracker with %LT_KEYS_BYTES
 * @key: as given to latency_tracker_event_in(); of duplicates, the newest is found
 * @len: bytes in @key
 *
 * The entry's key, start and private data stay the wait's own until
 * latency_tracker_put(), even if the wait ends. The holder may sleep.
 *
 * Return: the entry, or NULL.
 */
struct latency_tracker_entry *latency_tracker_get(struct latency_tracker *t, const void *key,
						  size_t len)
{
	struct latency_tracker_entry *entry;
	struct hlist_nulls_node *node;
	u16 bucket;

	guard(preempt)();
	if (t->keys != LT_KEYS_BYTES || !lt_since(t) || latency_tracker_reentered())
		return NULL;
	bucket = key_bucket(t, key, len);
	do {
		hlist_nulls_for_each_entry_rcu(entry, node, &t->buckets[bucket], node) {
			if (!lt_entry_hold(entry))
				continue;
			if (READ_ONCE(entry->hashed) && key_matches(t, entry, key, len))
				return entry;
			latency_tracker_put(t, entry);
		}
	} while (get_nulls_value(node) != bucket);
	return NULL;
}
EXPORT_SYMBOL_GPL(latency_tracker_get);

/**
 * latency_tracker_put() - let go of an entry from latency_tracker_get()
 * @t: the tracker
 * @entry: the entry
 */
void latency_tracker_put(struct latency_tracker *t, struct latency_tracker_entry *entry)
{
	unsigned long flags = lt_enter();

	if (refcount_dec_and_test(&entry->refs)) {
		WRITE_ONCE(entry->start, 0);
		lt_pool_free(&t->core->pool, entry);
	}
	lt_leave(flags);
}
EXPORT_SYMBOL_GPL(latency_tracker_put);

/**
 * latency_tracker_entry_key() - the key of an entry that is held or in a callback
 * @t: a tracker with %LT_KEYS_BYTES
 * @entry: the entry
 * @len: receives the key's length
 * Return: the key.
 */
const void *latency_tracker_entry_key(struct latency_tracker *t,
				      struct latency_tracker_entry *entry, size_t *len)
{
	*len = lt_tail(t, entry)->len;
	return lt_tail(t, entry)->key;
}
EXPORT_SYMBOL_GPL(latency_tracker_entry_key);

struct latency_tracker_entry *__latency_tracker_find(struct latency_tracker *t, const void *key)
{
	return latency_tracker_find(t, key);
}
EXPORT_SYMBOL_GPL(__latency_tracker_find);

/**
 * latency_tracker_keep() - give a pointer an entry that stays between its waits
 * @t: a tracker with the default hash
 * @key: the pointer
 *
 * This takes a lock, so try latency_tracker_find() first. Call it only from the
 * tracker's probes.
 *
 * Return: the entry that @key has or now gets; or NULL, counted as a drop.
 */
struct latency_tracker_entry *latency_tracker_keep(struct latency_tracker *t, const void *key)
{
	struct lt_insert in = { .key = &key, .len = sizeof(key), .mode = LT_KEEP_OLD };
	struct latency_tracker_entry *entry;

	if (latency_tracker_reentered()) {
		latency_tracker_count(t, LT_DROPPED_REENTRY);
		return NULL;
	}
	entry = lt_table_insert(t, &in);
	return IS_ERR(entry) ? NULL : entry;
}
EXPORT_SYMBOL_GPL(latency_tracker_keep);

/**
 * latency_tracker_forget() - free the entry that is kept with a pointer, if any
 * @t: the tracker
 * @key: the pointer, whose entry no other probe may be using
 */
void latency_tracker_forget(struct latency_tracker *t, const void *key)
{
	struct latency_tracker_entry *entry = lt_table_take(t, &key, sizeof(key));

	if (entry)
		latency_tracker_put(t, entry);
}
EXPORT_SYMBOL_GPL(latency_tracker_forget);

/* Forget every key. No one is adding any. */
void lt_table_flush(struct latency_tracker *t)
{
	struct lt_pool *pool = &t->core->pool;

	for (unsigned int n = 0; n < lt_pool_used(pool); n++) {
		struct latency_tracker_entry *entry = lt_pool_entry(pool, n);

		if (lt_entry_hold(entry)) {
			lt_table_remove(t, entry);
			latency_tracker_put(t, entry);
		}
		cond_resched();
	}
}

size_t lt_table_bytes(struct latency_tracker *t)
{
	return t->buckets ? NR_BUCKETS * sizeof(*t->buckets) + lt_pool_bytes(&t->core->pool) : 0;
}

int lt_table_create(struct latency_tracker *t)
{
	if (t->keys == LT_KEYS_NONE)
		return 0;
	t->buckets = kvmalloc_array(NR_BUCKETS, sizeof(*t->buckets), GFP_KERNEL);
	if (!t->buckets)
		return -ENOMEM;
	for (unsigned long bucket = 0; bucket < NR_BUCKETS; bucket++)
		INIT_HLIST_NULLS_HEAD(&t->buckets[bucket], bucket);
	for (unsigned int n = 0; n < LT_NR_STRIPES; n++)
		raw_spin_lock_init(&t->core->stripe[n].lock);
	return lt_pool_create(t);
}

/* Also undoes an lt_table_create() that failed, or never ran. */
void lt_table_destroy(struct latency_tracker *t)
{
	lt_pool_destroy(&t->core->pool);
	kvfree(t->buckets);
	t->buckets = NULL;
}
