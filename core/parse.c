// SPDX-License-Identifier: GPL-2.0
/* Reading what people type: durations, ranges, lists and sets of names. */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/overflow.h>
#include <linux/string.h>

#include "core/parse.h"

/* Read decimal digits, even after a leading 0. Returns what follows, or NULL on overflow. */
static const char *read_digits(const char *text, u64 *n)
{
	for (*n = 0; isdigit(*text); text++) {
		if (check_mul_overflow(*n, 10ULL, n) || check_add_overflow(*n, (u64)*text - '0', n))
			return NULL;
	}
	return text;
}

static u64 unit_ns(const char *unit)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "", 1 }, { "ns", 1 }, { "nsec", 1 },
		{ "us", 1000 }, { "usec", 1000 }, { "\xc2\xb5s", 1000 }, { "\xce\xbcs", 1000 },
		{ "ms", 1000000 }, { "msec", 1000000 },
		{ "s", 1000000000 }, { "sec", 1000000000 },
		{}
	};

	for (unsigned int i = 0; units[i].name; i++) {
		if (!strcasecmp(unit, units[i].name))
			return units[i].ns;
	}
	return 0;
}

/**
 * latency_tracker_parse_duration() - read a duration such as "1.5ms"
 * @text: a number and perhaps a unit, with no space around them
 * @ns: receives the duration; unchanged after an error
 * Return: 0, or -EINVAL unless it is a whole number of nanoseconds below 2^63.
 */
int latency_tracker_parse_duration(const char *text, u64 *ns)
{
	const char *fraction, *end;
	u64 value, scale;

	end = read_digits(text, &value);
	if (!end)
		return -EINVAL;
	fraction = *end == '.' ? end + 1 : end;
	if (end == text && !isdigit(*fraction))
		return -EINVAL;
	for (end = fraction; isdigit(*end); end++)
		;
	scale = unit_ns(skip_spaces(end));
	if (!scale || check_mul_overflow(value, scale, &value))
		return -EINVAL;

	for (; fraction < end; fraction++) {
		u64 digit = *fraction - '0';

		scale /= 10;
		if ((digit && !scale) || check_add_overflow(value, digit * scale, &value))
			return -EINVAL;
	}
	if (value >> 63)
		return -EINVAL;
	*ns = value;
	return 0;
}
EXPORT_SYMBOL_GPL(latency_tracker_parse_duration);

/* Read "3" or "3-5", with no space around it. */
int lt_parse_range(const char *text, u64 *first, u64 *last)
{
	text = isdigit(*text) ? read_digits(text, first) : NULL;
	if (!text)
		return -EINVAL;
	*last = *first;
	text = skip_spaces(text);
	if (*text == '-') {
		text = skip_spaces(text + 1);
		text = isdigit(*text) ? read_digits(text, last) : NULL;
	}
	return text && !*text && *first <= *last ? 0 : -EINVAL;
}

/* Cut the next item that is not blank from a list, at a comma or a line's end. */
char *lt_next_item(char **list)
{
	char *item;

	while ((item = strsep(list, ",\n"))) {
		item = strim(item);
		if (*item)
			break;
	}
	return item;
}

/*
 * Read a list of names into a mask. "rwsem" stands for every "rwsem:...", and
 * "all" or an empty list for all. Returns NULL, or the first unknown item.
 */
const char *lt_parse_set(char *text, const char *const *names, u64 *mask)
{
	u64 chosen = 0, all = 0;
	const char *item;

	for (unsigned int i = 0; names[i]; i++)
		all |= 1ULL << i;
	while ((item = lt_next_item(&text))) {
		u64 found = strcasecmp(item, "all") ? 0 : all;
		size_t len = strlen(item);

		for (unsigned int i = 0; names[i]; i++) {
			if (!strncasecmp(item, names[i], len) &&
			    (!names[i][len] || names[i][len] == ':'))
				found |= 1ULL << i;
		}
		if (!found)
			return item;
		chosen |= found;
	}
	*mask = chosen ?: all;
	return NULL;
}
