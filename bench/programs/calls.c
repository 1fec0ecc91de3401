// SPDX-License-Identifier: GPL-2.0
/*
 * Repeat a system call: calls getppid|DISK TIMES
 * Prints the nanoseconds for one. A disk is read a block at a time.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int disk;
static void *block;

static void call_getppid(void)
{
	syscall(SYS_getppid);
}

static void call_read(void)
{
	if (pread(disk, block, 4096, 0) != 4096)
		err(1, "pread");
}

static double repeat(void (*call)(void), long times)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < times; i++)
		call();
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / times;
}

int main(int argc, char **argv)
{
	void (*call)(void) = call_getppid;

	if (argc != 3)
		errx(2, "usage: calls getppid|DISK TIMES");
	if (strcmp(argv[1], "getppid")) {
		call = call_read;
		block = aligned_alloc(4096, 4096);
		disk = open(argv[1], O_RDONLY | O_DIRECT);
		if (disk < 0)
			err(1, "%s", argv[1]);
	}
	repeat(call, 1000);
	printf("%.3f\n", repeat(call, atol(argv[2])));
	return 0;
}
