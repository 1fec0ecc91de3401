// SPDX-License-Identifier: GPL-2.0
/*
 * One unbroken run with a known number of page faults: faulter CPU PAGES NS
 * The run lasts at least NS, and only during it is the task named "faulting".
 */
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000L + ts.tv_nsec;
}

static void run(const char *name, long pages, long ns)
{
	long page = sysconf(_SC_PAGESIZE), end;
	char *map = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		err(1, "mmap");
	/* This fails only where there are no huge pages. */
	madvise(map, (pages + 1) * page, MADV_NOHUGEPAGE);
	usleep(20000);

	prctl(PR_SET_NAME, name);
	end = now() + ns;
	for (long i = 0; i < pages; i++)
		map[i * page] = 1;
	while (now() < end)
		;
	usleep(20000);
	prctl(PR_SET_NAME, "faulter");
}

int main(int argc, char **argv)
{
	struct sched_param param = { .sched_priority = 99 };
	cpu_set_t cpus = {};

	if (argc != 4)
		errx(2, "usage: faulter CPU PAGES NS");
	CPU_SET(atoi(argv[1]), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "cannot take CPU %s", argv[1]);
	/* A rehearsal takes the faults of the program's own pages. */
	run("rehearsing", 1, 0);
	run("faulting", atol(argv[2]), atol(argv[3]));
	return 0;
}
