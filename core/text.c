// SPDX-License-Identifier: GPL-2.0
/* Texts for a report's fields. They are laid one after another in the CPU's scratch. */
#include <linux/kernel.h>

#include "core/core.h"

/**
 * latency_tracker_printf() - format a text
 * @r: the report that it is for
 * @fmt: as for printk(); the result must have no spaces unless it is a label
 * @...: the arguments
 * Return: the text, cut short if the report has no more room.
 */
struct latency_tracker_text latency_tracker_printf(struct latency_tracker_report *r,
						   const char *fmt, ...)
{
	va_list args;
	int len;

	va_start(args, fmt);
	len = vscnprintf(lt_text_end(r), lt_text_room(r) + 1, fmt, args);
	va_end(args);
	return lt_text_take(r, len);
}
EXPORT_SYMBOL_GPL(latency_tracker_printf);

/**
 * latency_tracker_number() - a number in decimal, at a tenth of the cost of printf
 * @r: the report that it is for
 * @n: the number
 * Return: the text.
 */
struct latency_tracker_text latency_tracker_number(struct latency_tracker_report *r, u64 n)
{
	char *out = lt_text_end(r);
	size_t len = 1;

	for (u64 rest = n; rest >= 10; rest /= 10)
		len++;
	for (size_t i = len; i--; n /= 10)
		out[i] = '0' + n % 10;
	return lt_text_take(r, len);
}
EXPORT_SYMBOL_GPL(latency_tracker_number);

/**
 * latency_tracker_escape() - make a text of a string that a user may have chosen
 * @r: the report that it is for
 * @s: the string
 * @max: the most bytes to read from it
 * Return: the text, with spaces, '\', '=', '<' and all but printable ASCII as \xNN.
 */
struct latency_tracker_text latency_tracker_escape(struct latency_tracker_report *r,
						   const char *s, size_t max)
{
	const char *end = s + min(max, lt_text_room(r) / 4);
	char *out = lt_text_end(r);

	for (; s < end; s++) {
		u8 c = READ_ONCE(*s);

		if (c > ' ' && c < 0x7f && c != '\\' && c != '=' && c != '<') {
			*out++ = c;
			continue;
		}
		if (!c)
			break;
		*out++ = '\\';
		*out++ = 'x';
		out = hex_byte_pack(out, c);
	}
	return lt_text_take(r, out - lt_text_end(r));
}
EXPORT_SYMBOL_GPL(latency_tracker_escape);

/**
 * latency_tracker_append() - copy a text, to make it part of a longer one
 * @r: the report that it is for
 * @text: the text
 * Return: the copy.
 */
struct latency_tracker_text latency_tracker_append(struct latency_tracker_report *r,
						   struct latency_tracker_text text)
{
	if (text.len)
		memcpy(lt_text_end(r), text.s, min(text.len, lt_text_room(r)));
	return lt_text_take(r, text.len);
}
EXPORT_SYMBOL_GPL(latency_tracker_append);

/**
 * latency_tracker_extend() - join texts into one
 * @r: the report that they are for
 * @first: a text that was made for @r
 * Return: @first with every text that has been made since.
 */
struct latency_tracker_text latency_tracker_extend(struct latency_tracker_report *r,
						   struct latency_tracker_text first)
{
	first.len = lt_text_end(r) - first.s;
	return first;
}
EXPORT_SYMBOL_GPL(latency_tracker_extend);
