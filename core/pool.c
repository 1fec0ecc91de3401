// SPDX-License-Identifier: GPL-2.0
/*
 * Preallocated entries. Probes cannot call the allocator, so a worker keeps a
 * reserve ahead of them. Memory grows in chunks and stays until the tracker
 * goes, which lets lookups and the scan touch an entry that is being reused.
 */
#include <linux/delay.h>

#include "core/core.h"

#define CHUNK_ENTRIES	((unsigned int)BIT(LT_CHUNK_BITS))
#define CACHE_BATCH	16U

/* Each CPU holds fewer than two batches, so that few calls take the pool's lock. */
struct lt_pool_cache {
	struct latency_tracker_entry *free;
	unsigned int count;
};

/* A real-time task can create thousands of threads before the worker gets to run. */
static unsigned int reserve(struct latency_tracker *t)
{
	return t->keys == LT_KEYS_TASK ? 20 * SZ_1K : SZ_4K;
}

/* Some entries sit in other CPUs' caches, or are held after they have left the hash. */
static unsigned int with_slack(unsigned int entries)
{
	return entries + 3 * CACHE_BATCH * num_possible_cpus();
}

static unsigned int wanted(struct latency_tracker *t, unsigned int spare)
{
	unsigned int entries = atomic_read(&t->core->entries);

	entries = max(entries, READ_ONCE(t->core->pool.expected));
	return with_slack(min_t(u64, entries + spare, READ_ONCE(t->max_entries)));
}

static size_t max_chunks(void)
{
	return DIV_ROUND_UP(with_slack(LT_MAX_ENTRIES), CHUNK_ENTRIES);
}

/* Grow until the reserve is whole. */
int lt_pool_fill(struct latency_tracker *t)
{
	struct lt_pool *pool = &t->core->pool;
	void *chunk;

	if (!pool->chunks)
		return 0;
	guard(mutex)(&pool->grow_lock);
	while (pool->capacity < wanted(t, reserve(t))) {
		chunk = kvcalloc(CHUNK_ENTRIES, pool->entry_size,
				 GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
		if (!chunk)
			return -ENOMEM;
		pool->chunks[pool->capacity / CHUNK_ENTRIES] = chunk;
		/* Pairs with the acquire in take_shared(). */
		smp_store_release(&pool->capacity, pool->capacity + CHUNK_ENTRIES);
		cond_resched();
	}
	return 0;
}

static void refill(struct work_struct *work)
{
	struct lt_core *core = container_of(work, struct lt_core, pool.refill);

	/* If this fails, the next allocation asks again. */
	lt_pool_fill(core->tracker);
	clear_bit_unlock(0, &core->pool.kicked);
}

static void queue_refill(void *pool)
{
	queue_work(latency_tracker_workqueue, &((struct lt_pool *)pool)->refill);
}

static void local_kick(struct irq_work *work)
{
	queue_refill(container_of(work, struct lt_pool, local_kick));
}

/* Queueing work may take the runqueue lock, so do it from an interrupt. */
static void kick(struct lt_pool *pool)
{
	unsigned int here = smp_processor_id(), cpu;

	if (test_and_set_bit_lock(0, &pool->kicked))
		return;
	cpu = latency_tracker_cpu_isolated(here) ? lt_housekeeping_cpu() : here;
	if (cpu == here)
		irq_work_queue(&pool->local_kick);
	else if (smp_call_function_single_async(cpu, &pool->remote_kick))
		clear_bit_unlock(0, &pool->kicked);
}

static void push(struct latency_tracker_entry **list, struct latency_tracker_entry *entry)
{
	WRITE_ONCE(entry->next_free, *list);
	*list = entry;
}

static struct latency_tracker_entry *pop(struct latency_tracker_entry **list)
{
	struct latency_tracker_entry *entry = *list;

	*list = entry->next_free;
	return entry;
}

static struct latency_tracker_entry *take_shared(struct lt_pool *pool)
{
	if (pool->free)
		return pop(&pool->free);
	/* Pairs with the release in lt_pool_fill(). */
	if (pool->used == smp_load_acquire(&pool->capacity))
		return NULL;
	/* Pairs with lt_pool_used(). */
	smp_store_release(&pool->used, pool->used + 1);
	return lt_pool_entry(pool, pool->used - 1);
}

/* This and lt_pool_free() run inside lt_enter(). */
struct latency_tracker_entry *lt_pool_alloc(struct latency_tracker *t)
{
	struct lt_pool *pool = &t->core->pool;
	struct lt_pool_cache *cache = this_cpu_ptr(pool->cache);
	struct latency_tracker_entry *entry;

	if (!cache->count) {
		raw_spin_lock(&pool->lock);
		for (; cache->count < CACHE_BATCH && (entry = take_shared(pool)); cache->count++)
			push(&cache->free, entry);
		raw_spin_unlock(&pool->lock);

		if (READ_ONCE(pool->capacity) < wanted(t, reserve(t) * 3 / 4))
			kick(pool);
		if (!cache->count)
			return NULL;
	}
	cache->count--;
	return pop(&cache->free);
}

void lt_pool_free(struct lt_pool *pool, struct latency_tracker_entry *entry)
{
	struct lt_pool_cache *cache = this_cpu_ptr(pool->cache);

	push(&cache->free, entry);
	if (++cache->count < 2 * CACHE_BATCH)
		return;
	raw_spin_lock(&pool->lock);
	for (; cache->count > CACHE_BATCH; cache->count--)
		push(&pool->free, pop(&cache->free));
	raw_spin_unlock(&pool->lock);
}

size_t lt_pool_bytes(struct lt_pool *pool)
{
	return READ_ONCE(pool->capacity) * pool->entry_size + max_chunks() * sizeof(void *);
}

int lt_pool_create(struct latency_tracker *t)
{
	struct lt_pool *pool = &t->core->pool;
	size_t size = sizeof(struct latency_tracker_entry) + ALIGN(t->priv_size, 8);

	if (t->keys == LT_KEYS_BYTES)
		size += sizeof(struct lt_tail) + t->key_size;
	/* Two entries that different CPUs write never share a cache line. */
	pool->entry_size = ALIGN(size, 64);
	raw_spin_lock_init(&pool->lock);
	mutex_init(&pool->grow_lock);
	pool->local_kick = IRQ_WORK_INIT_HARD(local_kick);
	INIT_CSD(&pool->remote_kick, queue_refill, pool);
	INIT_WORK(&pool->refill, refill);

	pool->cache = alloc_percpu(struct lt_pool_cache);
	if (!pool->cache)
		return -ENOMEM;
	pool->chunks = kvcalloc(max_chunks(), sizeof(void *), GFP_KERNEL);
	return pool->chunks ? 0 : -ENOMEM;
}

/* The hash is empty and no one will allocate again. */
void lt_pool_destroy(struct lt_pool *pool)
{
	if (pool->chunks) {
		for (unsigned int n = 0; n < pool->used; n++) {
			while (refcount_read(&lt_pool_entry(pool, n)->refs))
				usleep_range(1000, 2000);
			cond_resched();
		}
		while (test_bit(0, &pool->kicked))
			usleep_range(1000, 2000);
		/* The last put and the kick both finish with interrupts off. */
		synchronize_rcu();
		cancel_work_sync(&pool->refill);

		for (unsigned int n = 0; n < pool->capacity / CHUNK_ENTRIES; n++)
			kvfree(pool->chunks[n]);
		kvfree(pool->chunks);
	}
	free_percpu(pool->cache);
}
