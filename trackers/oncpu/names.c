// SPDX-License-Identifier: GPL-2.0
/* From perf's name for an event to the type and config of its perf_event_attr. */
#include <linux/errno.h>
#include <linux/string.h>
#include <uapi/linux/perf_event.h>

#include "trackers/oncpu/names.h"

struct word {
	const char *text;
	u64 value;
};

static const struct word hardware[] = {
	{ "cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "idle-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "idle-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES },
	{}
};

/* "dummy" and "bpf-output" are left out: they count nothing. */
static const struct word software[] = {
	{ "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cgroup-switches", PERF_COUNT_SW_CGROUP_SWITCHES },
	{}
};

static const struct word caches[] = {
	{ "L1-dcache-", PERF_COUNT_HW_CACHE_L1D },
	{ "L1-icache-", PERF_COUNT_HW_CACHE_L1I },
	{ "LLC-", PERF_COUNT_HW_CACHE_LL },
	{ "dTLB-", PERF_COUNT_HW_CACHE_DTLB },
	{ "iTLB-", PERF_COUNT_HW_CACHE_ITLB },
	{ "branch-", PERF_COUNT_HW_CACHE_BPU },
	{ "node-", PERF_COUNT_HW_CACHE_NODE },
	{}
};

#define CACHE_USE(op, result) \
	(PERF_COUNT_HW_CACHE_OP_##op << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct word cache_uses[] = {
	{ "loads", CACHE_USE(READ, ACCESS) },
	{ "stores", CACHE_USE(WRITE, ACCESS) },
	{ "prefetches", CACHE_USE(PREFETCH, ACCESS) },
	{ "load-misses", CACHE_USE(READ, MISS) },
	{ "store-misses", CACHE_USE(WRITE, MISS) },
	{ "prefetch-misses", CACHE_USE(PREFETCH, MISS) },
	{}
};

static bool find_word(const struct word *word, const char *text, u64 *value)
{
	while (word->text && strcasecmp(word->text, text))
		word++;
	*value = word->value;
	return word->text;
}

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool read_cache(const char *name, u64 *config)
{
	for (const struct word *cache = caches; cache->text; cache++) {
		const char *use = after(name, cache->text);

		if (use && find_word(cache_uses, use, config)) {
			*config |= cache->value;
			return true;
		}
	}
	return false;
}

static bool read_raw(const char *name, u64 *config)
{
	const char *digits = after(name, "r0x") ?: after(name, "0x") ?: after(name, "r");
	size_t len = digits ? strlen(digits) : 0;

	*config = 0;
	if (!len || len > 2 * sizeof(*config) || strspn(digits, "0123456789abcdefABCDEF") != len)
		return !strcmp(name, "0");
	for (; *digits; digits++)
		*config = *config << 4 | (*digits <= '9' ? *digits - '0' : (*digits & 7) + 9);
	return true;
}

/* Read a name, in any case and with no space around it. Returns 0 or -EINVAL. */
int lt_counter_parse(const char *name, u64 *type, u64 *config)
{
	if (find_word(hardware, name, config))
		*type = PERF_TYPE_HARDWARE;
	else if (find_word(software, name, config))
		*type = PERF_TYPE_SOFTWARE;
	else if (read_cache(name, config))
		*type = PERF_TYPE_HW_CACHE;
	else if (read_raw(name, config))
		*type = PERF_TYPE_RAW;
	else
		return -EINVAL;
	return 0;
}

/* The raw code 0 stands for no counter. */
bool lt_counter_is_none(u64 type, u64 config)
{
	return type == PERF_TYPE_RAW && !config;
}
