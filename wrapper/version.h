/* SPDX-License-Identifier: GPL-2.0 */
/* Which kernel this is built for. Only wrapper/ may ask. */
#ifndef _LATENCY_TRACKER_WRAPPER_VERSION_H
#define _LATENCY_TRACKER_WRAPPER_VERSION_H

#include <linux/version.h>

#define LT_LINUX_FROM(major, minor) \
	(LINUX_VERSION_MAJOR * 1000 + LINUX_VERSION_PATCHLEVEL >= (major) * 1000 + (minor))

/* 6.1.79 brought <linux/cleanup.h>, which the versions from 6.2 to 6.4 lack. */
#if !LT_LINUX_FROM(6, 5) && (!LT_LINUX_FROM(6, 1) || LT_LINUX_FROM(6, 2) || \
			     LINUX_VERSION_SUBLEVEL < 79)
#error "latency-tracker needs Linux 6.1.79 or a later 6.1.y, or else 6.5 or later"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "latency-tracker runs on x86-64 and arm64 only"
#endif

#endif /* _LATENCY_TRACKER_WRAPPER_VERSION_H */
