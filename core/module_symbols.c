// SPDX-License-Identifier: GPL-2.0
/*
 * Each module's symbols, in order of address. The kernel searches them one by one,
 * which for a stack through a file system would keep interrupts off for a millisecond.
 */
#include <linux/sort.h>

#include "core/core.h"

struct index {
	struct list_head node;
	struct rcu_head rcu;
	struct module *module;
	unsigned int count;
	u32 order[];		/* of places in its table of symbols */
};

static LIST_HEAD(indexes);
/* For changes to that list. Holding it also keeps a live module from being freed. */
static DEFINE_MUTEX(lock);

static const char *name_of(const struct module *module, u32 n)
{
	return module->core_kallsyms.strtab + module->core_kallsyms.symtab[n].st_name;
}

static unsigned long address_of(const struct module *module, u32 n)
{
	return module->core_kallsyms.symtab[n].st_value;
}

/* Of several names for one address the last is found, so that is the one that the kernel gives. */
static int by_address(const void *a, const void *b, const void *module)
{
	u32 x = *(const u32 *)a, y = *(const u32 *)b;

	/* Some drivers have a hundred thousand. */
	cond_resched();
	if (address_of(module, x) == address_of(module, y))
		return y - x;
	return address_of(module, x) > address_of(module, y) ? 1 : -1;
}

static struct index *index_of(struct module *module)
{
	struct index *index;

	list_for_each_entry(index, &indexes, node) {
		if (index->module == module)
			return index;
	}
	return NULL;
}

static int add(struct module *module)
{
	unsigned int symbols = module->core_kallsyms.num_symtab;
	struct index *index = kvzalloc(struct_size(index, order, symbols), GFP_KERNEL);

	if (!index)
		return -ENOMEM;
	index->module = module;
	for (u32 n = 0; n < symbols; n++) {
		/* Not those without a name, nor the assembler's labels and marks. */
		if (!strchr(".$", *name_of(module, n)))
			index->order[index->count++] = n;
	}
	sort_r(index->order, index->count, sizeof(u32), by_address, NULL, module);
	list_add_rcu(&index->node, &indexes);
	return 0;
}

/* A module that there was no memory for is left to the kernel's own search. */
void lt_module_symbols_update(struct module *module, enum module_state state)
{
	struct index *index;

	guard(mutex)(&lock);
	index = index_of(module);
	if (!index && state != MODULE_STATE_GOING) {
		add(module);
	} else if (index && state == MODULE_STATE_GOING) {
		list_del_rcu(&index->node);
		kvfree_rcu(index, rcu);
	}
}

/* The name for an address in a module, or NULL. It stays while preemption is off. */
const char *lt_module_symbol(unsigned long address)
{
	struct index *index;

	list_for_each_entry_rcu(index, &indexes, node, !preemptible()) {
		unsigned int low = 0, high = index->count;

		if (!within_module_core(address, index->module))
			continue;
		while (low < high) {
			unsigned int middle = low + (high - low) / 2;

			if (address_of(index->module, index->order[middle]) <= address)
				low = middle + 1;
			else
				high = middle;
		}
		return low ? name_of(index->module, index->order[low - 1]) : NULL;
	}
	return NULL;
}

/* The kernel's list of modules is private, but not the set behind /sys/module. */
static struct module *next_without_index(void)
{
	struct kset *all = THIS_MODULE->mkobj.kobj.kset;
	struct module *found = NULL;
	struct module_kobject *each;

	if (!all)
		return NULL;
	spin_lock(&all->list_lock);
	list_for_each_entry(each, &all->list, kobj.entry) {
		struct module *module = each->mod;

		if (module && READ_ONCE(module->state) == MODULE_STATE_LIVE && !index_of(module)) {
			found = module;
			break;
		}
	}
	spin_unlock(&all->list_lock);
	return found;
}

/* Index the modules that are there already. Changes are being passed on by now. */
int lt_module_symbols_init(void)
{
	struct module *module;
	int err = 0;

	guard(mutex)(&lock);
	while (!err && (module = next_without_index())) {
		err = add(module);
		cond_resched();
	}
	return err;
}

/* No one looks anything up any more, or passes a change on. */
void lt_module_symbols_exit(void)
{
	struct index *index, *next;

	list_for_each_entry_safe(index, next, &indexes, node)
		kvfree(index);
}
