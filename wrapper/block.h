/* SPDX-License-Identifier: GPL-2.0 */
/* How each kernel shows the birth of a block request, and makes a disk. */
#ifndef _LATENCY_TRACKER_WRAPPER_BLOCK_H
#define _LATENCY_TRACKER_WRAPPER_BLOCK_H

#include <linux/blk-mq.h>
#include <trace/events/block.h>

#include "core/probe.h"
#include "wrapper/version.h"

/*
 * Newer kernels show a request as its submitter makes it. Older ones show only its
 * bio then, and the request when it is inserted or issued, perhaps by another task.
 * The macros are elements of a table of probes, each ending in a comma, or nothing.
 */
#if LT_LINUX_FROM(6, 5)
#define LT_BLOCK_SHOWS_START true
#define LT_BLOCK_START_PROBE(start)						\
	PARAMS(LATENCY_TRACKER_PROBE(block_io_start, start),			\
	       )
#define LT_BLOCK_BIO_PROBES(...)
#else
#define LT_BLOCK_SHOWS_START false
#define LT_BLOCK_START_PROBE(...)
#define LT_BLOCK_BIO_PROBES(bio, insert...)					\
	PARAMS(LATENCY_TRACKER_PROBE(block_rq_insert, insert),			\
	       LATENCY_TRACKER_PROBE(block_getrq, bio),			\
	       )
#endif

#if LT_LINUX_FROM(6, 9)
#define lt_blk_mq_alloc_disk(set) blk_mq_alloc_disk(set, NULL, NULL)
#else
#define lt_blk_mq_alloc_disk(set) blk_mq_alloc_disk(set, NULL)
#endif

#endif /* _LATENCY_TRACKER_WRAPPER_BLOCK_H */
