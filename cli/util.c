// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdarg.h>

#include "util.h"

static void (*undo_stack[8])(void);
static unsigned int nr_undo;

static void vnotice(const char *fmt, va_list args)
{
	fputs("latency-tracker: ", stderr);
	vfprintf(stderr, fmt, args);
	fputc('\n', stderr);
}

void notice(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vnotice(fmt, args);
	va_end(args);
}

/* Have @undo called however the command ends, before those that were given earlier. */
void at_end(void (*undo)(void))
{
	for (unsigned int i = 0; i < nr_undo; i++) {
		if (undo_stack[i] == undo)
			return;
	}
	undo_stack[nr_undo++] = undo;
}

void run_at_end(void)
{
	while (nr_undo)
		undo_stack[--nr_undo]();
}

/* The message comes last, when the terminal is itself again. */
void fail(int status, const char *fmt, ...)
{
	char message[4096];
	va_list args;

	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	run_at_end();
	notice("%s", message);
	_exit(status);
}

void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

static char *vformat(const char *fmt, va_list args)
{
	char *s;

	return must(vasprintf(&s, fmt, args) < 0 ? NULL : s);
}

char *format(const char *fmt, ...)
{
	va_list args;
	char *s;

	va_start(args, fmt);
	s = vformat(fmt, args);
	va_end(args);
	return s;
}

u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

bool starts_with(const char *s, const char *start)
{
	return !strncmp(s, start, strlen(start));
}

bool ends_with(const char *s, const char *end)
{
	return strlen(s) >= strlen(end) && !strcmp(s + strlen(s) - strlen(end), end);
}

bool is_one_of(struct str text, const char *const *words)
{
	for (; *words; words++) {
		if (str_is(text, *words))
			return true;
	}
	return false;
}

/* Cut the next item from @rest. Returns false when there is none. */
bool str_next(struct str *rest, const char *separator, struct str *item)
{
	const char *end = rest->s + rest->len, *at = rest->s;
	size_t len = strlen(separator);

	if (!rest->len)
		return false;
	while ((at = memchr(at, *separator, end - at)) &&
	       (at + len > end || memcmp(at, separator, len)))
		at++;
	*item = (struct str){ rest->s, (at ?: end) - rest->s };
	rest->s = at ? at + len : end;
	rest->len = end - rest->s;
	return true;
}

void buf_grow(struct buf *buf, size_t more)
{
	buf->size = 2 * (buf->len + more) + 64;
	buf->s = must(realloc(buf->s, buf->size));
}

void buf_printf(struct buf *buf, const char *fmt, ...)
{
	char small[256], *s = small;
	va_list args;
	size_t len;

	va_start(args, fmt);
	len = vsnprintf(small, sizeof(small), fmt, args);
	va_end(args);
	if (len >= sizeof(small)) {
		va_start(args, fmt);
		s = vformat(fmt, args);
		va_end(args);
	}
	buf_puts(buf, s);
	if (s != small)
		free(s);
}

/* printf() would take most of the time that a report needs. */
void buf_unsigned(struct buf *buf, u64 n)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;

	do {
		*--at = '0' + n % 10;
		n /= 10;
	} while (n);
	buf_add(buf, (struct str){ at, end - at });
}

void buf_signed(struct buf *buf, s64 n)
{
	if (n < 0)
		buf_putc(buf, '-');
	buf_unsigned(buf, n < 0 ? -(u64)n : (u64)n);
}

void list_add(struct list *list, struct str text)
{
	list->item = must(reallocarray(list->item, list->count + 2, sizeof(*list->item)));
	list->item[list->count++] = str_dup(text);
	list->item[list->count] = NULL;
}

void list_add_once(struct list *list, const char *s)
{
	if (!list_has(list, s))
		list_add(list, str(s));
}

/* Add the items of a comma-separated list, without the space around them. */
void list_split(struct list *list, const char *text)
{
	struct str rest = str(text), item;

	while (str_next(&rest, ",", &item)) {
		while (item.len && isspace((u8)item.s[item.len - 1]))
			item.len--;
		for (; item.len && isspace((u8)*item.s); item.len--)
			item.s++;
		if (item.len)
			list_add(list, item);
	}
}

/* Add the paths that match a pattern. */
void list_glob(struct list *list, const char *fmt, ...)
{
	char *pattern;
	va_list args;
	glob_t found;

	va_start(args, fmt);
	pattern = vformat(fmt, args);
	va_end(args);
	if (!glob(pattern, 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			list_add(list, str(found.gl_pathv[i]));
		globfree(&found);
	}
	free(pattern);
}

bool list_has(const struct list *list, const char *s)
{
	return list->count && is_one_of(str(s), (const char *const *)list->item);
}

char *list_join(const struct list *list, const char *separator)
{
	struct buf text = {};

	buf_clear(&text);
	for (size_t i = 0; i < list->count; i++)
		buf_printf(&text, "%s%s", i ? separator : "", list->item[i]);
	return text.s;
}

void list_free(struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->item[i]);
	free(list->item);
	*list = (struct list){};
}

static int vopen(int flags, const char *fmt, va_list args)
{
	char *path = vformat(fmt, args);
	int fd = open(path, flags | O_CLOEXEC, 0600);

	free(path);
	return fd;
}

/* A file's text without its last newline, or NULL with errno set. */
char *file_read(const char *fmt, ...)
{
	struct buf text = {};
	char block[16384];
	va_list args;
	ssize_t len;
	int fd;

	va_start(args, fmt);
	fd = vopen(O_RDONLY, fmt, args);
	va_end(args);
	if (fd < 0)
		return NULL;
	buf_clear(&text);
	while ((len = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0)
		buf_add(&text, (struct str){ block, len });
	close(fd);
	if (len < 0) {
		free(text.s);
		return NULL;
	}
	if (text.len && text.s[text.len - 1] == '\n')
		text.s[text.len - 1] = '\0';
	return text.s;
}

/* Write a line in one piece. Returns 0 or a negative errno. */
int file_write(const char *text, const char *fmt, ...)
{
	int fd, err = 0;
	va_list args;
	ssize_t len;
	char *line;

	va_start(args, fmt);
	fd = vopen(O_WRONLY | O_CREAT | O_TRUNC, fmt, args);
	va_end(args);
	if (fd < 0)
		return -errno;
	line = format("%s\n", text);
	len = write(fd, line, strlen(line));
	if (len != (ssize_t)strlen(line))
		err = len < 0 ? -errno : -ENOSPC;
	free(line);
	close(fd);
	return err;
}

bool file_exists(const char *fmt, ...)
{
	va_list args;
	int fd;

	va_start(args, fmt);
	fd = vopen(O_PATH, fmt, args);
	va_end(args);
	return fd >= 0 && !close(fd);
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool have_program(const char *name)
{
	struct str rest = str(getenv("PATH") ?: "/bin:/usr/bin"), folder;

	while (str_next(&rest, ":", &folder)) {
		if (file_exists("%.*s/%s", (int)folder.len, folder.s, name))
			return true;
	}
	return false;
}
