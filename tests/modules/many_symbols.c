// SPDX-License-Identifier: GPL-2.0
/* A module with as many symbols as a file system has. A write to its parameter sleeps in it. */
#include <linux/delay.h>
#include <linux/module.h>

asm(".pushsection .rodata\n"
	".macro padding\n"
	"padding_\\@: .byte 0\n"
	".endm\n"
	".rept 20000\n"
	"padding\n"
	".endr\n"
	".popsection");

static noinline int sleep_among_symbols(const char *text, const struct kernel_param *kp)
{
	msleep(20);
	return 0;
}

static const struct kernel_param_ops sleep_ops = {
	.set = sleep_among_symbols,
};
module_param_cb(sleep, &sleep_ops, NULL, 0200);

MODULE_DESCRIPTION("Has many symbols, for the tests of latency-tracker");
MODULE_LICENSE("GPL");
