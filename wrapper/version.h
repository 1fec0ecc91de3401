/* SPDX-License-Identifier: GPL-2.0 */
/* Which kernel this is built for. Only wrapper/ may ask. */
#ifndef _LATENCY_TRACKER_WRAPPER_VERSION_H
#define _LATENCY_TRACKER_WRAPPER_VERSION_H

#include <linux/version.h>

#define LT_LINUX_FROM(major, minor) \
	(LINUX_VERSION_MAJOR * 1000 + LINUX_VERSION_PATCHLEVEL >= (major) * 1000 + (minor))

#endif /* _LATENCY_TRACKER_WRAPPER_VERSION_H */
