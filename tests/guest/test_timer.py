# SPDX-License-Identifier: GPL-2.0
"""timer, against timers that are late by a known time."""
import json
import os
import signal
import sys
import time
from pathlib import Path

from harness import GuestTest, only_on
from system import KERNEL, MS, US, run, write

# An actor's own timing includes the report, which is slow under the sanitizers.
SLACK = 2 * MS if 'debug' in KERNEL else MS // 2


class Timer(GuestTest):
    def setUp(self):
        super().setUp()
        self.events = self.trace().events

    def test_late_timer_and_then_a_busy_cpu(self):
        """The timer is due at 10 ms. Interrupts are off until 25, and the CPU is taken until 35."""
        self.load('stall')
        tracker = self.load('timer', comm='sleeper')
        scene = self.scene()
        sleeper = scene.add('sleeper', 'fifo=10 go at=10ms')
        hog = scene.add('hog', f"fifo=50 go at=5ms {scene.stall('spinlock', 20 * MS)} "
                               'until=35ms sleep=50ms')
        scene.play()
        event = self.one(self.during(self.events(), *sleeper.timed('at')))
        self.assertEqual((event.pid, event.prio), (sleeper.pid, 89))
        self.assertNear(event.delay_ns, 25 * MS, SLACK)
        # The hog's own timing includes the interrupt, in which a stack is taken.
        self.assertNear(event.late_ns, hog.timed('poke')[0].end - scene.start_ns - 10 * MS,
                        5 * MS if self.slow_kernel else MS)
        self.assertEqual(event.late_ns + event.runnable_ns, event.delay_ns)
        self.assertEqual((event.interrupted_comm, event.interrupted_pid), ('hog', hog.pid))
        self.assertCalls(event, 'nanosleep')
        self.assertCalls(event, 'stall_spinlock', field='interrupted_stack')
        self.assertEqual(tracker.dropped(), {})

    def test_each_way_to_sleep(self):
        """A sleep that something else cuts short is not measured."""
        tracker = self.load('timer', prio='rt', comm='sleeper,plain')
        scene = self.scene()
        out, into = scene.pipe()
        scene.add('plain', 'go sleep=5ms')
        sleeper = scene.add('sleeper', f'fifo=10 go sleep=10ms futex=10ms poll=10ms read={out}')
        scene.add('hog', 'fifo=50 go at=8ms until=14ms at=22ms until=28ms at=36ms until=42ms '
                         f'at=50ms write={into} until=54ms')
        scene.play()
        for step in 'sleep', 'futex', 'poll':
            timing, = sleeper.timed(step)
            event = self.one(self.during(self.events(), timing))
            self.assertNear(event.delay_ns, timing.ns - 10 * MS, SLACK)
            self.assertLess(event.late_ns, SLACK)
            self.assertEqual((event.interrupted_comm, event.interrupted_stack), ('', ''))
        self.assertEqual(self.during(self.events(), *sleeper.timed('read')), [])
        # The fourth is the sleep until the scene starts.
        self.assertEqual(tracker.stats().measured, 4)

    def test_interval_timer(self):
        self.load('timer', threshold=0, pid=os.getpid())
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        self.addCleanup(signal.pthread_sigmask, signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        signal.sigwait([signal.SIGALRM])
        event = self.one([e for e in self.events() if 'sigtimedwait' in e.stack])
        self.assertLess(event.delay_ns, MS)

    def test_slack_is_not_lateness(self):
        tracker = self.load('timer', pid=os.getpid())
        write('/proc/self/timerslack_ns', 50 * MS)
        self.addCleanup(write, '/proc/self/timerslack_ns', 0)
        tracker.reset()
        start = time.monotonic_ns()
        for _ in range(20):
            time.sleep(0.001)
        self.assertGreater(time.monotonic_ns() - start, 60 * MS)
        stats = tracker.stats()
        self.assertEqual((stats.measured, stats.over_threshold), (20, 0))

    def test_time_that_is_past_is_not_lateness(self):
        tracker = self.load('timer', comm='behind')
        scene = self.scene()
        behind = scene.add('behind', 'fifo=10 go sleep=100ms at=1ms')
        scene.play()
        self.assertEqual(self.during(self.events(), *behind.timed('at')), [])
        self.assertLess(tracker.stats().max_ns, MS)

    def test_setting_the_clock_is_not_lateness(self):
        """A thread sleeps until a time of day, which the clock then jumps over."""
        script = ('import ctypes, threading, time\n'
                  'until = (ctypes.c_long * 2)(int(time.time()) + 100, 0)\n'
                  'threading.Timer(5, time.clock_settime, (0, until[0] + 50)).start()\n'
                  'ctypes.CDLL(None).clock_nanosleep(0, 1, until, None)')
        tracker = self.load('timer', threshold='1s')
        run(sys.executable, '-SBc', script)
        self.assertEqual((self.events(), tracker.dropped()), ([], {'dropped_missed': 1}))

    @only_on('6.1', '6.12-rt', '7.3')
    def test_agrees_with_cyclictest(self):
        """Each delay is within a few microseconds of the one that cyclictest saw."""
        self.load('stall')
        run('cyclictest', '--help', check=False)
        tracker = self.load('timer', prio=19, threshold=0)
        scene = self.scene()
        scene.add('hog', f"fifo=90 go repeat=100000 sleep=23ms {scene.stall('spinlock', 700 * US)} "
                         'sleep=17ms spin=1500us end')
        scene.start()
        run('cyclictest', '-q', '-p80', '-i2000', '-l200', '-h3000', '--json=/run/cyclic.json')
        histogram = json.loads(Path('/run/cyclic.json').read_text())['thread']['0']['histogram']
        theirs = sorted(int(us) * US for us, count in histogram.items() for _ in range(count))
        ours = sorted(event.delay_ns for event in self.events())
        self.assertEqual((len(theirs), len(ours)), (200, 200))
        self.assertGreater(theirs[-1], MS)
        # cyclictest rounds down. It also counts a tick or the hog on its way back to user
        # space, and each sleep that meets one moves it a place up the order.
        self.assertEqual([(a, b) for a, b in zip(ours, theirs) if b < a - 2 * US], [])
        self.assertEqual([(a, b) for a, b in zip(ours[3:], theirs) if b > a + self.jitter / 5], [])
        for low, high, count, _ in tracker.histogram():
            self.assertEqual(count, sum(low <= delay <= high for delay in ours))
