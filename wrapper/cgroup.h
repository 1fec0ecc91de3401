/* SPDX-License-Identifier: GPL-2.0 */
/* A cgroup's name, which later kernels protect by RCU. */
#ifndef _LATENCY_TRACKER_WRAPPER_CGROUP_H
#define _LATENCY_TRACKER_WRAPPER_CGROUP_H

#include <linux/cgroup.h>

/* cgroup2 refuses renames, so the name lasts as long as the cgroup. */
static inline const char *lt_cgroup_name(struct cgroup *cgroup)
{
	return (__force const char *)READ_ONCE(cgroup->kn->name);
}

#endif /* _LATENCY_TRACKER_WRAPPER_CGROUP_H */
