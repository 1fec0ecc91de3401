/* SPDX-License-Identifier: GPL-2.0 */
/* The events of block_io; see ../latency_tracker_fields.h. */

#define LT_BLOCK_IO_LATENCY(as)							\
	LT_LIST(LT_TASK_WAIT(as)						\
		as##_TEXT(device)						\
		as##_TEXT(op)							\
		as##_U64(sector)						\
		as##_U64(bytes)							\
		as##_U64(queued_ns)						\
		as##_U64(device_ns)						\
		as##_INT(error)							\
		as##_HEAD(TEXT, stack))

#define LT_BLOCK_IO_EVENTS(as)							\
	LT_LIST(as##_EVENT(block_io_latency, LT_BLOCK_IO_LATENCY)		\
		as##_EVENT(block_io_timeout, LT_BLOCK_IO_LATENCY))
