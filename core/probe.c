// SPDX-License-Identifier: GPL-2.0
/* Attaching to tracepoints, which are mostly not exported, and to functions. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>
#include <linux/tracepoint.h>

#include "core/core.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tp, void *data)
{
	struct search *search = data;

	if (!strcmp(tp->name, search->name))
		search->found = tp;
}

static struct tracepoint *find_tracepoint(const char *name)
{
	struct search search = { .name = name };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

static void detach_before(struct latency_tracker *t, const struct latency_tracker_probe *probes,
			  const struct latency_tracker_probe *end)
{
	while (end-- > probes)
		tracepoint_probe_unregister(find_tracepoint(end->tracepoint), end->function, t);
}

/* Attach all or none. */
int lt_probes_attach(struct latency_tracker *t, const struct latency_tracker_probe *probes)
{
	for (const struct latency_tracker_probe *p = probes; p && p->tracepoint; p++) {
		struct tracepoint *tp = find_tracepoint(p->tracepoint);
		int err = tp ? tracepoint_probe_register(tp, p->function, t) : -ENODEV;

		if (err) {
			pr_err("%s: cannot attach to tracepoint %s: %s\n", t->name, p->tracepoint,
			       tp ? "out of memory" : "this kernel does not have it");
			detach_before(t, probes, p);
			return err;
		}
	}
	return 0;
}

void lt_probes_detach(struct latency_tracker *t, const struct latency_tracker_probe *probes)
{
	const struct latency_tracker_probe *end = probes;

	if (!probes)
		return;
	while (end->tracepoint)
		end++;
	detach_before(t, probes, end);
}

static int register_first(struct kprobe *kp, struct kretprobe *rp, const char *const *names)
{
	int err = -ENOENT;

	for (; *names && err == -ENOENT; names++) {
		/* An earlier registration leaves these set. */
		kp->addr = NULL;
		kp->flags = 0;
		kp->symbol_name = *names;
		err = rp ? register_kretprobe(rp) : register_kprobe(kp);
	}
	return err;
}

/**
 * latency_tracker_register_kprobe() - probe a function whose name varies
 * @probe: with its handlers set; it may have been registered before
 * @names: to try in turn, ending in NULL
 * Return: as register_kprobe(); -ENOENT if this kernel has none of them.
 */
int latency_tracker_register_kprobe(struct kprobe *probe, const char *const *names)
{
	return register_first(probe, NULL, names);
}
EXPORT_SYMBOL_GPL(latency_tracker_register_kprobe);

/**
 * latency_tracker_register_kretprobe() - the same for a function's entry and return
 * @probe: with its handlers set; it may have been registered before
 * @names: to try in turn, ending in NULL
 * Return: as register_kretprobe(); -ENOENT if this kernel has none of them.
 */
int latency_tracker_register_kretprobe(struct kretprobe *probe, const char *const *names)
{
	return register_first(&probe->kp, probe, names);
}
EXPORT_SYMBOL_GPL(latency_tracker_register_kretprobe);
