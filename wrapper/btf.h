/* SPDX-License-Identifier: GPL-2.0 */
/* Finding members of private kernel structures in BTF. */
#ifndef _LATENCY_TRACKER_WRAPPER_BTF_H
#define _LATENCY_TRACKER_WRAPPER_BTF_H

#include <linux/types.h>

struct lt_btf {
	const struct btf_type **types;	/* by id; the first is void, and NULL */
	u32 nr_types;
	const char *strings;
	u32 strings_len;
};

/* Where a member lies, in bytes. A size of 0 means that there is none. */
struct lt_member {
	u32 offset;
	u32 size;
};

int lt_btf_open(struct lt_btf *btf, const void *data, size_t size);
void lt_btf_close(struct lt_btf *btf);
struct lt_member lt_btf_member(const struct lt_btf *btf, const char *type, const char *path);

#endif /* _LATENCY_TRACKER_WRAPPER_BTF_H */
