// SPDX-License-Identifier: GPL-2.0
/*
 * One task in a scene of known cause: actor NAME STEP[=NUMBER]...
 *
 * It takes the name, runs the steps before "go", writes a byte to say that it is
 * ready, and reads the time at which the scene starts. It then runs the rest, and
 * last prints "step start end" for each, in monotonic nanoseconds.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SECOND		1000000000L
#define MAX_STEPS	256
#define MAX_TIMINGS	65536

struct step {
	const char *name;
	void (*run)(long number);
	long number;
};

static struct step script[MAX_STEPS];
static struct timing {
	const char *name;
	long start, end;
} timings[MAX_TIMINGS];
static int nr_timings;
static long scene_start;
static __thread int is_main;
static __thread char poke_text[24] = "0";

static void check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
}

static long now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SECOND + ts.tv_nsec;
}

static struct timespec timespec(long ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

static void step_at(long ns)
{
	struct timespec ts = timespec(scene_start + ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ts, NULL);
}

static void step_go(long unused)
{
	check(write(STDOUT_FILENO, "\n", 1), "write");
	if (read(STDIN_FILENO, &scene_start, sizeof(scene_start)) != sizeof(scene_start))
		exit(1);
	step_at(0);
}

static void step_sleep(long ns)
{
	struct timespec ts = timespec(ns);

	nanosleep(&ts, NULL);
}

static void step_futex(long ns)
{
	struct timespec ts = timespec(ns);
	int word = 0;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &ts);
}

static void step_poll(long ns)
{
	struct timespec ts = timespec(ns);

	ppoll(NULL, 0, &ts, NULL);
}

/* The parent waits uninterruptibly, though it can be killed. */
static void step_vfork(long ns)
{
	pid_t child = vfork();

	if (!child) {
		step_sleep(ns);
		_exit(0);
	}
	check(child, "vfork");
}

/* The child runs nothing, so its only wait is for its first turn on a CPU. */
static void step_fork(long reap)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	check(child, "fork");
	if (reap)
		waitpid(child, NULL, 0);
}

static void step_until(long ns)
{
	while (now() < scene_start + ns)
		;
}

static void step_spin(long ns)
{
	step_until(now() + ns - scene_start);
}

static void step_read(long fd)
{
	char byte;

	check(read(fd, &byte, 1), "read");
}

static void step_write(long fd)
{
	check(write(fd, "x", 1), "write");
}

/* Read one block from a device that was opened with O_DIRECT. */
static void step_disk(long fd)
{
	void *block = aligned_alloc(4096, 4096);

	check(pread(fd, block, 4096, 0), "pread");
	free(block);
}

static void step_mmap(long size)
{
	char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(map == MAP_FAILED ? -1 : 0, "mmap");
	*map = 1;
	check(mprotect(map, size, PROT_READ), "mprotect");
	check(munmap(map, size), "munmap");
}

/* Sleep below three frames of our own, of which the innermost makes the call itself. */
static __attribute__((noipa)) long inner_frame(long ns)
{
	struct timespec ts = timespec(ns);

	return syscall(SYS_nanosleep, &ts, NULL) + 1;
}

static __attribute__((noipa)) long middle_frame(long ns)
{
	return inner_frame(ns) + 1;
}

static __attribute__((noipa)) void step_nested(long ns)
{
	check(middle_frame(ns), "nanosleep");
}

/* Sleep with the frame pointer used for something else, as code built without them does. */
static void step_frameless(long ns)
{
	struct timespec ts = timespec(ns);

#ifdef __x86_64__
	long nr = SYS_nanosleep;

	asm volatile("mov %%rbp, %%rbx; mov $1, %%ebp; syscall; mov %%rbx, %%rbp"
		     : "+a" (nr) : "D" (&ts), "S" (0L) : "rbx", "rcx", "r11", "memory");
#else
	asm volatile("mov x9, x29; mov x29, 1; mov x8, %0; mov x0, %1; mov x1, 0\n\t"
		     "svc 0; mov x29, x9"
		     : : "i" (SYS_nanosleep), "r" (&ts) : "x0", "x1", "x8", "x9", "memory");
#endif
}

/* Bits 32 and up name another task, by pid; the low bits are the mask of CPUs. */
static void step_cpus(long arg)
{
	unsigned long mask = arg & UINT32_MAX;

	check(sched_setaffinity(arg >> 32, sizeof(mask), (cpu_set_t *)&mask), "sched_setaffinity");
}

static void step_cpu(long cpu)
{
	step_cpus(1L << cpu);
}

static void step_fifo(long priority)
{
	struct sched_param param = { .sched_priority = priority };

	check(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &param), "SCHED_FIFO");
}

static void step_yield(long unused)
{
	sched_yield();
}

/* What "poke" writes; at first 0, which in a cgroup.procs moves this task. */
static void step_set(long number)
{
	snprintf(poke_text, sizeof(poke_text), "%ld", number);
}

static void step_poke(long fd)
{
	check(write(fd, poke_text, strlen(poke_text)), "write");
}

/* These two change how the steps after them are run. */
static void step_repeat(long times)
{
}

static void step_threads(long count)
{
}

static void *play(void *first);

static void play_in_threads(struct step *first, long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
	pthread_attr_setguardsize(&attr, 0);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], &attr, play, first))
			errx(1, "cannot create thread %ld", i);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* Run steps up to the script's end, or the "end" of the enclosing block. Returns that. */
static void *play(void *first)
{
	struct step *step, *end;

	for (step = first; step->run; step++) {
		long start = now();

		if (step->run == step_repeat || step->run == step_threads) {
			if (step->run == step_threads)
				play_in_threads(step + 1, step->number);
			for (long i = 0; step->run == step_repeat && i < step->number; i++)
				play(step + 1);
			end = step;
			for (int depth = 1; depth; depth -= !end->run) {
				end++;
				depth += end->run == step_repeat || end->run == step_threads;
			}
			step = end;
			continue;
		}
		step->run(step->number);
		if (is_main && nr_timings < MAX_TIMINGS)
			timings[nr_timings++] = (struct timing){ step->name, start, now() };
	}
	return step;
}

#define STEP(what) { .name = #what, .run = step_##what }

static struct step parse(char *word)
{
	static const struct step steps[] = {
		STEP(at), STEP(cpu), STEP(cpus), STEP(disk), STEP(fifo), STEP(fork), STEP(futex),
		STEP(go), STEP(mmap), STEP(nested), STEP(poke), STEP(poll), STEP(read),
		STEP(repeat), STEP(set), STEP(sleep), STEP(spin), STEP(threads), STEP(until),
		STEP(vfork), STEP(write), STEP(yield), STEP(frameless), { .name = "end" }, {}
	};
	const char *name = strsep(&word, "=");

	for (const struct step *step = steps; step->name; step++) {
		if (!strcmp(step->name, name))
			return (struct step){ step->name, step->run, word ? atol(word) : 0 };
	}
	errx(2, "no such step: %s", name);
}

int main(int argc, char **argv)
{
	if (argc < 3 || argc > MAX_STEPS)
		errx(2, "usage: actor NAME STEP[=NUMBER]...");
	for (int i = 2; i < argc; i++)
		script[i - 2] = parse(argv[i]);
	check(prctl(PR_SET_NAME, argv[1]), "prctl");
	check(prctl(PR_SET_TIMERSLACK, 1), "prctl");
	is_main = 1;
	play(script);
	for (int i = 0; i < nr_timings; i++)
		printf("%s %ld %ld\n", timings[i].name, timings[i].start, timings[i].end);
	return 0;
}
