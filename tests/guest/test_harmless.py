# SPDX-License-Identifier: GPL-2.0
"""We must not become the stall, nor disturb a CPU that is isolated or changing state."""
import contextlib
import os
import re
import threading
import time
from pathlib import Path

import irqs_off_time
from harness import ISOLATED, SMP, GuestTest, only_on, slow
from system import MS, S, US, TRACKERS, KernelLog, Tracker, insmod, rmmod, write


class InterruptsOff(GuestTest):
    @only_on('6.1', '6.12', '6.12-rt', '7.3', '6.12-arm64')
    def test_a_frame_in_a_large_module_is_named_quickly(self):
        """Whether that module comes before the core or after it. A debug kernel would do
        nothing but serve the timer that measures this."""
        for order in ('many_symbols', 'latency-tracker'), ('latency-tracker', 'many_symbols'):
            rmmod('latency-tracker')
            for name in order:
                self.load(name) if name == 'many_symbols' else insmod(name)
            tracker, scene = self.load('offcpu', threshold='15ms', comm='writer'), self.scene()
            knob = scene.open('/sys/module/many_symbols/parameters/sleep')
            scene.add('writer', f'go poke={knob}')
            longest = irqs_off_time.watch(scene, lambda: time.sleep(0.05))
            scene.finish()
            self.assertCalls(self.one(tracker.records('worst'), state='uninterruptible'),
                             'msleep', 'sleep_among_symbols')
            self.assertLess(longest, 2 * self.jitter)
            self.doCleanups()

    @slow
    @only_on('6.12')
    def test_the_longest_stretch_does_not_grow_with_the_tasks(self):
        few, many = irqs_off_time.longest(100), irqs_off_time.longest(20000)
        for circumstance in few:
            self.assertLess(many[circumstance], few[circumstance] * 1.5 + 20 * US, (few, many))
        self.assertLess(max(many.values()), MS)

    @slow
    @only_on('6.12', '6.12-rt')
    def test_knobs_answer_among_2000_threads(self):
        trackers = [self.load(name, threshold=0) for name in irqs_off_time.NAMES]
        self.trace()
        scene = self.scene()
        scene.add('crowd', 'go threads=2000 repeat=3 spin=20us sleep=200ms end end')
        scene.start()
        for rate in range(1000, 1005):
            began = time.monotonic_ns()
            irqs_off_time.read_files()
            trackers[0]['max_rate'] = rate
            self.assertEqual(trackers[0]['max_rate'], str(rate))
            self.assertLess(time.monotonic_ns() - began, 5 * S)
        scene.finish()
        self.assertGreater(trackers[0].stats().over_threshold, 6000)


class OrdinaryUser(GuestTest):
    @only_on('6.12')
    def test_a_fork_storm_takes_no_memory_and_logs_nothing(self):
        trackers = [self.load(name, threshold=0, max_entries=200) for name in ('offcpu', 'wakeup')]
        before = [tracker.stats().memory_bytes for tracker in trackers]
        scene = self.scene()
        scene.add('storm', 'go threads=220 fork=1 sleep=500ms end',
                  wrapper=('setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'))
        with KernelLog() as log:
            scene.play()
        # The kernel says this once a boot, whenever many timers expire close together.
        self.assertEqual([line for line in log.lines if 'hrtimer: interrupt took' not in line], [])
        self.assertEqual([tracker.stats().memory_bytes for tracker in trackers], before)
        for tracker in trackers:
            self.assertGreater(tracker.stats().dropped_full, 0)
            self.assertLess(tracker.stats().entries, 100)


@slow
@only_on('6.12')
class Isolation(GuestTest):
    machine = ISOLATED

    def test_no_timer_work_or_ipi_of_ours(self):
        """Even when the knobs are written there, and the threads that need entries start there."""
        kernel = self.trace('timer/hrtimer_expire_entry', 'timer/timer_expire_entry',
                            'workqueue/workqueue_execute_start', 'ipi/ipi_send_cpu',
                            'csd/csd_function_entry', size_kb=8192)
        for event, field in (('timer/hrtimer_expire_entry', 'function'),
                             ('timer/timer_expire_entry', 'function'),
                             ('workqueue/workqueue_execute_start', 'function'),
                             ('ipi/ipi_send_cpu', 'callback'), ('csd/csd_function_entry', 'func')):
            # Modules lie above the kernel's own text.
            kernel.filter(event, f'{field} >= 0xffffffffc0000000')
        kernel.clear()
        trackers = [self.load(name) for name in TRACKERS]
        offcpu, scene = Tracker('offcpu'), self.scene()
        before = offcpu.stats().memory_bytes
        for cpu in 2, 3:
            self.pin(cpu)
            offcpu.set(tracking_on=0, timeout='100ms', threshold='10s', stacks=0)
            offcpu['tracking_on'] = 1
        self.pin(0)
        scene.add('crowd', 'cpu=3 go threads=5600 sleep=1500ms end')
        scene.play()

        self.assertGreater(offcpu.stats().memory_bytes, before)
        self.assertEqual([t.name for t in trackers if t.stats().dropped_no_memory], [])
        text = kernel.text()
        self.assertRegex(text, r'\[00[01]\].*scan_slice')
        self.assertRegex(text, r'\[00[01]\].*refill')
        self.assertEqual(re.findall(r'.*(?:\[00[23]\].*(?:_entry|_start):|_cpu: cpu=[23]).*', text),
                         [])


class Hotplug(GuestTest):
    machine = SMP
    online = Path('/sys/devices/system/cpu/cpu1/online')

    def off_and_on(self, times):
        self.addCleanup(write, self.online, 1)
        write(self.online, 0)
        trackers = [self.load(name, threshold='400ms') for name in ('offcpu', 'wakeup', 'softirq')]
        done = threading.Event()

        def write_filters():
            while not done.wait(0.05):
                trackers[0].set(cpus='0-3', comm='*')

        writer = threading.Thread(target=write_filters)
        writer.start()
        with contextlib.ExitStack() as stack:
            stack.callback(writer.join)
            stack.callback(done.set)
            for _ in range(times):
                write(self.online, 0)
                time.sleep(0.5)
                write(self.online, 1)
        self.assertEqual([tracker['worst'] for tracker in trackers[1:]], ['', ''])
        self.assertEqual([e for e in trackers[0].records('worst') if e.comm.endswith('/1')], [])

        os.sched_setaffinity(0, range(4))
        trackers[1].set(threshold='10ms', comm='victim')
        scene = self.scene()
        scene.add('victim', 'cpu=1 fifo=10 go at=20ms')
        scene.add('hog', 'cpu=1 fifo=50 go at=10ms until=60ms')
        scene.play()
        self.one(trackers[1].records('worst'), cpu=1, cause='task', culprit_comm='hog')

    def test_a_cpu_that_returns_is_tracked(self):
        self.off_and_on(2)

    @slow
    @only_on('6.12')
    def test_100_times(self):
        self.off_and_on(100)
