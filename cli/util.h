/* SPDX-License-Identifier: GPL-2.0 */
/* Errors, memory, strings and small files. */
#ifndef CLI_UTIL_H
#define CLI_UTIL_H

#include <errno.h>
#include <linux/const.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;

#define __printf(text, first) __attribute((format(printf, text, first)))
#define __noreturn	      __attribute((noreturn))

#define USEC 1000ULL
#define MSEC 1000000ULL
#define SEC  1000000000ULL

#define BIT(n) _BITUL(n)

#define EXIT_USAGE 2

struct str {
	const char *s;
	size_t len;
};

struct buf {
	char *s;
	size_t len, size;
};

/* Strings that it owns. A NULL follows the last. */
struct list {
	char **item;
	size_t count;
};

__printf(1, 2) void notice(const char *fmt, ...);
__printf(2, 3) __noreturn void fail(int status, const char *fmt, ...);
#define die(...)    fail(EXIT_FAILURE, __VA_ARGS__)
#define misuse(...) fail(EXIT_USAGE, __VA_ARGS__)

void at_end(void (*undo)(void));
void run_at_end(void);

void *must(void *allocated);
__printf(1, 2) char *format(const char *fmt, ...);
u64 clock_ns(clockid_t clock);

static inline struct str str(const char *s)
{
	return (struct str){ s, strlen(s) };
}

static inline bool str_is(struct str text, const char *s)
{
	return text.len == strlen(s) && !memcmp(text.s, s, text.len);
}

static inline char *str_dup(struct str text)
{
	return must(strndup(text.s, text.len));
}

bool starts_with(const char *s, const char *start);
bool ends_with(const char *s, const char *end);
bool is_one_of(struct str text, const char *const *words);
bool str_next(struct str *rest, const char *separator, struct str *item);

void buf_grow(struct buf *buf, size_t more);
__printf(2, 3) void buf_printf(struct buf *buf, const char *fmt, ...);
void buf_unsigned(struct buf *buf, u64 n);
void buf_signed(struct buf *buf, s64 n);

static inline void buf_add(struct buf *buf, struct str text)
{
	if (buf->len + text.len >= buf->size)
		buf_grow(buf, text.len);
	memcpy(buf->s + buf->len, text.s, text.len);
	buf->len += text.len;
	buf->s[buf->len] = '\0';
}

static inline void buf_puts(struct buf *buf, const char *s)
{
	buf_add(buf, str(s));
}

static inline void buf_putc(struct buf *buf, char c)
{
	buf_add(buf, (struct str){ &c, 1 });
}

static inline struct buf *buf_clear(struct buf *buf)
{
	buf->len = 0;
	buf_puts(buf, "");
	return buf;
}

static inline struct str buf_str(const struct buf *buf)
{
	return (struct str){ buf->s ?: "", buf->len };
}

void list_add(struct list *list, struct str text);
void list_add_once(struct list *list, const char *s);
void list_split(struct list *list, const char *text);
__printf(2, 3) void list_glob(struct list *list, const char *fmt, ...);
bool list_has(const struct list *list, const char *s);
char *list_join(const struct list *list, const char *separator);
void list_free(struct list *list);

__printf(1, 2) char *file_read(const char *fmt, ...);
__printf(2, 3) int file_write(const char *text, const char *fmt, ...);
__printf(1, 2) bool file_exists(const char *fmt, ...);
void remove_tree(const char *path);
bool have_program(const char *name);

#endif
