// SPDX-License-Identifier: GPL-2.0
/*
 * Pass a byte round a ring of processes: ring TASKS PASSES fifo|fair
 * Prints the nanoseconds for one pass, which is one wakeup and one switch.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

static void circle(int to, int from, long rounds)
{
	char byte = 0;

	while (rounds--) {
		if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
			err(1, "the ring broke");
	}
}

/* Start a process that copies from @from until it is closed. Returns where it copies to. */
static int add_link(int from, int head)
{
	int next[2];
	pid_t child;
	char byte;

	if (pipe(next))
		err(1, "pipe");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		close(head);
		while (read(from, &byte, 1) == 1 && write(next[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	close(from);
	close(next[1]);
	return next[0];
}

int main(int argc, char **argv)
{
	struct sched_param param = { .sched_priority = 10 };
	long tasks, rounds;
	int head[2], tail;
	double start;

	if (argc != 4)
		errx(2, "usage: ring TASKS PASSES fifo|fair");
	tasks = atol(argv[1]);
	rounds = atol(argv[2]) / tasks + 1;
	if (!strcmp(argv[3], "fifo") && sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "SCHED_FIFO");
	if (pipe(head))
		err(1, "pipe");
	tail = head[0];
	for (long i = 1; i < tasks; i++)
		tail = add_link(tail, head[1]);

	circle(head[1], tail, rounds / 8 + 2);
	start = now();
	circle(head[1], tail, rounds);
	printf("%.1f\n", (now() - start) / (rounds * tasks));

	close(head[1]);
	while (wait(NULL) > 0)
		;
	return 0;
}
