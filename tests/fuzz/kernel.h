/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as the parsers need, so that the same files build in user space. */
#ifndef _FUZZ_KERNEL_H
#define _FUZZ_KERNEL_H

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <linux/types.h>

#define u8	__u8
#define u32	__u32
#define u64	__u64

#define check_add_overflow	__builtin_add_overflow
#define check_mul_overflow	__builtin_mul_overflow
#define kvcalloc(n, size, ...)	calloc(n, size)
#define kvfree			free

static inline char *skip_spaces(const char *text)
{
	return (char *)text + strspn(text, " \t\n\v\f\r");
}

static inline char *strim(char *text)
{
	for (size_t len = strlen(text); len && isspace((u8)text[len - 1]);)
		text[--len] = '\0';
	return skip_spaces(text);
}

#endif /* _FUZZ_KERNEL_H */
