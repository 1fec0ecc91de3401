# SPDX-License-Identifier: GPL-2.0
"""What guest tests are made of. Run as a program, in a guest, it runs the named tests."""
import errno
import os
import sys
import time
import traceback
import unittest
from collections import namedtuple

from scene import Scene
from system import (KERNEL, MS, US, KernelLog, Trace, Tracker, insmod, loaded, require_guest,
                    rmmod, run, where, write)

# Tests that ask for the same machine share one boot of it.
Machine = namedtuple('Machine', 'name cpus counted memory cmdline', defaults=('2G', ''))

# Counting instructions makes time exact, however busy the host is. Several such CPUs take
# turns, each for up to a tick; only PARALLEL has true races, and its timing is the host's.
EXACT = Machine('exact', 1, True)
SMP = Machine('smp', 4, True)
PARALLEL = Machine('parallel', 4, False)
ISOLATED = Machine('isolated', 4, True, cmdline='isolcpus=3 nohz_full=2')

# How late one of SMP's CPUs can be.
TURN = 15 * MS


def slow(test):
    """Leave a test, or a class of them, to "make test-all"."""
    test.target = 'test-all'
    test.limit = getattr(test, 'limit', 3600)
    return test


def torture(test):
    """Leave a test, or a class of them, to "make torture"."""
    test.target = 'torture'
    test.limit = getattr(test, 'limit', 7200)
    return test


def only_on(*kernels):
    """Run a test, or a class of them, on these kernels alone: the others would add nothing."""
    def mark(test):
        test.kernels = kernels
        return test
    return mark


class GuestTest(unittest.TestCase):
    """Whatever a test gets through these methods is undone after it."""

    machine = EXACT
    maxDiff = None

    def setUp(self):
        require_guest()
        if not loaded('latency-tracker'):
            insmod('latency-tracker')

    def load(self, name, **parameters):
        insmod(name, **parameters)
        self.addCleanup(lambda: loaded(name) and rmmod(name))
        return Tracker(name)

    def trace(self, *events, **options):
        trace = Trace(*events, **options)
        self.addCleanup(trace.close)
        return trace

    def scene(self):
        # Some time after a load the kernel frees the module's init code. A worker then spins
        # until every CPU has answered its IPI, which an actor may keep one from doing.
        if self.machine == SMP:
            time.sleep(0.09)
        scene = Scene()
        self.addCleanup(scene.close)
        return scene

    def record(self, *command):
        """Run a command under trace-cmd, and return its report of our events."""
        run('trace-cmd', 'record', '-o', '/run/test.dat', '-e', 'latency_tracker', *command)
        return run('trace-cmd', 'report', '/run/test.dat').stdout

    def pin(self, cpu):
        """Keep the test itself, and what it starts from now on, on one CPU."""
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cpu})

    def hide_btf(self):
        """Load the core anew, as on a kernel without BTF. Call this before load()."""
        rmmod('latency-tracker')
        run('mount', '-t', 'tmpfs', 'none', '/sys/kernel/btf')
        insmod('latency-tracker')
        run('umount', '/sys/kernel/btf')
        self.addCleanup(rmmod, 'latency-tracker')

    @property
    def slow_kernel(self):
        return 'debug' in KERNEL or KERNEL == 'kcsan'

    @property
    def jitter(self):
        """What a wakeup and a switch or two may add to a time."""
        return MS if self.slow_kernel else 100 * US

    def one(self, records, **wanted):
        """The only record that has these values."""
        found = where(records, **wanted)
        self.assertEqual(len(found), 1, f'wanted one with {wanted} among {records}')
        return found[0]

    def during(self, events, timing):
        """The events whose waits ended within an actor's timing."""
        return [e for e in events if timing.start <= e.time <= timing.end + 1000]

    def assertNear(self, value, wanted, slack=0, context=''):
        """Within 1%, and some nanoseconds more."""
        self.assertAlmostEqual(value, wanted, delta=wanted // 100 + slack,
                               msg=str(context))

    def assertRefused(self, tracker, knob, value):
        """The write fails with EINVAL, the old value stays, and one line names the knob."""
        old = tracker[knob]
        with KernelLog() as log, self.assertRaises(OSError, msg=f'{knob}={value!r}') as caught:
            tracker[knob] = value
        self.assertEqual((caught.exception.errno, tracker[knob]), (errno.EINVAL, old))
        lines = [line for line in log.lines if line.startswith('latency_tracker')]
        self.assertEqual(len(lines), 1, lines)
        self.assertRegex(lines[0], f'{tracker.name}: {knob} accepts ')

    def assertCalls(self, record, *functions, field='stack'):
        """The stack has frames that contain these names, in this order, innermost first."""
        frames = iter(record.frames(field))
        for function in functions:
            self.assertTrue(any(function in frame for frame in frames),
                            f'no {function} in its place in {field} of {record}')


class Result(unittest.TestResult):
    """Prints a line for each test, for tests/run to count."""

    may_retry = False

    def startTest(self, test):
        self.faults, self.skipped_for = [], None
        print('start', test.id(), flush=True)

    def addError(self, test, error):
        frames = [f for f in traceback.format_tb(error[2]) if '/unittest/' not in f]
        self.faults.append(''.join(frames) + f'{error[0].__name__}: {error[1]}'[:4000])

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.faults.append(str(subtest))
            self.addError(test, error)

    def addSkip(self, test, reason):
        self.skipped_for = reason

    def stopTest(self, test):
        for line in '\n'.join(self.faults).splitlines():
            print('   ', line)
        if self.faults and self.may_retry:
            print('again', test.id(), flush=True)
        elif self.faults:
            print('FAIL', test.id(), flush=True)
        elif self.skipped_for:
            print('skip', test.id(), self.skipped_for, flush=True)
        else:
            print('ok', test.id(), flush=True)


def prepare():
    require_guest()
    # The scenes' real-time hogs are meant to hog.
    write('/proc/sys/kernel/sched_rt_runtime_us', -1)


def run_test(name, first_try):
    """Where a scene falls among the kernel's ticks and its own threads differs from boot to boot,
    and now and then one of them spoils it. So a quick scene has a second try, in a new boot, which
    is reported. Tests of races have none, and a kernel warning ends the run in any case."""
    result = Result()
    test, = unittest.defaultTestLoader.loadTestsFromName(name)
    result.may_retry = first_try and test.machine.counted and not any(
        hasattr(marked, 'target') for marked in (test, getattr(test, test._testMethodName)))
    test.run(result)


if __name__ == '__main__':
    prepare()
    for name in sys.argv[1:]:
        if name != '--first-try':
            run_test(name, '--first-try' in sys.argv)
