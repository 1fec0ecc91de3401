/* SPDX-License-Identifier: GPL-2.0 */
/* Where results go, and the signals that end a command. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "util.h"

/* What has yet to be written. */
extern struct buf out;

void output_open(const char *path, mode_t mode);
const char *output_path(void);
bool output_is_terminal(void);
const char *output_colour(const char *code);
void output_flush(void);
void output_commit(void);
__printf(1, 2) void progress(const char *fmt, ...);
void progress_end(void);

/* Write once there is enough to be worth it. */
static inline void output_pace(void)
{
	if (out.len >= 65536)
		output_flush();
}

void signals_catch(void);
void signals_hold(bool hold);
void stop(void);
bool stopping(void);

#endif
