// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "text.h"

static void put_escape(struct buf *to, u8 byte)
{
	static const char hex[] = "0123456789abcdef";

	buf_add(to, (struct str){ (char[]){ '\\', 'x', hex[byte >> 4], hex[byte & 15] }, 4 });
}

static void escape(struct buf *to, struct str text, bool backslash)
{
	const char *plain = text.s, *end = text.s + text.len;

	for (const char *at = plain; at < end; at++) {
		u8 c = *at;

		if (c > ' ' && c < 0x7f && c != '=' && c != '<' && (c != '\\' || !backslash))
			continue;
		buf_add(to, (struct str){ plain, at - plain });
		put_escape(to, c);
		plain = at + 1;
	}
	buf_add(to, (struct str){ plain, end - plain });
}

/* Escape bytes as the kernel does. */
void text_escape(struct buf *to, struct str raw)
{
	escape(to, raw, true);
}

/* Escape what is left to, so that a text can be a frame or the value in a field=value. */
void text_escape_word(struct buf *to, struct str escaped)
{
	escape(to, escaped, false);
}

static int hex_digit(u8 c)
{
	return isdigit(c) ? c - '0' : tolower(c) - 'a' + 10;
}

void text_unescape(struct buf *to, struct str escaped)
{
	const u8 *at = (const u8 *)escaped.s, *end = at + escaped.len;

	buf_puts(to, "");
	for (; at < end; at++) {
		if (*at == '\\' && end - at >= 4 && at[1] == 'x' && isxdigit(at[2]) &&
		    isxdigit(at[3])) {
			buf_putc(to, hex_digit(at[2]) << 4 | hex_digit(at[3]));
			at += 3;
		} else {
			buf_putc(to, *at);
		}
	}
}

/* The length of the UTF-8 character at @at, or 0 if there is none. */
static size_t decode(const u8 *at, size_t room, u32 *code)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;

	if (!len || len > room || *at > 0xf4)
		return 0;
	*code = len == 1 ? *at : *at & (0x7f >> len);
	for (size_t i = 1; i < len; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (at[i] & 0x3f);
	}
	return *code < least[len] || *code > 0x10ffff || *code >> 11 == 0x1b ? 0 : len;
}

/* Controls, and the characters that end a line, turn its direction or cannot be seen. */
static bool is_control(u32 code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c ||
	       (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

static bool is_plain(struct str text)
{
	bool odd = false;

	for (size_t i = 0; i < text.len; i++) {
		u8 c = text.s[i];

		odd |= (c < ' ') | (c > '~') | (c == '\\') | (c == '"');
	}
	return !odd;
}

/* What cannot be shown stays \xNN, and so does a backslash that would look like that. */
static void reveal(struct buf *to, struct str escaped, const char *also_hide, bool json)
{
	static struct buf raw;
	size_t len;
	u32 code;

	text_unescape(buf_clear(&raw), escaped);
	for (const char *at = raw.s, *end = at + raw.len; at < end; at += len ?: 1) {
		len = decode((const u8 *)at, end - at, &code);
		if (len && json && is_control(code)) {
			buf_printf(to, "\\u%04x", code);
		} else if (!len || is_control(code) || strchr(also_hide, *at) ||
			   (*at == '\\' && at[1] == 'x')) {
			buf_puts(to, json ? "\\" : "");
			put_escape(to, *at);
			len = 0;
		} else {
			buf_puts(to, json && (*at == '"' || *at == '\\') ? "\\" : "");
			buf_add(to, (struct str){ at, len });
		}
	}
}

/* Add a text for a terminal or a file of lines. */
void text_show(struct buf *to, struct str escaped, const char *also_hide)
{
	if (!*also_hide && is_plain(escaped))
		buf_add(to, escaped);
	else
		reveal(to, escaped, also_hide, false);
}

/* Add a JSON string. */
void text_json(struct buf *to, struct str escaped)
{
	buf_putc(to, '"');
	if (is_plain(escaped))
		buf_add(to, escaped);
	else
		reveal(to, escaped, "", true);
	buf_putc(to, '"');
}

/* Show a text, and pad it to @width characters. */
void text_column(struct buf *to, struct str escaped, size_t width)
{
	size_t at = to->len, used = 0;

	text_show(to, escaped, "");
	for (; at < to->len; at++)
		used += (to->s[at] & 0xc0) != 0x80;
	for (; used < width; used++)
		buf_putc(to, ' ');
}

/* Three digits and a unit. */
struct label duration_label(u64 ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	static const unsigned int scales[] = { 1, 10, 100 };
	unsigned int unit = 0, decimals, scale;
	struct label label;
	double value = ns;
	u64 digits;

	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	scale = scales[decimals];
	/* printf() is several times slower with fractions. */
	digits = value * scale + 0.5;
	snprintf(label.s, sizeof(label.s), "%llu%s%.*llu %s", digits / scale, decimals ? "." : "",
		 decimals, digits % scale, units[unit]);
	return label;
}

/* A recording that trace-cmd made by itself counts from boot, and no uptime is 31 years. */
bool is_wall_time(u64 ns)
{
	return ns >= SEC * SEC;
}

struct label time_label(u64 ns, bool with_date)
{
	time_t seconds = ns / SEC;
	struct label label;
	struct tm tm;
	size_t len;

	if (is_wall_time(ns))
		len = strftime(label.s, sizeof(label.s), with_date ? "%F %T" : "%T",
			       localtime_r(&seconds, &tm));
	else
		len = snprintf(label.s, sizeof(label.s), "%llu", ns / SEC);
	snprintf(label.s + len, sizeof(label.s) - len, ".%06llu", ns % SEC / USEC);
	return label;
}

static const struct unit {
	const char *name;
	u64 ns;
} time_units[] = {
	{ "ns", 1 }, { "nsec", 1 },
	{ "us", USEC }, { "usec", USEC }, { "\xc2\xb5s", USEC }, { "\xce\xbcs", USEC },
	{ "ms", MSEC }, { "msec", MSEC }, { "s", SEC }, { "sec", SEC },
	{ "m", 60 * SEC }, { "min", 60 * SEC }, { "h", 3600 * SEC }, { "d", 86400 * SEC },
	{}
};

/* A number and its unit, which only 0 can do without. */
bool parse_duration(const char *text, u64 *ns)
{
	char number[32], unit[8] = "", more, *end;
	double value;
	int words;

	words = sscanf(text, " %31[0-9.] %7s %c", number, unit, &more);
	if (words != 1 && words != 2)
		return false;
	value = strtod(number, &end);
	*ns = 0;
	if (*end || !*unit)
		return !*end && !value;
	for (const struct unit *known = time_units; known->name; known++) {
		if (!strcasecmp(unit, known->name) && value * known->ns < 1ULL << 62) {
			*ns = value * known->ns + 0.5;
			return true;
		}
	}
	return false;
}

bool parse_number(const char *text, u64 *n)
{
	char *end;

	text += strspn(text, " \t");
	errno = 0;
	*n = strtoull(text, &end, 10);
	return isdigit((u8)*text) && !errno && !end[strspn(end, " \t\r\n")];
}
