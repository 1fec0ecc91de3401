// SPDX-License-Identifier: GPL-2.0
/* sched_load: the scheduler's load signals, which it offers only as bare tracepoints. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "core/sample.h"
#include "core/sched.h"
#include "wrapper/pelt.h"

enum signal { TASK_LOAD, CPU_LOAD, CPU_NR_RUNNING, NR_SIGNALS };
enum load_class { CFS, RT, DL, IRQ, THERMAL, NR_CLASSES };

static const char *const signals[NR_SIGNALS + 1] = {
	[TASK_LOAD] = "task_load",
	[CPU_LOAD] = "cpu_load",
	[CPU_NR_RUNNING] = "cpu_nr_running",
};

static const struct {
	const char *name;
	enum lt_offset avg;
} classes[NR_CLASSES] = {
	[CFS] = { "cfs", LT_RQ_AVG_CFS },
	[RT] = { "rt", LT_RQ_AVG_RT },
	[DL] = { "dl", LT_RQ_AVG_DL },
	[IRQ] = { "irq", LT_RQ_AVG_IRQ },
	[THERMAL] = { "thermal", LT_RQ_AVG_THERMAL },
};

/* What a sample says; -1 is a value that is not kept. */
struct sample {
	s64 load_avg;
	int runnable_avg;
	int util_avg;
	struct lt_util_est util_est;
	struct lt_clamps clamps;
	int cpu;
	int running;
	unsigned int session;
};

static struct latency_tracker tracker;

static struct latency_tracker_stream streams[NR_SIGNALS] = {
	[TASK_LOAD] = { &tracker, TASK_LOAD, &latency_tracker_task_load },
	[CPU_LOAD] = { &tracker, CPU_LOAD, &latency_tracker_cpu_load },
	[CPU_NR_RUNNING] = { &tracker, CPU_NR_RUNNING, &latency_tracker_cpu_nr_running },
};

/* The last that went out about each CPU, under its runqueue's lock. A task's is in its entry. */
static DEFINE_PER_CPU(struct sample, last_samples[NR_CLASSES]);

/* Most samples do, and memcmp() would cost several times as much as the rest of the probe. */
static __always_inline bool repeats(const struct sample *a, const struct sample *b)
{
	return a->util_est.value == b->util_est.value && a->util_avg == b->util_avg &&
	       a->load_avg == b->load_avg && a->runnable_avg == b->runnable_avg &&
	       a->util_est.enqueued == b->util_est.enqueued &&
	       a->util_est.ewma == b->util_est.ewma && a->clamps.min == b->clamps.min &&
	       a->clamps.max == b->clamps.max && a->cpu == b->cpu && a->running == b->running &&
	       a->session == b->session;
}

static bool emit_task(struct task_struct *task, const struct sample *sample)
{
	struct lt_task_load event = {
		.load_avg = sample->load_avg,
		.runnable_avg = sample->runnable_avg,
		.util_avg = sample->util_avg,
		.util_est = sample->util_est.value,
		.util_est_enqueued = sample->util_est.enqueued,
		.util_est_ewma = sample->util_est.ewma,
		.uclamp_min = sample->clamps.min,
		.uclamp_max = sample->clamps.max,
		.running = sample->running,
	};

	return latency_tracker_sample(&streams[TASK_LOAD], task, sample->cpu, &event.head);
}

/* Whoever updates a task's averages holds its runqueue's lock or, to move it, its pi_lock. */
static void on_entity(void *data, struct sched_entity *se)
{
	struct task_struct *task = lt_entity_task(se);
	struct sample sample, *last;
	struct latency_tracker_entry *entry;

	/* A dead task's averages are updated once more, after the event that ends them. */
	if (!task || READ_ONCE(task->__state) & TASK_DEAD)
		return;
	guard(latency_tracker_probe)();
	sample.cpu = task_cpu(task);
	sample.session = latency_tracker_sample_wanted(&streams[TASK_LOAD], task, sample.cpu);
	if (!sample.session)
		return;
	entry = latency_tracker_obtain(&tracker, task);
	last = entry ? latency_tracker_entry_priv(entry) : NULL;

	sample.load_avg = se->avg.load_avg;
	sample.runnable_avg = se->avg.runnable_avg;
	sample.util_avg = se->avg.util_avg;
	sample.util_est = lt_util_est(&se->avg);
	sample.clamps = lt_task_clamps(task, last && last->session && !last->clamps.max);
	sample.running = READ_ONCE(task->on_cpu);
	if (last && repeats(&sample, last))
		return;
	if (emit_task(task, &sample) && last)
		*last = sample;
}

static noinline void end_task(struct task_struct *task)
{
	const struct sample zeros = { .cpu = task_cpu(task) };

	if (latency_tracker_sample_wanted(&streams[TASK_LOAD], task, zeros.cpu))
		emit_task(task, &zeros);
	latency_tracker_forget(&tracker, task);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	if (unlikely(prev_state & TASK_DEAD))
		end_task(prev);
}

static __always_inline bool emit_cpu(enum load_class class, const struct sample *sample)
{
	struct lt_cpu_load event = {
		.class = latency_tracker_text(classes[class].name),
		.load_avg = sample->load_avg,
		.runnable_avg = sample->runnable_avg,
		.util_avg = sample->util_avg,
		.util_est = sample->util_est.value,
		.uclamp_min = sample->clamps.min,
		.uclamp_max = sample->clamps.max,
	};

	return latency_tracker_sample(&streams[CPU_LOAD], NULL, sample->cpu, &event.head);
}

static __always_inline void sample_cpu(struct rq *rq, enum load_class class)
{
	const struct sched_avg *avg = lt_member(rq, classes[class].avg);
	struct sample sample = { .cpu = lt_member_value(rq, LT_RQ_CPU) }, *last;

	if (!avg || sample.cpu < 0)
		return;
	sample.session = latency_tracker_sample_wanted(&streams[CPU_LOAD], NULL, sample.cpu);
	if (!sample.session)
		return;

	/* Outside the fair class the kernel gives a meaning to one average only. */
	sample.load_avg = class == CFS || class == THERMAL ? (s64)avg->load_avg : -1;
	sample.runnable_avg = class == CFS ? (int)avg->runnable_avg : -1;
	sample.util_avg = class != THERMAL ? (int)avg->util_avg : -1;
	sample.util_est.value = class == CFS ? lt_util_est(avg).value : -1;
	sample.clamps = lt_rq_clamps(rq);
	last = per_cpu_ptr(&last_samples[class], sample.cpu);
	if (!repeats(&sample, last) && emit_cpu(class, &sample))
		*last = sample;
}

static void on_cfs(void *data, struct cfs_rq *cfs_rq)
{
	struct rq *rq = lt_root_cfs_rq_owner(cfs_rq);

	if (rq)
		sample_cpu(rq, CFS);
}

static void on_rt(void *data, struct rq *rq)
{
	sample_cpu(rq, RT);
}

static void on_dl(void *data, struct rq *rq)
{
	sample_cpu(rq, DL);
}

static void on_irq(void *data, struct rq *rq)
{
	sample_cpu(rq, IRQ);
}

static void on_thermal(void *data, struct rq *rq)
{
	sample_cpu(rq, THERMAL);
}

static void on_nr_running(void *data, struct rq *rq, int change)
{
	int cpu = lt_member_value(rq, LT_RQ_CPU);
	struct lt_cpu_nr_running event;

	if (!change || cpu < 0 ||
	    !latency_tracker_sample_wanted(&streams[CPU_NR_RUNNING], NULL, cpu))
		return;
	event.nr_running = lt_member_value(rq, LT_RQ_NR_RUNNING);
	event.change = change;
	latency_tracker_sample(&streams[CPU_NR_RUNNING], NULL, cpu, &event.head);
}

/* All but those on entities run under a runqueue's lock. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(sched_switch, on_switch),
	LATENCY_TRACKER_PROBE(pelt_se_tp, on_entity),
	LATENCY_TRACKER_PROBE(sched_util_est_se_tp, on_entity),
	LATENCY_TRACKER_PROBE(pelt_cfs_tp, on_cfs),
	LATENCY_TRACKER_PROBE(sched_util_est_cfs_tp, on_cfs),
	LATENCY_TRACKER_PROBE(pelt_rt_tp, on_rt),
	LATENCY_TRACKER_PROBE(pelt_dl_tp, on_dl),
	LATENCY_TRACKER_PROBE(pelt_irq_tp, on_irq),
	LT_PELT_THERMAL_PROBE(on_thermal),
	LATENCY_TRACKER_PROBE(sched_update_nr_running_tp, on_nr_running),
	{}
};

static void reset_cpu(unsigned int cpu)
{
	for (enum load_class class = 0; class < NR_CLASSES; class++)
		per_cpu(last_samples[class], cpu).session = 0;
}

/* The chosen signals that cannot be read: without BTF, a runqueue does not even tell its CPU. */
static unsigned long unreadable(void)
{
	return lt_has_member(LT_RQ_CPU) ? 0 :
	       (BIT(CPU_LOAD) | BIT(CPU_NR_RUNNING)) & ~tracker.kinds_off;
}

static int start(void)
{
	if (!unreadable())
		return 0;
	pr_warn("cpu_load and cpu_nr_running need the kernel's BTF; only task_load can be streamed\n");
	return tracker.kinds_off & BIT(TASK_LOAD) ? -ENODEV : 0;
}

static int apply_signals(const struct latency_tracker_knob *knob)
{
	return start();
}

static void show_stats(struct seq_file *m)
{
	latency_tracker_show_unhooked(m, &tracker, unreadable());
}

static struct latency_tracker tracker = {
	.name = "sched_load",
	.owner = THIS_MODULE,
	.tracking_on = 1,
	.keys = LT_KEYS_TASK,
	.priv_size = sizeof(struct sample),
	.cpu_bytes = sizeof(last_samples),
	.kinds = signals,
	.probes = probes,
	.event = &latency_tracker_task_load,
	.reset_cpu = reset_cpu,
	.start = start,
	.show_stats = show_stats,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_BASIC_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, signals, set, "signals to stream", .value = &tracker.kinds_off,
		     .apply = apply_signals);

MODULE_DESCRIPTION("Streams the scheduler's load signals for each task and CPU");
MODULE_LICENSE("GPL");
