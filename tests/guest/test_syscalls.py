# SPDX-License-Identifier: GPL-2.0
"""syscalls, against calls of known length."""
import os
import platform
import subprocess
import time
import unittest

from disk import NullDisk
from harness import GuestTest
from system import MS, TOP, run, where

X86 = platform.machine() == 'x86_64'
READ, WRITE, PREAD = (0, 1, 17) if X86 else (63, 64, 67)
SLACK = 2 * MS


class Syscalls(GuestTest):
    def setUp(self):
        super().setUp()
        self.events = self.trace().events

    def test_call_that_sleeps(self):
        tracker = self.load('syscalls', comm='reader')
        scene = self.scene()
        out, into = scene.pipe()
        reader = scene.add('reader', f'go sleep=50ms read={out}')
        scene.add('writer', f'go at=350ms write={into}')
        scene.play()
        event = self.one(self.during(self.events(), *reader.timed('read')))
        self.assertEqual((event.pid, event.nr, event.compat, event.ret, event.state),
                         (reader.pid, READ, 0, 1, 'sleeping'))
        self.assertNear(event.delay_ns, reader.timed('read')[0].ns)
        self.assertCalls(event, 'pipe_read', 'vfs_read')
        self.assertIn('pipe_read', tracker['summary'])
        self.assertEqual(self.during(self.events(), *reader.timed('sleep')), [])

    def test_states_and_their_stacks(self):
        self.load('stall')
        disk = NullDisk(200 * MS)
        self.addCleanup(disk.close)
        self.load('syscalls', comm='caller', threshold='20ms')
        scene = self.scene()
        caller = scene.add('caller', f"go vfork=200ms disk={scene.open(disk.path, os.O_DIRECT)} "
                                     f"{scene.stall('in_kernel', 40 * MS)}")
        scene.play()
        # On arm64 an interrupt in a function without a frame record hides its caller.
        spinner = 'stall_in_kernel' if X86 else 'action_write'
        for step, state, function in (('vfork', 'uninterruptible', 'kernel_clone'),
                                      ('disk', 'io', 'blkdev_read_iter'),
                                      ('poke', 'running', spinner)):
            timing, = caller.timed(step)
            event = self.one(self.during(self.events(pid=caller.pid), timing), state=state)
            self.assertNear(event.delay_ns, timing.ns, SLACK)
            self.assertCalls(event, function)

    def test_stack_is_of_the_longest_part(self):
        """A call spins for 20 ms holding a lock and then sleeps as long, after waiting for it."""
        self.load('stall')
        self.load('syscalls', comm='caller')
        scene = self.scene()
        scene.add('owner', f"go {scene.stall('mutex', 200 * MS)}")
        caller = scene.add('caller', f"go at=10ms {scene.stall('busy_mutex', 40 * MS)}")
        scene.play()
        timing, = caller.timed('poke')
        event = self.one(self.during(self.events(), timing), nr=WRITE)
        self.assertNear(event.delay_ns, timing.ns, SLACK)
        self.assertGreater(event.delay_ns, 220 * MS)
        self.assertEqual(event.state, 'uninterruptible')
        self.assertCalls(event, 'lock', 'stall_busy_mutex')
        self.assertNotIn('schedule_hrtimeout', event.stack)

    def test_waiting_for_a_cpu_is_not_sleep(self):
        self.load('syscalls', comm='sleeper', threshold='20ms')
        scene = self.scene()
        sleeper = scene.add('sleeper', 'fifo=10 go sleep=10ms')
        scene.add('hog', 'fifo=50 go at=5ms until=40ms')
        scene.play()
        event = self.one(self.during(self.events(), *sleeper.timed('sleep')))
        self.assertEqual(event.state, 'preempted')
        self.assertCalls(event, 'nanosleep')

    @unittest.skipUnless(X86, 'the 32-bit program is for x86')
    def test_32_bit_program(self):
        run('as', '--32', '-o', '/run/read32.o', TOP / 'tests/programs/read32.s')
        run('ld', '-m', 'elf_i386', '-o', '/run/read32', '/run/read32.o')
        self.load('syscalls', comm='read32')
        with subprocess.Popen('/run/read32', stdin=subprocess.PIPE) as program:
            time.sleep(0.3)
            program.communicate(b'x')
        event = self.one(self.events(), compat=1)
        self.assertEqual((event.pid, event.nr, event.ret), (program.pid, 3, 1))
        self.assertNear(event.delay_ns, 300 * MS, 20 * MS)
        self.assertCalls(event, 'pipe_read')

    def test_children_and_exits_leave_nothing(self):
        tracker = self.load('syscalls', comm='parent', timeout='200ms', threshold='200ms')
        before = tracker.stats()
        scene = self.scene()
        scene.add('parent', 'go repeat=30 fork=1 end threads=10 yield end')
        scene.play()
        time.sleep(1)
        after = tracker.stats()
        self.assertGreater(after.measured, 100)
        # insmod's own entry may still have been there before.
        self.assertLessEqual(after.entries, before.entries)
        self.assertEqual(after.dropped_unpaired, before.dropped_unpaired)
        self.assertEqual((self.events(), tracker['pending']), ([], ''))

    def test_call_in_progress(self):
        """One call began before the tracker and one after; the second never returns."""
        scene = self.scene()
        out, _ = scene.pipe()
        early = scene.add('caller', 'go sleep=2s')
        scene.start()
        scene.sleep_until(10 * MS)
        tracker = self.load('syscalls', comm='caller', timeout='1s')
        stuck = scene.add('caller', f'go read={out}')
        scene.start()
        scene.sleep_until(3000 * MS)
        timeout = self.one(self.events(), event='syscalls_timeout', pid=stuck.pid, nr=READ)
        self.assertCalls(timeout, 'pipe_read')
        pending = self.one(tracker.records('pending'), pid=stuck.pid, state='sleeping')
        self.assertNear(pending.age_ns, 3000 * MS, 20 * MS)
        self.assertEqual(where(self.events(), pid=early.pid), [])
        stuck.kill()
        self.assertLess(self.one(self.events('syscalls_latency'), nr=READ).ret, 0)
        self.assertEqual(tracker['pending'], '')

    def test_filters(self):
        disk = NullDisk(200 * MS)
        self.addCleanup(disk.close)
        tracker = self.load('syscalls', comm='caller', group_by='nr', threshold='150ms')

        def reported(**knobs):
            scene = self.scene()
            scene.add('caller', f'go sleep=200ms disk={scene.open(disk.path, os.O_DIRECT)}')
            tracker.set(**knobs, reset=1)
            scene.play()
            return [line.nr for line in tracker.records('summary') if line.nr != READ]

        self.assertEqual(reported(numbers=PREAD), [PREAD])
        self.assertEqual(reported(numbers='', states='io,running'), [PREAD])
        self.assertEqual(len(reported(states='')), 2)
