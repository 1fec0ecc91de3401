// SPDX-License-Identifier: GPL-2.0
/*
 * Real-time threads take turns on a CPU, so that each waits for all the others: queue TASKS ROUNDS
 * Prints the nanoseconds for one turn.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

static void *take_turns(void *unused)
{
	while (!sched_yield())
		;
	return NULL;
}

int main(int argc, char **argv)
{
	struct sched_param param = { .sched_priority = 10 };
	long tasks, rounds;
	pthread_t thread;
	double start = 0;

	if (argc != 3)
		errx(2, "usage: queue TASKS ROUNDS");
	tasks = atol(argv[1]);
	rounds = atol(argv[2]);
	if (sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "SCHED_FIFO");
	for (long i = 1; i < tasks; i++) {
		if (pthread_create(&thread, NULL, take_turns, NULL))
			errx(1, "cannot make thread %ld", i);
	}

	for (long i = -2; i < rounds; i++) {
		if (!i)
			start = now();
		sched_yield();
	}
	printf("%.1f\n", (now() - start) / (rounds * tasks));
	return 0;
}
