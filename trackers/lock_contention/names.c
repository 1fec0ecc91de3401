// SPDX-License-Identifier: GPL-2.0
/* What a lock is called, and the filters that go by that. */
#include <linux/bsearch.h>
#include <linux/ctype.h>
#include <linux/mmzone.h>
#include <linux/sched/signal.h>
#include <linux/sort.h>

#include "lock.h"

#define MAX_SLAB_NAME 48

/* Locks that are neither a symbol nor in a slab, by address. */
static struct known {
	void *lock;
	const char *name;
} *known;
static size_t nr_known;

static const char rq_lock[] = "rq_lock";
static struct latency_tracker_list __rcu *locks, *slabs;

static int by_address(const void *a, const void *b)
{
	const struct known *x = a, *y = b;

	return (x->lock > y->lock) - (x->lock < y->lock);
}

static const char *known_name(void *lock)
{
	const struct known key = { lock };
	const struct known *found = bsearch(&key, known, nr_known, sizeof(key), by_address);

	return found ? found->name : NULL;
}

bool lock_is_runqueue(void *lock)
{
	return known_name(lock) == rq_lock;
}

/* Returns whether the lock is in a slab. */
static bool slab_name(void *lock, char *name)
{
	const char *from = lt_slab_name(lock);
	size_t len = 0;

	/* Whole aligned words, so as not to read into a page beyond the name's end. */
	for (; from && len < MAX_SLAB_NAME; len++, from++) {
		unsigned long word = lt_peek(PTR_ALIGN_DOWN(from, sizeof(word)));

		name[len] = ((char *)&word)[(unsigned long)from % sizeof(word)];
		if (!name[len])
			break;
	}
	name[len] = '\0';
	return len;
}

static bool within(void *lock, void *object, size_t size)
{
	return lock >= object && lock < object + size;
}

/* The name is empty if nothing is known. @task is the one that waits. */
void lock_name(struct task_struct *task, void *lock, char name[LT_MAX_SYMBOL])
{
	struct sighand_struct *sighand = rcu_access_pointer(task->sighand);
	struct mm_struct *mm = READ_ONCE(task->mm);
	const char *fixed = known_name(lock);

	if (mm && within(lock, &mm->mmap_lock, sizeof(mm->mmap_lock)))
		fixed = "mmap_lock";
	else if (sighand && within(lock, &sighand->siglock, sizeof(sighand->siglock)))
		fixed = "siglock";
	if (fixed)
		strscpy(name, fixed, LT_MAX_SYMBOL);
	else if (!slab_name(lock, name))
		latency_tracker_symbol((unsigned long)lock, name);
}

/* Read the name or address in an item's first @len bytes. ->first is the address, or 0. */
bool lock_parse(struct latency_tracker_item *item, size_t len)
{
	char word[LT_MAX_SYMBOL];

	if (!len || len >= sizeof(word))
		return false;
	strscpy(word, item->text, len + 1);
	if (!strncasecmp(word, "0x", 2) || (len == 16 && !strncasecmp(word, "ff", 2)))
		return !kstrtou64(word, 16, &item->first) && (s64)item->first < 0;
	for (const char *c = word; *c; c++) {
		if (!isgraph(*c) || strchr("*?[@", *c))
			return false;
	}
	return true;
}

static bool item_names(const struct latency_tracker_item *item, const char *name)
{
	size_t len = strlen(name);

	return !strncasecmp(item->text, name, len) && (!item->text[len] || item->text[len] == '@');
}

/* The first item that stands for a lock, or NULL. */
const struct latency_tracker_item *lock_find(const struct latency_tracker_list *list,
					     struct task_struct *task, void *lock)
{
	char name[LT_MAX_SYMBOL];
	bool named = false;

	for (const struct latency_tracker_item *item = list->item;
	     item < list->item + list->count; item++) {
		if (!item->first && !named) {
			lock_name(task, lock, name);
			named = true;
		}
		if (item->first ? item->first == (unsigned long)lock : item_names(item, name))
			return item;
	}
	return NULL;
}

/* A lock passes if either list has it. */
bool lock_filter(struct task_struct *task, void *lock)
{
	const struct latency_tracker_list *by_name = rcu_dereference_sched(locks);
	const struct latency_tracker_list *by_slab = rcu_dereference_sched(slabs);
	char name[MAX_SLAB_NAME + 1];

	if (by_slab && slab_name(lock, name)) {
		for (unsigned int i = 0; i < by_slab->count; i++) {
			if (item_names(&by_slab->item[i], name))
				return true;
		}
	}
	return by_name ? !!lock_find(by_name, task, lock) : !by_slab;
}

static const char *parse_lock(const struct latency_tracker_knob *knob,
			      struct latency_tracker_item *item)
{
	if (lock_parse(item, strlen(item->text)) && (knob->list == &locks || !item->first))
		return NULL;
	return knob->list == &locks ? "lock names or kernel addresses, such as mmap_lock" :
				      "names of slab caches, such as ext4_inode_cache";
}

static const struct latency_tracker_knob_type latency_tracker_type_locks = {
	.parse_item = parse_lock,
};

LATENCY_TRACKER_KNOB(lock_tracker, locks, locks, "locks to track, by name or address",
		     .list = &locks, .filter = true);
LATENCY_TRACKER_KNOB(lock_tracker, slabs, locks, "slab caches whose locks to track",
		     .list = &slabs, .filter = true);

/* A parameter can be written during the module's init and exit, and "inject" looks locks up. */
static void replace_known(struct known *table, size_t count)
{
	kernel_param_lock(THIS_MODULE);
	swap(known, table);
	nr_known = count;
	kernel_param_unlock(THIS_MODULE);
	kfree(table);
}

int lock_names_init(void)
{
	unsigned int cpu, node;
	struct known *table;
	size_t count = 0;

	table = kcalloc(nr_cpu_ids + nr_node_ids * MAX_NR_ZONES, sizeof(*table), GFP_KERNEL);
	if (!table)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		void *lock = lt_member(latency_tracker_cpu_rq(cpu), LT_RQ_LOCK);

		if (lock)
			table[count++] = (struct known){ lock, rq_lock };
	}
	for_each_online_node(node) {
		struct zone *zone = NODE_DATA(node)->node_zones;

		for (unsigned int n = 0; n < MAX_NR_ZONES; n++)
			table[count++] = (struct known){ &zone[n].lock, "zone_lock" };
	}
	sort(table, count, sizeof(*table), by_address, NULL);
	replace_known(table, count);
	return 0;
}

void lock_names_exit(void)
{
	replace_known(NULL, 0);
}
