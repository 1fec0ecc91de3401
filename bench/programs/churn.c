// SPDX-License-Identifier: GPL-2.0
/*
 * Print the nanoseconds for one operation: churn fork|idle ROUNDS
 *
 * fork: a process is made, exits and is waited for. It shares our memory, because the cost of
 *       copying that varies by more than a tracker adds.
 * idle: a sleep of 100 us, less that time: the CPU goes idle and a timer wakes the task.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

#define NAP_NS 100000

static void fork_and_wait(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(1, "fork");
}

static void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
}

int main(int argc, char **argv)
{
	void (*operation)(void) = argc == 3 && !strcmp(argv[1], "idle") ? nap : fork_and_wait;
	long rounds = argc == 3 ? atol(argv[2]) : 0;
	double start = 0;

	if (rounds < 1)
		errx(2, "usage: churn fork|idle ROUNDS");
	prctl(PR_SET_TIMERSLACK, 1);
	for (long i = -rounds / 8; i < rounds; i++) {
		if (!i)
			start = now();
		operation();
	}
	printf("%.1f\n", (now() - start) / rounds - (operation == nap ? NAP_NS : 0));
	return 0;
}
