# SPDX-License-Identifier: GPL-2.0
"""Each allocation fails in turn, those of probe registration too. kmemleak looks on."""
import errno
import itertools
import os
from pathlib import Path

import loader
from harness import GuestTest, only_on, torture
from system import DEBUGFS, TRACKERS, Tracker, loaded, rmmod, write


def writing(path, value):
    """An attempt to write a knob, with nothing else of ours in it to fail."""
    def attempt():
        try:
            os.pwrite(fd, data, 0)
        except OSError as error:
            return error.errno
        return 0
    fd, data = os.open(path, os.O_WRONLY), f'{value}\n'.encode()
    return fd, attempt


@only_on('debug')
class Faults(GuestTest):
    def setUp(self):
        super().setUp()
        for kind in 'failslab', 'fail_page_alloc':
            write(f'/sys/kernel/debug/{kind}/ignore-gfp-wait', 'N')
            write(f'/sys/kernel/debug/{kind}/verbose', 0)
        self.load('faults')
        self.slab, self.percpu, self.at_load = (self.scene().open(path, os.O_RDWR) for path in (
            '/proc/thread-self/fail-nth', '/sys/module/faults/parameters/percpu',
            '/sys/module/faults/parameters/at_load'))

    def failing(self, trigger, control, nth, attempt):
        """Returns the attempt's errno, and how many more allocations it would have taken."""
        os.pwrite(trigger, str(nth).encode(), 0)
        error = attempt()
        left = int(os.pread(control, 32, 0))
        os.pwrite(control, b'0', 0)
        return error, left

    def each_failure(self, attempt, trigger):
        """Yields the errno with each allocation failing, and last with none."""
        for controls in (trigger, self.slab), (self.percpu, self.percpu):
            for nth in itertools.count(1):
                error, left = self.failing(*controls, nth, attempt)
                self.assertTrue(not left or not error, (nth, error))
                yield error
                if left:
                    break

    def check_writes(self, name, knob, old, new):
        tracker, refused = Tracker(name), 0
        tracker[knob] = old
        before = tracker[knob]
        fd, attempt = writing(tracker.path / knob, new)
        self.addCleanup(os.close, fd)
        for error in self.each_failure(attempt, self.slab):
            refused += bool(error)
            self.assertIn(error, (0, errno.ENOMEM), (name, knob))
            if error:
                self.assertEqual(tracker[knob], before, (name, knob))
            else:
                self.assertEqual(tracker[knob] == before, knob == 'reset', (name, knob))
                tracker[knob] = old
        # One is for the text itself, and irqs_off has no probes to register.
        self.assertGreater(refused, 0 if name == 'irqs_off' else 1, (name, knob))

    def check_loads(self, name, folder):
        self.addCleanup(lambda: loaded(name) and rmmod(name))
        self.assertEqual(loader.load(name), 0)
        files = sorted(os.listdir(folder))
        self.assertEqual(loader.unload(name), 0)

        refused = 0
        for error in self.each_failure(lambda: loader.load(name), self.at_load):
            refused += bool(error)
            if not error:
                self.assertEqual(sorted(os.listdir(folder)), files, name)
                self.assertEqual(loader.unload(name), 0)
            self.assertFalse(loaded(name) or folder.exists(), (name, error))
        self.assertGreater(refused, 5)
        print(f'note {name}: {refused} loads failed cleanly')

    def test_writes(self):
        tracker = self.load('offcpu')
        for knob, old, new in (('comm', 'a', 'b,c'), ('reset', 1, 1), ('group_by', 'kind', 'task'),
                               ('tracking_on', 0, 1)):
            self.check_writes('offcpu', knob, old, new)
        tracker.set(comm='', tracking_on=1)
        self.assertGreater(tracker.stats().measured + len(tracker.records('pending')) +
                           tracker.stats().entries, 0)

    @torture
    def test_each_probe_registration(self):
        # A second tracker makes the kernel reallocate its arrays of probes.
        self.load('offcpu')
        for name in TRACKERS:
            if name != 'offcpu':
                self.load(name)
                self.check_writes(name, 'tracking_on', 0, 1)
                rmmod(name)

    @torture
    def test_loading_each_tracker(self):
        for name in TRACKERS:
            self.check_loads(name, DEBUGFS / name)

    @torture
    def test_loading_the_core(self):
        rmmod('latency-tracker')
        self.check_loads('latency-tracker', DEBUGFS)
        self.assertFalse(Path('/sys/kernel/tracing/events/latency_tracker').exists())
