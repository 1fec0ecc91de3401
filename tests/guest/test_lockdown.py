# SPDX-License-Identifier: GPL-2.0
"""Under lockdown=integrity, as with Secure Boot. There is no way back, so it has its own boot."""
import errno
from pathlib import Path

from harness import EXACT, GuestTest, only_on
from system import (DEBUGFS, MODULES, MS, KernelLog, Tracker, insmod, require_guest, run, write)

LOCKDOWN = Path('/sys/kernel/security/lockdown')
REPORTS = {'stats', 'histogram', 'summary', 'worst', 'pending'}


def parameter(tracker, name):
    return Path('/sys/module', tracker, 'parameters', name)


def trackers():
    return sorted(path.stem for path in MODULES.glob('trackers/*.ko'))


# Only Debian's kernels have the lockdown module.
@only_on('6.1', '6.12')
class Lockdown(GuestTest):
    machine = EXACT._replace(name='lockdown')

    def setUp(self):
        """Our modules are not signed by a key that the kernel trusts, so they are loaded first."""
        require_guest()
        if not LOCKDOWN.exists():
            insmod('latency-tracker')
            for name in trackers():
                insmod(name, tracking_on=0)
            run('mount', '-t', 'securityfs', 'securityfs', LOCKDOWN.parent)
            write(LOCKDOWN, 'integrity')
        self.assertIn('[integrity]', LOCKDOWN.read_text())

    def set(self, **knobs):
        for name, value in knobs.items():
            path = parameter('offcpu', name)
            self.addCleanup(write, path, path.read_bytes())
            write(path, value)

    def test_each_knob_is_a_parameter_and_each_report_opens(self):
        for tracker in trackers():
            for path in (DEBUGFS / tracker).iterdir():
                with self.subTest(path=path):
                    if path.name in REPORTS or not path.stat().st_mode & 0o200:
                        path.read_text()
                        continue
                    self.assertRaises(PermissionError, path.read_text)
                    knob = parameter(tracker, path.name)
                    self.assertTrue(knob.stat().st_mode & 0o200)
                    knob.read_text()

    def test_each_tracker_starts(self):
        for tracker in trackers():
            with self.subTest(tracker=tracker):
                write(parameter(tracker, 'tracking_on'), 1)
                self.assertEqual(parameter(tracker, 'tracking_on').read_text(), '1\n')
                write(parameter(tracker, 'tracking_on'), 0)

    def test_a_stall_is_caught_and_reset(self):
        self.set(threshold='20ms', comm='sleeper', tracking_on=1, reset=1)
        offcpu, trace, scene = Tracker('offcpu'), self.trace(), self.scene()
        sleeper = scene.add('sleeper', 'go sleep=10ms sleep=70ms')
        scene.play()
        event, = self.during(trace.events('offcpu_latency'), sleeper.timed('sleep')[1])
        self.assertNear(event.delay_ns, 70 * MS)
        self.assertEqual(self.during(trace.events(), sleeper.timed('sleep')[0]), [])
        self.one(offcpu.records('worst'), pid=sleeper.pid, delay_ns=event.delay_ns)
        self.assertGreater(offcpu.stats().reported, 0)

        self.set(reset=1)
        self.assertEqual(offcpu.stats().measured, 0)
        self.assertEqual([offcpu[name] for name in ('histogram', 'summary', 'worst')], [''] * 3)

    def test_a_bad_value_is_refused(self):
        self.set(threshold='20ms')
        with KernelLog() as log, self.assertRaises(OSError) as refusal:
            write(parameter('offcpu', 'threshold'), 'soon')
        self.assertEqual(refusal.exception.errno, errno.EINVAL)
        self.assertIn('offcpu: threshold accepts', '\n'.join(log.lines))
        self.assertEqual(parameter('offcpu', 'threshold').read_text(), f'{20 * MS}\n')

    def test_an_unsigned_module_is_refused(self):
        with KernelLog() as log:
            self.assertNotEqual(insmod('example', check=False).returncode, 0)
        self.assertIn('unsigned module loading is restricted', '\n'.join(log.lines))
