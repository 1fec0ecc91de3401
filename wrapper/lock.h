/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the kernel's locks and slabs. Any of this memory may have been freed. */
#ifndef _LATENCY_TRACKER_WRAPPER_LOCK_H
#define _LATENCY_TRACKER_WRAPPER_LOCK_H

#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/uaccess.h>
#include <trace/events/lock.h>

#include "wrapper/offsets.h"

/* copy_from_kernel_nofault() of one word, without its fifty instructions. 0 after a fault. */
static __always_inline unsigned long lt_peek(const void *address)
{
	unsigned long word;

	__get_kernel_nofault(&word, address, unsigned long, fault);
	return word;
fault:
	return 0;
}

static __always_inline u32 lt_peek32(const void *address)
{
	u32 word;

	__get_kernel_nofault(&word, address, u32, fault);
	return word;
fault:
	return 0;
}

/* The task that a contended lock names as its one owner, or NULL. Only compare or peek at it. */
static __always_inline struct task_struct *lt_lock_owner(void *lock, unsigned int flags)
{
	const unsigned long flag_bits = 7;
	unsigned long owner = 0;

#ifdef CONFIG_PREEMPT_RT
	/* A writer that waits for readers owns the rt_mutex itself. */
	if (flags == (LCB_F_RT | LCB_F_READ))
		owner = lt_peek(&((struct rwbase_rt *)lock)->rtmutex.owner);
#else
	if (flags & LCB_F_MUTEX)
		return (void *)(lt_peek(&((struct mutex *)lock)->owner) & ~flag_bits);
	if (flags == LCB_F_READ || flags == LCB_F_WRITE) {
		owner = lt_peek(&((struct rw_semaphore *)lock)->owner);
		/* That bit marks a reader, who may be long gone. */
		if (owner & BIT(0))
			return NULL;
	}
#endif
	if (flags == LCB_F_RT)
		owner = lt_peek(&((struct rt_mutex_base *)lock)->owner);
	return (void *)(owner & ~flag_bits);
}

/* A freed slab holds anything, and a fault on a user address would sleep or oops. */
static inline const void *lt_peek_pointer(const void *address)
{
	unsigned long word = address ? lt_peek(address) : 0;

	return (long)word < 0 ? (const void *)word : NULL;
}

/* The name of the slab cache that holds an address, or NULL. Only peek at it. */
static inline const char *lt_slab_name(const void *address)
{
	const void *member;
	struct page *page;

	if (!virt_addr_valid(address))
		return NULL;
	page = virt_to_head_page(address);
	/* A slab's descriptor lies over that of its first page. */
	member = PageSlab(page) ? lt_member(page, LT_SLAB_SLAB_CACHE) : NULL;
	return lt_peek_pointer(lt_member(lt_peek_pointer(member), LT_KMEM_CACHE_NAME));
}

#endif /* _LATENCY_TRACKER_WRAPPER_LOCK_H */
