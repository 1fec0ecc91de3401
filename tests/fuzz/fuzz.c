// SPDX-License-Identifier: GPL-2.0
/* libFuzzer targets for the parsers; TARGET names one. Each checks more than that it survives. */
#include "kernel.h"

#include "core/parse.c"
#include "trackers/oncpu/names.c"
#include "wrapper/btf.c"
#include "tests/kunit/btf_sample.h"

int fuzz_durations(char *text, size_t size)
{
	char digits[32];
	u64 ns, again;

	if (latency_tracker_parse_duration(text, &ns))
		return 0;
	/* What a knob shows it takes back, and the C library reads much the same number. */
	snprintf(digits, sizeof(digits), "%llu", ns);
	assert(!latency_tracker_parse_duration(digits, &again) && again == ns);
	size = strspn(text, "0123456789.");
	again = unit_ns(skip_spaces(text + size));
	text[size] = '\0';
	assert(__builtin_fabsl(strtold(text, NULL) * again - ns) <= 1);
	return 0;
}

int fuzz_lists(char *text, size_t size)
{
	static const char *const names[] = { "io", "rwsem:read", "rwsem:write", NULL };
	char *copy = strdup(text), *item;
	u64 first, last, mask;

	assert(lt_parse_set(copy, names, &mask) || (mask && mask < 8));
	free(copy);
	while ((item = lt_next_item(&text))) {
		assert(*item && !isspace((u8)*item) && !strpbrk(item, ",\n"));
		if (!lt_parse_range(item, &first, &last))
			assert(first <= last && first == strtoull(item, NULL, 10));
	}
	return 0;
}

int fuzz_counters(char *text, size_t size)
{
	u64 type, config;

	if (!lt_counter_parse(text, &type, &config))
		assert(type <= PERF_TYPE_RAW && strlen(text) < LT_COUNTER_NAME_SIZE);
	return 0;
}

/* The input is laid over sound BTF, so that it gets past the header. */
int fuzz_btf(char *damage, size_t size)
{
	size_t len = size > SAMPLE_SIZE ? size : SAMPLE_SIZE - (size ? damage[0] & 7 : 0);
	char *data = calloc(len, 1);
	struct lt_member member;
	struct lt_btf btf;

	memcpy(data, &sample, len < SAMPLE_SIZE ? len : SAMPLE_SIZE);
	for (size_t i = 1; i < size && i <= len; i++)
		data[i - 1] ^= damage[i];
	if (!lt_btf_open(&btf, data, len)) {
		member = lt_btf_member(&btf, "outer", "in.b");
		assert(member.offset + member.size >= member.offset);
		lt_btf_member(&btf, "inner", "a");
		lt_btf_close(&btf);
	}
	free(data);
	return 0;
}

int fuzz(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");

int fuzz(const u8 *data, size_t size)
{
	char *text = calloc(size + 1, 1);

	TARGET(memcpy(text, data, size), size);
	free(text);
	return 0;
}
