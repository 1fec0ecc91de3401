// SPDX-License-Identifier: GPL-2.0
/* Names for kernel addresses, from a cache: kallsyms takes thousands of instructions. */
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "core/core.h"
#include "core/slot.h"

#define SET_BITS	12
#define NR_WAYS		2
#define NR_SLOTS	(NR_WAYS << SET_BITS)

struct slot {
	unsigned long address;
	u32 seq;
	u8 len;
	u8 role;
	bool younger;		/* of the two in a set, kept in the first */
	char name[48] __aligned(8);
};

static struct slot *slots;

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++) {
		if (str_has_prefix(name, *prefixes))
			return true;
	}
	return false;
}

/* The kernel marks the code of the scheduler and the locks by section, but does not export that. */
static enum lt_role role_of(const char *name)
{
	static const char *const waiting[] = {
		"schedule", "io_schedule", "preempt_schedule", "cond_resched", "switch_to",
		"mutex_", "ww_mutex_", "rt_mutex_", "rtlock_", "rt_spin_", "rt_read_", "rt_write_",
		"rwbase_", "rwsem_", "percpu_down_", "percpu_rwsem_", "down_read", "down_write",
		"down_common", "down_interruptible", "down_killable", "down_timeout",
		"raw_spin_", "raw_read_", "raw_write_", "do_raw_", "queued_",
		"native_queued_spin_", "pv_queued_spin_", "wait_for_common", "wait_for_completion",
		"handle_softirqs", "do_softirq", "irq_exit_rcu", "local_bh_enable",
		NULL
	};
	/* A kernel that is built for size calls its tracepoints through a function. */
	static const char *const filler[] = {
		"traceiter_", "do_trace_", "trace_block_", "trace_contention_", "trace_csd_",
		"trace_hrtimer_", "trace_ipi_", "trace_sched_", "trace_softirq_", "trace_sys_", NULL
	};
	const char *bare = name + strspn(name, "_");

	if (str_has_prefix(name, "0x"))
		return LT_ROLE_UNKNOWN;
	if (starts_with_any(bare, filler) || !strcmp(name, "__schedule") ||
	    !strcmp(name, "__switch_to"))
		return LT_ROLE_FILLER;
	if (starts_with_any(bare, waiting) || !strcmp(bare, "down"))
		return LT_ROLE_WAITING;
	return LT_ROLE_CODE;
}

static void remember(struct slot *set, unsigned long address, const char *name, size_t len,
		     enum lt_role role)
{
	bool way = !READ_ONCE(set->younger);
	struct slot *slot = &set[way];

	if (len > sizeof(slot->name) || !lt_slot_try_write(&slot->seq))
		return;
	WRITE_ONCE(set->younger, way);
	WRITE_ONCE(slot->address, address);
	WRITE_ONCE(slot->len, len);
	WRITE_ONCE(slot->role, role);
	lt_slot_copy(slot->name, name, sizeof(slot->name));
	lt_slot_written(&slot->seq);
}

static noinline size_t look_up(struct slot *set, unsigned long address, char *name,
			       enum lt_role *role)
{
	unsigned long flags = lt_enter();
	char *symbol = this_cpu_ptr(lt_scratch)->symbol, *module;
	const char *indexed = lt_module_symbol(address);
	bool lasting;
	size_t len;

	if (indexed)
		strscpy(symbol, indexed, KSYM_SYMBOL_LEN);
	else
		sprint_symbol_no_offset(symbol, address);
	module = strchrnul(symbol, ' ');
	/* Generated code comes and goes with no notice. */
	lasting = strcmp(module, " [bpf]") && !str_has_prefix(module, " [__builtin__");
	len = min_t(size_t, module - symbol, LT_MAX_SYMBOL - 1);
	symbol[len] = '\0';
	*role = role_of(symbol);
	memcpy(name, symbol, len);
	if (lasting && *role != LT_ROLE_UNKNOWN)
		remember(set, address, symbol, len, *role);
	lt_leave(flags);
	return len;
}

/* Write a name, not ended by NUL, where there is room for LT_MAX_SYMBOL. Returns its length. */
size_t lt_name(unsigned long address, char *name, enum lt_role *role)
{
	struct slot *set = &slots[hash_long(address, SET_BITS) * NR_WAYS];

	for (struct slot *slot = set; slot < set + NR_WAYS; slot++) {
		u32 seq = lt_slot_read(&slot->seq);
		size_t len;

		if (READ_ONCE(slot->address) != address)
			continue;
		len = READ_ONCE(slot->len);
		*role = READ_ONCE(slot->role);
		lt_slot_copy(name, slot->name, sizeof(slot->name));
		if (lt_slot_unchanged(&slot->seq, seq))
			return len;
	}
	return look_up(set, address, name, role);
}

/**
 * latency_tracker_symbol() - the name of the function or variable at an address
 * @address: any address within it
 * @name: receives the name, or an empty string
 * Return: the length of the name.
 */
size_t latency_tracker_symbol(unsigned long address, char name[LT_MAX_SYMBOL])
{
	enum lt_role role = LT_ROLE_UNKNOWN;
	size_t len = address ? lt_name(address, name, &role) : 0;

	if (role == LT_ROLE_UNKNOWN)
		len = 0;
	name[len] = '\0';
	return len;
}
EXPORT_SYMBOL_GPL(latency_tracker_symbol);

/**
 * latency_tracker_symbol_text() - latency_tracker_symbol(), as a field
 * @r: the report that it is for
 * @address: the address
 * Return: the text.
 */
struct latency_tracker_text latency_tracker_symbol_text(struct latency_tracker_report *r,
							unsigned long address)
{
	return lt_text_take(r, latency_tracker_symbol(address, lt_text_end(r)));
}
EXPORT_SYMBOL_GPL(latency_tracker_symbol_text);

/*
 * A change to a module may free its addresses or give them new names. A name that is
 * cached while its module goes is forgotten when another comes to the same place.
 */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	lt_module_symbols_update(module, state);
	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		if (!within_module(READ_ONCE(slot->address), module))
			continue;
		guard(preempt)();
		while (!lt_slot_try_write(&slot->seq))
			cpu_relax();
		WRITE_ONCE(slot->address, 0);
		WRITE_ONCE(slot->len, 0);
		lt_slot_written(&slot->seq);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = {
	.notifier_call = on_module,
};

int lt_names_init(void)
{
	int err;

	slots = vzalloc(NR_SLOTS * sizeof(*slots));
	if (!slots)
		return -ENOMEM;
	register_module_notifier(&module_notifier);
	err = lt_module_symbols_init();
	if (err)
		lt_names_exit();
	return err;
}

void lt_names_exit(void)
{
	unregister_module_notifier(&module_notifier);
	lt_module_symbols_exit();
	vfree(slots);
}
