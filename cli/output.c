// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "output.h"

/* How long a reader that takes nothing can keep a command from ending. */
#define PATIENCE_SECONDS 2

struct buf out;

static int fd = STDOUT_FILENO;
static char *target, *temporary;
static bool reader_gone, progress_shown;
static atomic_bool stopped;

static void discard(void)
{
	if (temporary)
		unlink(temporary);
}

static void discard_and_die(int number)
{
	discard();
	signal(number, SIG_DFL);
	raise(number);
}

static void on_ending_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler }, old;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGQUIT, &action, NULL);
	/* Respect nohup. */
	if (!sigaction(SIGHUP, NULL, &old) && old.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

/* Write to @path, not to standard output. A file changes only at output_commit(). */
void output_open(const char *path, mode_t mode)
{
	mode_t mask = umask(0);
	struct stat st;
	bool exists;

	umask(mask);
	if (!path || !strcmp(path, "-"))
		return;
	exists = !stat(path, &st);
	target = realpath(path, NULL) ?: must(strdup(path));
	if (exists && !S_ISREG(st.st_mode)) {
		fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		if (!stopping())
			on_ending_signals(discard_and_die);
		at_end(discard);
		temporary = format("%s.XXXXXX", target);
		fd = mkostemp(temporary, O_CLOEXEC);
		if (fd >= 0)
			fchmod(fd, exists ? st.st_mode & 0777 : mode & ~mask);
	}
	if (fd < 0)
		die("cannot write %s: %m", path);
}

/* For another program to write to. */
const char *output_path(void)
{
	return temporary ?: target;
}

bool output_is_terminal(void)
{
	return isatty(fd);
}

/* An escape sequence, or nothing if colour is out of place. */
const char *output_colour(const char *code)
{
	static int coloured = -1;

	if (coloured < 0)
		coloured = isatty(fd) && !*(getenv("NO_COLOR") ?: "") &&
			   strcmp(getenv("TERM") ?: "", "dumb");
	return coloured ? code : "";
}

void output_flush(void)
{
	unsigned int interruptions = 0;

	if (out.len && progress_shown && output_is_terminal())
		progress_end();
	for (size_t done = 0; done < out.len && !reader_gone;) {
		ssize_t len = write(fd, out.s + done, out.len - done);

		if (len >= 0) {
			done += len;
			interruptions = 0;
		} else if (errno == EPIPE || (errno == EINTR && stopped && interruptions++)) {
			reader_gone = true;
			stop();
		} else if (errno == EAGAIN) {
			usleep(1000);
		} else if (errno != EINTR) {
			die("cannot write %s: %m", target ?: "the output");
		}
	}
	out.len = 0;
}

void output_commit(void)
{
	output_flush();
	if (temporary && (fsync(fd) || rename(temporary, target)))
		die("cannot write %s: %m", target);
	free(temporary);
	temporary = NULL;
}

/* Keep a line on the terminal up to date, once the work has taken a second. */
void progress(const char *fmt, ...)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);
	static u64 next;
	va_list args;

	next = next ?: now + SEC;
	if (now < next || !isatty(STDERR_FILENO))
		return;
	next = now + SEC / 4;
	at_end(progress_end);
	progress_shown = true;
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputs("\033[K\r", stderr);
}

void progress_end(void)
{
	if (progress_shown)
		fputs("\033[K", stderr);
	progress_shown = false;
}

/* The alarm comes back here, and so keeps interrupting a write that is stuck. */
static void on_signal(int number)
{
	stopped = true;
	alarm(PATIENCE_SECONDS);
}

/* From now on a signal asks the command to finish. */
void signals_catch(void)
{
	on_ending_signals(on_signal);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	signal(SIGPIPE, SIG_IGN);
}

void signals_hold(bool hold)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &all, NULL);
}

void stop(void)
{
	stopped = true;
}

bool stopping(void)
{
	return stopped;
}
