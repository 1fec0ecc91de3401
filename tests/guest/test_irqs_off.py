# SPDX-License-Identifier: GPL-2.0
"""irqs_off, against code that keeps interrupts off for a known time."""
import re
import time
from pathlib import Path

from harness import ISOLATED, SMP, GuestTest, only_on, slow
from system import MS, KernelLog, insmod, write


def sampled_cpus():
    """The CPUs that have one of the tracker's timers queued."""
    parts = re.split(r'^cpu: (\d+)$', Path('/proc/timer_list').read_text(), flags=re.M)
    return [int(cpu) for cpu, timers in zip(parts[1::2], parts[2::2]) if 'on_expiry' in timers]


class IrqsOff(GuestTest):
    def stretch(self, action, ns):
        """The events from a task that stalls for that long."""
        trace, scene = self.trace(), self.scene()
        actor = scene.add('culprit', f'fifo=10 go {scene.stall(action, ns)}')
        scene.play()
        return actor, trace.events()

    def test_stretch_and_its_stack(self):
        self.load('stall')
        tracker = self.load('irqs_off')
        for period in 4 * MS, MS // 2:
            tracker['period'] = period
            actor, events = self.stretch('spinlock', 25 * MS)
            event = self.one(events, comm='culprit', pid=actor.pid, cpu=0)
            self.assertTrue(25 * MS - period <= event.delay_ns <= 25.5 * MS, event)
            self.assertCalls(event, 'stall_spinlock', 'vfs_write')
            self.assertNotIn('hrtimer', event.stack)
        self.assertEqual(self.one(tracker.records('summary'), caller='stall_spinlock').count, 2)

    def test_interrupts_on(self):
        self.load('stall')
        tracker = self.load('irqs_off', threshold='2ms')
        self.assertEqual(self.stretch('in_kernel', 25 * MS)[1], [])
        tracker.reset()
        time.sleep(1)
        self.assertAlmostEqual(tracker.stats().measured, 250, delta=5)
        self.assertEqual(tracker.dropped(), {})
        tracker['tracking_on'] = 0
        self.assertEqual(sampled_cpus(), [])
        tracker['tracking_on'] = 1
        self.assertEqual(sampled_cpus(), [0])

    def test_bad_period(self):
        for period, why in ('99us', 'no less than 100us'), ('61s', 'no more than 60s'):
            with KernelLog() as log:
                self.assertTrue(insmod('irqs_off', check=False, period=period).returncode)
            self.assertIn(f'irqs_off: period accepts {why}', '\n'.join(log.lines))

    @only_on('6.1', '6.12-rt')
    def test_suspend(self):
        """The kernel's own test of suspend goes as far as freezing all tasks."""
        tracker = self.load('irqs_off', period='100us')
        write('/sys/power/pm_test', 'freezer')
        self.addCleanup(write, '/sys/power/pm_test', 'none')
        write('/sys/module/suspend/parameters/pm_test_delay', 0)
        trace = self.trace('power/suspend_resume', 'timer/hrtimer_expire_entry')
        write('/sys/power/state', 'freeze')
        time.sleep(0.001)
        tracker['tracking_on'] = 0
        parts = re.split(r'freeze_processes\S+ begin|thaw_processes\S+ end', trace.text())
        self.assertEqual(['on_expiry' in part for part in parts], [True, False, True])


class IrqsOffHotplug(GuestTest):
    machine = SMP

    def test_follows_hotplug_and_cpus(self):
        online = '/sys/devices/system/cpu/cpu1/online'
        self.addCleanup(write, online, 1)
        write(online, 0)
        # These CPUs take turns, which makes a short period's timers late.
        tracker = self.load('irqs_off', period='100ms', threshold='1s')
        for _ in range(2):
            self.assertEqual(sampled_cpus(), [0, 2, 3])
            time.sleep(3)
            write(online, 1)
            self.assertEqual(sampled_cpus(), [0, 1, 2, 3])
            time.sleep(0.3)
            write(online, 0)
        tracker['cpus'] = '1-2'
        self.assertEqual(sampled_cpus(), [2])
        write(online, 1)
        self.assertEqual(sampled_cpus(), [1, 2])
        self.assertEqual((tracker.stats().over_threshold, tracker.dropped()), (0, {}))


@slow
@only_on('6.12')
class IrqsOffIsolated(GuestTest):
    machine = ISOLATED

    def test_keeps_off_an_isolated_cpu_unless_named(self):
        tracker = self.load('irqs_off', period='1s')
        self.assertEqual(sampled_cpus(), [0, 1])
        tracker['cpus'] = 3
        self.assertEqual(sampled_cpus(), [3])
        tracker['cpus'] = ''
        self.assertEqual(sampled_cpus(), [0, 1])
