// SPDX-License-Identifier: GPL-2.0
/* The BTF reader, on sound, cut and malformed input. KASAN watches each buffer's end. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "wrapper/btf.c"
#include "btf_sample.h"

#define NOT_BTF U64_MAX

/* A member's offset in the upper half and its size in the lower; 0 if there is none. */
static u64 place(const void *data, size_t size, const char *type, const char *path)
{
	void *copy = kmemdup(data, size, GFP_KERNEL | __GFP_NOFAIL);
	struct lt_member member;
	u64 result = NOT_BTF;
	struct lt_btf btf;

	if (!lt_btf_open(&btf, copy, size)) {
		member = lt_btf_member(&btf, type, path);
		result = (u64)member.offset << 32 | member.size;
		lt_btf_close(&btf);
	}
	kfree(copy);
	return result;
}

static void members_are_found(struct kunit *test)
{
	static const struct {
		const char *type, *path;
		u64 offset, size;
	} wanted[] = {
		{ "inner", "a", 0, 4 }, { "inner", "b", 4, 12 }, { "outer", "self", 8, 8 },
		{ "outer", "in", 8, 16 }, { "outer", "in.b", 12, 12 },
		{ "outer", "bits" }, { "outer", "i" }, { "outer", "in.c" }, { "outer", "self.in" },
		{ "out", "in" }, { "num", "a" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(wanted); i++)
		KUNIT_EXPECT_EQ_MSG(test,
				    place(&sample, SAMPLE_SIZE, wanted[i].type, wanted[i].path),
				    wanted[i].offset << 32 | wanted[i].size, "for %s.%s",
				    wanted[i].type, wanted[i].path);
}

static void every_cut_is_refused(struct kunit *test)
{
	struct sample cut = sample;

	for (size_t size = 0; size < SAMPLE_SIZE; size++)
		KUNIT_EXPECT_EQ(test, place(&sample, size, "inner", "a"), NOT_BTF);
	/* In the middle of the last type. */
	for (int less = 1; less < 36; less++) {
		cut.header.type_len = sizeof(cut.types) - less;
		KUNIT_EXPECT_EQ(test, place(&cut, SAMPLE_SIZE, "inner", "a"), NOT_BTF);
	}
}

/* Whatever length of header this kernel declares, its BTF may have another. */
static void the_header_says_how_long_it_is(struct kunit *test)
{
	size_t body = SAMPLE_SIZE - sizeof(sample.header);

	for (u32 len = 24; len <= 40; len += 8) {
		struct btf_header *header = kunit_kzalloc(test, len + body, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, header);
		memcpy(header, &sample.header, 24);
		header->hdr_len = len;
		memcpy((void *)header + len, (void *)&sample + sizeof(sample.header), body);
		KUNIT_EXPECT_EQ(test, place(header, len + body, "inner", "a"), 4);
	}
}

static u64 with_word(unsigned int n, u32 word, const char *type, const char *path)
{
	struct sample bent = sample;

	bent.types[n] = word;
	return place(&bent, SAMPLE_SIZE, type, path);
}

static void malformed_types(struct kunit *test)
{
	/* An unknown kind; too many members; then a typedef, an array and a union of themselves. */
	KUNIT_EXPECT_EQ(test, with_word(1, 31 << 24, "inner", "a"), NOT_BTF);
	KUNIT_EXPECT_EQ(test, with_word(14, INFO(STRUCT, 9999), "inner", "a"), NOT_BTF);
	KUNIT_EXPECT_EQ(test, with_word(6, 2, "inner", "a"), 0);
	KUNIT_EXPECT_EQ(test, with_word(10, 3, "inner", "b"), 0);
	KUNIT_EXPECT_EQ(test, with_word(41, 7, "outer", "in"), 0);
	/* A name, a type and an offset that lie outside. */
	KUNIT_EXPECT_EQ(test, with_word(16, 1000, "inner", "a"), 0);
	KUNIT_EXPECT_EQ(test, with_word(17, 1000, "inner", "a"), 0);
	KUNIT_EXPECT_EQ(test, with_word(18, 8000, "inner", "a"), 0);
}

static void random_damage_never_places_a_member_outside(struct kunit *test)
{
	struct rnd_state random;

	prandom_seed_state(&random, 4);
	for (int i = 0; i < 1500; i++) {
		u32 n = prandom_u32_state(&random) % SAMPLE_SIZE;
		struct sample bent = sample;
		u64 found;

		((u8 *)&bent)[n] = prandom_u32_state(&random) >> i % 32;
		found = place(&bent, SAMPLE_SIZE, "outer", "in.b");
		if (found != NOT_BTF)
			KUNIT_ASSERT_LE(test, (found >> 32) + (u32)found, bent.types[36]);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(members_are_found),
	KUNIT_CASE(every_cut_is_refused),
	KUNIT_CASE(the_header_says_how_long_it_is),
	KUNIT_CASE(malformed_types),
	KUNIT_CASE(random_damage_never_places_a_member_outside),
	{}
};

static struct kunit_suite suite = {
	.name = "latency_tracker_btf",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of latency-tracker's BTF reader");
MODULE_LICENSE("GPL");
