// SPDX-License-Identifier: GPL-2.0
/*
 * block_io: from the making of a request to its completion. A queue reuses its
 * requests, so each keeps its entry until it has gone unused for a while.
 */
#include <linux/uaccess.h>

#include "parts.h"
#include "core/event.h"
#include "core/sched.h"

enum op { OP_READ, OP_WRITE, OP_FLUSH, OP_DISCARD, OP_WRITE_ZEROES, OP_ZONE, OP_DRIVER, NR_OPS };

static const char *const ops[NR_OPS + 1] = {
	[OP_READ] = "read",
	[OP_WRITE] = "write",
	[OP_FLUSH] = "flush",
	[OP_DISCARD] = "discard",
	[OP_WRITE_ZEROES] = "write_zeroes",
	[OP_ZONE] = "zone",
	[OP_DRIVER] = "driver",
};

/* A request's. A hardware queue has one too, never open, for its last cache flush. */
struct io {
	u64 issued;			/* 0 unless the driver has it */
	u64 device_ns;			/* in the driver before that */
	u64 changed;			/* when it was made, or last came back from the driver */
	struct blk_mq_hw_ctx *hctx;
	sector_t sector;
	unsigned int bytes;
	blk_status_t status;
	char device[DISK_NAME_LEN];
};

static struct latency_tracker tracker;
static struct latency_tracker_list __rcu *devices;

static enum op op_of(struct request *rq)
{
	switch (req_op(rq)) {
	case REQ_OP_READ:
		return OP_READ;
	case REQ_OP_WRITE:
	case REQ_OP_ZONE_APPEND:
		return blk_rq_bytes(rq) ? OP_WRITE : OP_FLUSH;
	case REQ_OP_FLUSH:
		return OP_FLUSH;
	case REQ_OP_DISCARD:
	case REQ_OP_SECURE_ERASE:
		return OP_DISCARD;
	case REQ_OP_WRITE_ZEROES:
		return OP_WRITE_ZEROES;
	default:
		return blk_rq_is_passthrough(rq) ? OP_DRIVER : OP_ZONE;
	}
}

/* The kernel's own request, which flushes the cache once for all that have asked. */
static bool is_shared_flush(struct request *rq)
{
	return unlikely(rq->rq_flags & RQF_FLUSH_SEQ) && req_op(rq) == REQ_OP_FLUSH &&
	       rq->cmd_flags & REQ_PREFLUSH;
}

static struct io *io_of(struct latency_tracker_entry *entry)
{
	return latency_tracker_entry_priv(entry);
}

/* Merging makes a request larger, and a partial completion smaller. */
static void note_extent(struct io *io, struct request *rq)
{
	if (blk_rq_bytes(rq) < io->bytes)
		return;
	io->bytes = blk_rq_bytes(rq);
	io->sector = blk_rq_trace_sector(rq);
}

static void open_request(struct latency_tracker_entry *entry, struct request *rq, u64 start)
{
	struct io *io = io_of(entry);

	if (unlikely(READ_ONCE(entry->start) && xchg(&entry->start, 0)))
		latency_tracker_count(&tracker, LT_DROPPED_STALE);
	io->issued = 0;
	io->device_ns = 0;
	io->changed = start;
	io->hctx = rq->mq_hctx;
	io->bytes = 0;
	io->status = BLK_STS_OK;
	note_extent(io, rq);
	memcpy(io->device, rq->q->disk->disk_name, sizeof(io->device));
	latency_tracker_begin(entry, op_of(rq), start);
}

static void __maybe_unused on_start(void *data, struct request *rq)
{
	struct latency_tracker_entry *entry;

	guard(latency_tracker_probe)();
	entry = likely(rq->q->disk) ? latency_tracker_reuse(&tracker, rq) : NULL;
	if (unlikely(!entry))
		return;
	latency_tracker_charge(&tracker, entry);
	open_request(entry, rq, latency_tracker_now());
}

/* Open a request that is seen for the first time, on a kernel that did not show its start. */
static struct latency_tracker_entry *catch_up(struct request *rq, bool ending)
{
	static const struct latency_tracker_who no_one;
	struct birth *birth = birth_find(rq);
	struct latency_tracker_entry *entry;

	entry = birth || !ending ? latency_tracker_reuse(&tracker, rq) : NULL;
	if (entry && birth) {
		latency_tracker_charge_to(&tracker, entry, &birth->who, birth->passes);
		open_request(entry, rq, birth->time);
	} else if (entry) {
		/* The kernel's own time, if it took one, tells a request older than we are. */
		latency_tracker_charge_to(&tracker, entry, &no_one,
					  latency_tracker_task_passes(&tracker, NULL));
		open_request(entry, rq, rq->start_time_ns ?: latency_tracker_now());
	}
	if (birth)
		birth_release(birth);
	return entry;
}

/* The entry of a request that is being timed, or NULL. */
static __always_inline struct latency_tracker_entry *entry_of(struct request *rq, bool ending)
{
	struct latency_tracker_entry *entry = latency_tracker_find(&tracker, rq);
	u64 start = entry ? READ_ONCE(entry->start) : 0;

	if (LT_BLOCK_SHOWS_START)
		return start ? entry : NULL;
	/* A request that is younger than its wait was freed unseen, and made again. */
	if (start && rq->start_time_ns <= start + NSEC_PER_USEC)
		return entry;
	return rq->q->disk ? catch_up(rq, ending) : NULL;
}

static void __maybe_unused on_bio(void *data, struct bio *bio)
{
	guard(latency_tracker_probe)();
	birth_note(&tracker, bio);
}

static void __maybe_unused on_insert(void *data, struct request *rq)
{
	guard(latency_tracker_probe)();
	if (!is_shared_flush(rq))
		entry_of(rq, false);
}

/* The device's time on a cache flush that a request has been waiting for. */
static noinline u64 flush_ns(struct io *io, u64 now)
{
	struct latency_tracker_entry *entry = latency_tracker_find(&tracker, io->hctx);
	struct io *flush = entry ? io_of(entry) : NULL;
	u64 ns = 0, issued;

	if (!flush)
		return 0;
	if (READ_ONCE(flush->changed) > io->changed)
		ns = min(READ_ONCE(flush->device_ns), READ_ONCE(flush->changed) - io->changed);
	issued = READ_ONCE(flush->issued);
	if (issued)
		ns += max_t(s64, now - max(issued, io->changed), 0);
	return ns;
}

static noinline void note_flush(struct request *rq, bool issued)
{
	struct latency_tracker_entry *entry = latency_tracker_reuse(&tracker, rq->mq_hctx);
	struct io *flush = entry ? io_of(entry) : NULL;
	u64 now = latency_tracker_now();

	if (!flush)
		return;
	if (!issued && flush->issued) {
		WRITE_ONCE(flush->device_ns, max_t(s64, now - flush->issued, 0));
		WRITE_ONCE(flush->changed, now);
	}
	WRITE_ONCE(flush->issued, issued ? now : 0);
}

static void on_issue(void *data, struct request *rq)
{
	struct latency_tracker_entry *entry;
	struct io *io;

	guard(latency_tracker_probe)();
	if (is_shared_flush(rq)) {
		note_flush(rq, true);
		return;
	}
	entry = entry_of(rq, false);
	if (unlikely(!entry))
		return;
	io = io_of(entry);
	io->issued = latency_tracker_now();
	note_extent(io, rq);
	if (unlikely(rq->rq_flags & RQF_FLUSH_SEQ))
		io->device_ns += flush_ns(io, io->issued);
}

static void came_back(struct io *io, u64 now)
{
	if (!io->issued)
		return;
	io->device_ns += max_t(s64, now - io->issued, 0);
	io->issued = 0;
	io->changed = now;
}

static void on_requeue(void *data, struct request *rq)
{
	struct latency_tracker_entry *entry;

	guard(latency_tracker_probe)();
	entry = is_shared_flush(rq) ? NULL : entry_of(rq, false);
	if (entry)
		came_back(io_of(entry), latency_tracker_now());
}

/* @rq has been appended to another request, which now stands for the older of the two. */
static void on_merge(void *data, struct request *rq)
{
	struct latency_tracker_entry *entry, *heir = NULL;
	struct request *into = rq->q->last_merge;

	guard(latency_tracker_probe)();
	entry = entry_of(rq, true);
	if (!entry)
		return;
	if (into && into != rq && into->biotail == rq->biotail)
		heir = entry_of(into, false);
	if (heir && entry->start < heir->start) {
		latency_tracker_charge_like(&tracker, heir, entry);
		if (entry->timed_out == entry->start)
			WRITE_ONCE(heir->timed_out, entry->start);
		latency_tracker_begin(heir, heir->kind, entry->start);
	}
	WRITE_ONCE(entry->start, 0);
}

static void on_complete(void *data, struct request *rq, blk_status_t status, unsigned int bytes)
{
	bool last = !(rq->rq_flags & RQF_FLUSH_SEQ);
	struct latency_tracker_entry *entry;
	struct io *io;
	u64 now;

	guard(latency_tracker_probe)();
	if (is_shared_flush(rq)) {
		note_flush(rq, false);
		return;
	}
	entry = entry_of(rq, true);
	if (unlikely(!entry)) {
		if (last && bytes >= blk_rq_bytes(rq) && rq->q->disk)
			latency_tracker_count(&tracker, LT_DROPPED_UNPAIRED);
		return;
	}
	io = io_of(entry);
	if (unlikely(status) && !io->status)
		io->status = status;
	if (unlikely(bytes < blk_rq_bytes(rq)))
		return;

	/* A write that comes with a flush completes twice: its data, and then as a whole. */
	now = latency_tracker_now();
	if (unlikely(!io->issued) && op_is_write(req_op(rq)) && (!io->bytes || io->device_ns))
		io->device_ns += flush_ns(io, now);
	came_back(io, now);
	if (likely(last))
		latency_tracker_end(&tracker, entry, NULL, now);
}

/* The start comes last, so that each request that it opens is seen to end. */
static const struct latency_tracker_probe probes[] = {
	LATENCY_TRACKER_PROBE(block_rq_complete, on_complete),
	LATENCY_TRACKER_PROBE(block_rq_merge, on_merge),
	LATENCY_TRACKER_PROBE(block_rq_requeue, on_requeue),
	LATENCY_TRACKER_PROBE(block_rq_issue, on_issue),
	LT_BLOCK_BIO_PROBES(on_bio, on_insert)
	LT_BLOCK_START_PROBE(on_start)
	{}
};

/* A driver can free a request without completing it, and its memory goes with the device. */
static bool waiting(struct task_struct *task, struct latency_tracker_entry *entry)
{
	struct blk_mq_hw_ctx *hctx;
	struct request *const *rq;
	size_t len;

	rq = latency_tracker_entry_key(&tracker, entry, &len);
	return !get_kernel_nofault(hctx, &(*rq)->mq_hctx) && hctx == io_of(entry)->hctx;
}

static bool filter(struct task_struct *task, void *data)
{
	return devices_admit(rcu_dereference_sched(devices), ((struct io *)data)->device);
}

/* The completion's own stack is always the same. A submitter that waits has yet to be woken. */
static void prepare(struct latency_tracker_report *r)
{
	struct task_struct *task = latency_tracker_find_task(r->who.pid);

	if (task && (!task->in_iowait || task->start_time > r->now - r->delay))
		task = NULL;
	latency_tracker_use_sleeper(r, task);
}

static void describe(struct latency_tracker_report *r, void *record)
{
	struct lt_block_io_latency *event = record;
	struct io *io = r->data;
	u64 issued = READ_ONCE(io->issued), device_ns = io->device_ns;

	if (issued)
		device_ns += max_t(s64, r->now - issued, 0);
	else if (r->open && r->kind == OP_FLUSH)
		device_ns += flush_ns(io, r->now);
	event->device = latency_tracker_escape(r, io->device, DISK_NAME_LEN);
	event->op = latency_tracker_text(ops[r->kind]);
	event->sector = io->bytes ? io->sector : 0;
	event->bytes = io->bytes;
	event->device_ns = min(device_ns, r->delay);
	event->queued_ns = r->delay - event->device_ns;
	event->error = blk_status_to_errno(io->status);
}

static const char *const groups[] = { "device", NULL };

static struct latency_tracker_text group(struct latency_tracker_report *r, unsigned int n)
{
	struct latency_tracker_text label = latency_tracker_puts(r, "device=");

	latency_tracker_escape(r, ((struct io *)r->data)->device, DISK_NAME_LEN);
	return latency_tracker_extend(r, label);
}

/* Clear once, before the probes attach: a CPU that is being added is not yet online. */
static void reset_cpu(unsigned int cpu)
{
	if (cpu == cpumask_first(cpu_online_mask))
		births_clear();
}

static struct latency_tracker tracker = {
	LATENCY_TRACKER_DEFAULTS("block_io"),
	.threshold = 100 * NSEC_PER_MSEC,
	.timeout = NSEC_PER_SEC,
	.keys = LT_KEYS_BYTES,
	.key_size = sizeof(struct request *),
	.priv_size = sizeof(struct io),
	.unused_ns = 10 * NSEC_PER_SEC,
	.kinds = ops,
	.groups = groups,
	.probes = probes,
	.event = &latency_tracker_block_io_latency,
	.timeout_event = &latency_tracker_block_io_timeout,
	.filter = filter,
	.waiting = waiting,
	.prepare = prepare,
	.describe = describe,
	.group = group,
	.reset_cpu = reset_cpu,
};
module_latency_tracker(tracker);

LATENCY_TRACKER_KNOBS(tracker);
LATENCY_TRACKER_TASK_KNOBS(tracker);
LATENCY_TRACKER_KNOB(tracker, ops, set, "operations to track", .value = &tracker.kinds_off);
LATENCY_TRACKER_KNOB(tracker, devices, devices, "disks to track, as globs", .list = &devices,
		     .filter = true);

MODULE_DESCRIPTION("Reports slow block requests, and whether they waited in a queue or the device");
MODULE_LICENSE("GPL");
