/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The BTF of:
 *
 *	typedef int num;
 *	struct inner { num a; int b[3]; };
 *	struct outer {
 *		int bits:8;
 *		union { struct inner in; struct outer *self; };	(at byte 8)
 *	};
 */
#ifndef _LATENCY_TRACKER_BTF_SAMPLE_H
#define _LATENCY_TRACKER_BTF_SAMPLE_H

#define NAMES "\0int\0num\0inner\0a\0b\0outer\0bits\0in\0self"
#define INFO(kind, members) (BTF_KIND_##kind << 24 | (members))

enum { INT = 1, NUM = 5, INNER = 9, A = 15, B = 17, OUTER = 19, BITS = 25, IN = 30, SELF = 33 };

static const struct sample {
	struct btf_header header;
	u32 types[43];
	char names[sizeof(NAMES)];
} sample = {
	.header = {
		.magic = BTF_MAGIC,
		.version = BTF_VERSION,
		.hdr_len = sizeof(sample.header),
		.type_len = sizeof(sample.types),
		.str_off = sizeof(sample.types),
		.str_len = sizeof(NAMES),
	},
	.types = {
		/* 1 */ INT, INFO(INT, 0), 4, 32,
		/* 2 */ NUM, INFO(TYPEDEF, 0), 1,
		/* 3 */ 0, INFO(ARRAY, 0), 0, 1, 1, 3,
		/* 4 */ INNER, INFO(STRUCT, 2), 16, A, 2, 0, B, 3, 32,
		/* 5 */ 0, INFO(PTR, 0), 7,
		/* 6 */ 0, INFO(UNION, 2), 16, IN, 4, 0, SELF, 5, 0,
		/* 7 */ OUTER, 0x80000000 | INFO(STRUCT, 2), 24, BITS, 1, 8 << 24, 0, 6, 64,
	},
	.names = NAMES,
};

#define SAMPLE_SIZE (offsetof(struct sample, names) + sizeof(NAMES))

#endif /* _LATENCY_TRACKER_BTF_SAMPLE_H */
