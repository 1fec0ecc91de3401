// SPDX-License-Identifier: GPL-2.0
/* The hash: keys, references, limits, a model, and many CPUs at once. */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/prandom.h>

#include "fixture.h"

static int in(struct latency_tracker *t, const char *key, u64 value)
{
	return latency_tracker_event_in(t, key, strlen(key), 0, &value);
}

static int out(struct latency_tracker *t, const char *key)
{
	return latency_tracker_event_out(t, key, strlen(key), 0);
}

/* The private data of an open wait, or 0. */
static u64 peek(struct latency_tracker *t, const void *key, size_t len)
{
	struct latency_tracker_entry *entry = latency_tracker_get(t, key, len);
	u64 value = entry ? *fixture_priv(entry) : 0;

	if (entry)
		latency_tracker_put(t, entry);
	return value;
}

static void keys_are_bytes(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);

	fixture_start(test);
	KUNIT_EXPECT_EQ(test, in(t, "key", 1), 0);
	KUNIT_EXPECT_EQ(test, in(t, "8 bytes!", 2), 0);
	KUNIT_EXPECT_EQ(test, in(t, "seventeen bytes!!", 3), -EINVAL);
	KUNIT_EXPECT_EQ(test, in(t, "", 3), -EINVAL);
	KUNIT_EXPECT_EQ(test, latency_tracker_event_in(t, "key", 3, 1, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, peek(t, "key", 3), 1);
	KUNIT_EXPECT_EQ(test, peek(t, "key", 4), 0);
	KUNIT_EXPECT_EQ(test, out(t, "ke"), -ENOENT);
	KUNIT_EXPECT_EQ(test, out(t, "key"), 0);
	KUNIT_EXPECT_EQ(test, out(t, "key"), -ENOENT);
	KUNIT_EXPECT_EQ(test, latency_tracker_event_cancel(t, "8 bytes!", 8), 0);
	KUNIT_EXPECT_EQ(test, latency_tracker_event_cancel(t, "8 bytes!", 8), -ENOENT);
	KUNIT_EXPECT_EQ(test, fixture_measured(t), 1);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_UNPAIRED]), 2);
}

static void a_held_entry_outlasts_its_wait(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct latency_tracker_entry *entry;
	size_t len;

	fixture_start(test);
	in(t, "held", 7);
	entry = latency_tracker_get(t, "held", 4);
	KUNIT_ASSERT_NOT_NULL(test, entry);
	KUNIT_EXPECT_EQ(test, out(t, "held"), 0);
	for (u64 key = 0; key < 200; key++)
		latency_tracker_event_in(t, &key, sizeof(key), 0, &key);
	KUNIT_EXPECT_EQ(test, *fixture_priv(entry), 7);
	KUNIT_EXPECT_EQ(test, memcmp(latency_tracker_entry_key(t, entry, &len), "held", 4), 0);
	KUNIT_EXPECT_EQ(test, len, 4);
	latency_tracker_put(t, entry);
}

static u32 hash_alike(const void *key, size_t len, u32 seed)
{
	return 0;
}

static bool match_any_case(const void *a, size_t a_len, const void *b, size_t b_len)
{
	return a_len == b_len && !strncasecmp(a, b, a_len);
}

static void own_hash_and_match(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);

	t->match = match_any_case;
	KUNIT_EXPECT_EQ(test, latency_tracker_create(t), -EINVAL);
	t->hash = hash_alike;
	fixture_start(test);
	in(t, "One", 1);
	in(t, "Two", 2);
	KUNIT_EXPECT_EQ(test, peek(t, "ONE", 3), 1);
	KUNIT_EXPECT_EQ(test, out(t, "one"), 0);
	KUNIT_EXPECT_EQ(test, peek(t, "two", 3), 2);
}

static void a_full_table_counts_and_recovers(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);

	t->max_entries = 2;
	fixture_start(test);
	in(t, "a", 1);
	in(t, "b", 2);
	KUNIT_EXPECT_EQ(test, in(t, "c", 3), -ENOSPC);
	KUNIT_EXPECT_EQ(test, in(t, "b", 4), 0);
	out(t, "a");
	KUNIT_EXPECT_EQ(test, in(t, "c", 3), 0);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, count[LT_DROPPED_FULL]), 1);
}

static void the_pool_is_refilled(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);

	fixture_start(test);
	for (u64 key = 1; key <= 12000; key++) {
		int tries = 10000, err;

		while ((err = latency_tracker_event_in(t, &key, sizeof(key), 0, &key)) && --tries)
			usleep_range(1000, 2000);
		KUNIT_ASSERT_EQ(test, err, 0);
	}
	for (u64 key = 1; key <= 12000; key += 7)
		KUNIT_ASSERT_EQ(test, peek(t, &key, sizeof(key)), key);
}

static void a_kept_entry_stays_between_waits(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct latency_tracker_entry *entry, *found, *forgotten;
	u64 now;

	fixture_start(test);
	preempt_disable();
	entry = latency_tracker_keep(t, test);
	now = latency_tracker_now() + 1;
	for (int i = 0; entry && i < 3; i++) {
		latency_tracker_remember(t, LT_MEMO_RUNNING, entry);
		latency_tracker_begin(entry, 0, now);
		latency_tracker_end(t, entry, NULL, now + 100);
	}
	found = latency_tracker_find(t, test);
	latency_tracker_forget(t, test);
	forgotten = latency_tracker_recall(t, LT_MEMO_RUNNING, test);
	preempt_enable();

	KUNIT_EXPECT_NOT_NULL(test, entry);
	KUNIT_EXPECT_PTR_EQ(test, found, entry);
	KUNIT_EXPECT_NULL(test, forgotten);
	KUNIT_EXPECT_EQ(test, fixture_sum(t, total_ns), 300);
}

#define MODEL_KEYS	24
#define MODEL_ROOM	40

/* For each key, the values of its open waits, oldest first. */
struct model {
	u64 value[MODEL_KEYS][MODEL_ROOM];
	unsigned int count[MODEL_KEYS];
	unsigned int total;
};

static int model_take(struct model *model, u32 key)
{
	if (!model->count[key])
		return -ENOENT;
	model->total--;
	memmove(model->value[key], model->value[key] + 1, --model->count[key] * sizeof(u64));
	return 0;
}

static int model_add(struct model *model, u32 key, u64 value, bool duplicates)
{
	if (!duplicates)
		model_take(model, key);
	if (model->total == MODEL_ROOM)
		return -ENOSPC;
	model->total++;
	model->value[key][model->count[key]++] = value;
	return 0;
}

static u32 hash_badly(const void *key, size_t len, u32 seed)
{
	return *(const u8 *)key % 5;
}

static void compare_with_model(struct kunit *test, bool duplicates)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);
	struct latency_tracker *t = fixture_new(test);
	struct rnd_state random;
	u64 measured = 0;

	KUNIT_ASSERT_NOT_NULL(test, model);
	t->duplicates = duplicates;
	t->max_entries = MODEL_ROOM;
	t->hash = hash_badly;
	fixture_start(test);
	prandom_seed_state(&random, 1);
	for (u64 step = 1; step <= 4000; step++) {
		u32 key = prandom_u32_state(&random) % MODEL_KEYS, n;
		int got, wanted;

		switch (prandom_u32_state(&random) % 4) {
		case 0:
			got = latency_tracker_event_out(t, &key, sizeof(key), 0);
			wanted = model_take(model, key);
			measured += !wanted;
			break;
		case 1:
			got = latency_tracker_event_cancel(t, &key, sizeof(key));
			wanted = model_take(model, key);
			break;
		default:
			got = latency_tracker_event_in(t, &key, sizeof(key), 0, &step);
			wanted = model_add(model, key, step, duplicates);
		}
		KUNIT_ASSERT_EQ_MSG(test, got, wanted, "at step %llu", step);
		n = model->count[key];
		KUNIT_ASSERT_EQ(test, peek(t, &key, sizeof(key)), n ? model->value[key][n - 1] : 0);
	}
	KUNIT_EXPECT_EQ(test, fixture_measured(t), measured);
}

static void unique_keys_follow_the_model(struct kunit *test)
{
	compare_with_model(test, false);
}

static void duplicate_keys_follow_the_model(struct kunit *test)
{
	compare_with_model(test, true);
}

#define NR_WORKERS 4

struct worker {
	struct latency_tracker *tracker;
	struct task_struct *thread;
	u64 id;
	unsigned long rounds, faults;
};

/* A key of the worker's own must always be found, whatever the others do to its chain. */
static void work_once(struct worker *w, u32 random)
{
	struct latency_tracker *t = w->tracker;
	u64 shared = random % 8 + 1, own = w->id << 8 | random % 5, seen;
	int err = latency_tracker_event_in(t, &own, sizeof(own), 0, &own);

	if (random & 64)
		latency_tracker_event_in(t, &shared, sizeof(shared), 0, &shared);
	else
		latency_tracker_event_out(t, &shared, sizeof(shared), 0);
	seen = peek(t, &shared, sizeof(shared));
	w->faults += seen && seen != shared;

	seen = peek(t, &own, sizeof(own));
	err = err ?: latency_tracker_event_out(t, &own, sizeof(own), 0);
	w->faults += err ? err != -ESHUTDOWN : seen != own;
}

static int work(void *data)
{
	struct worker *w = data;
	struct rnd_state random;

	prandom_seed_state(&random, w->id);
	while (!kthread_should_stop()) {
		work_once(w, prandom_u32_state(&random));
		WRITE_ONCE(w->rounds, w->rounds + 1);
		cond_resched();
	}
	return 0;
}

static void wait_for_rounds(struct worker *workers, unsigned long more)
{
	for (struct worker *w = workers; w < workers + NR_WORKERS; w++) {
		for (unsigned long until = READ_ONCE(w->rounds) + more;
		     !IS_ERR(w->thread) && READ_ONCE(w->rounds) < until;)
			msleep(20);
	}
}

static void in_out_and_destroy_at_once(struct kunit *test)
{
	struct latency_tracker *t = fixture_new(test);
	struct worker workers[NR_WORKERS] = {};

	t->hash = hash_badly;
	t->threshold = 0;
	t->timeout = 10 * NSEC_PER_MSEC;
	t->stacks = 0;
	t->group_by = LT_BY_TASK;
	fixture_start(test);
	for (int i = 0; i < NR_WORKERS; i++) {
		workers[i] = (struct worker){ .tracker = t, .id = i + 1 };
		workers[i].thread = kthread_run(work, &workers[i], "hash_kunit/%d", i);
	}
	wait_for_rounds(workers, 1000);
	KUNIT_EXPECT_GT(test, fixture_measured(t), 0);
	latency_tracker_destroy(t);
	wait_for_rounds(workers, 10);

	for (int i = 0; i < NR_WORKERS; i++) {
		KUNIT_EXPECT_FALSE(test, IS_ERR(workers[i].thread));
		if (!IS_ERR(workers[i].thread))
			kthread_stop(workers[i].thread);
		KUNIT_EXPECT_EQ(test, workers[i].faults, 0);
	}
	KUNIT_EXPECT_EQ(test, in(t, "late", 1), -ESHUTDOWN);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(keys_are_bytes),
	KUNIT_CASE(a_held_entry_outlasts_its_wait),
	KUNIT_CASE(own_hash_and_match),
	KUNIT_CASE(a_full_table_counts_and_recovers),
	KUNIT_CASE(the_pool_is_refilled),
	KUNIT_CASE(a_kept_entry_stays_between_waits),
	KUNIT_CASE(unique_keys_follow_the_model),
	KUNIT_CASE(duplicate_keys_follow_the_model),
	KUNIT_CASE(in_out_and_destroy_at_once),
	{}
};

static struct kunit_suite suite = {
	.name = "latency_tracker_hash",
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of latency-tracker's hash");
MODULE_LICENSE("GPL");
