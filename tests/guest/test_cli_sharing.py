# SPDX-License-Identifier: GPL-2.0
"""Commands share the machine's trackers, and leave them as they found them."""
import signal
import subprocess

import test_lockdown
from command import BUILD, CommandTest, Running, command, knob, objects
from harness import GuestTest, only_on
from system import MS, Tracker, loaded, where


class Sharing(CommandTest):
    def test_an_always_on_tracker_is_never_narrowed(self):
        offcpu, scene = self.load('offcpu', threshold='50ms'), self.scene()
        high = self.start('watch', 'offcpu', '--json', '-t', '100ms', '--comm', 'a,b')
        self.assertEqual((offcpu['threshold'], offcpu['comm']), (str(50 * MS), ''))
        low = self.start('watch', 'offcpu', '--json', '-t', '20ms', '--comm', 'b')
        self.assertEqual((offcpu['threshold'], offcpu['comm']), (str(20 * MS), ''))
        for name in 'ab':
            scene.add(name, 'go sleep=30ms sleep=120ms')
        scene.play()
        measured = offcpu.stats().measured

        def sleeps(text):
            return sorted((e.comm, round(e.delay_ns / MS)) for e in objects(text)
                          if 'do_nanosleep' in e.stack)

        self.assertEqual(sleeps(low.end()), [('b', 30), ('b', 120)])
        self.assertEqual(offcpu['threshold'], str(50 * MS))
        self.assertEqual(sleeps(high.end()), [('a', 120), ('b', 120)])
        error = command('watch', 'offcpu', '--set', 'offcpu.reset=1', status=1).stderr
        self.assertIn('offcpu is shared', error)
        self.assertGreater(offcpu.stats().measured, measured)
        self.assertTidy()

    def test_the_loader_makes_room_and_the_last_one_unloads(self):
        self.unload_core()
        first = self.start('watch', 'wakeup', '-t', '1s', '--comm', 'x')
        self.assertEqual((knob('wakeup', 'threshold'), knob('wakeup', 'comm')), (str(10**9), 'x'))
        second = self.start('watch', 'wakeup', stdout=subprocess.PIPE)
        self.assertEqual((knob('wakeup', 'threshold'), knob('wakeup', 'comm')), (str(10 * MS), ''))
        first.end(signal.SIGTERM)
        self.assertTrue(loaded('wakeup'))
        second.process.stdout.close()
        second.wait()
        self.assertTidy('wakeup', 'latency-tracker')

    def test_the_next_run_tidies_up_after_a_kill(self):
        offcpu = self.load('offcpu', tracking_on=0)
        killed = self.start('watch', 'offcpu', 'wakeup', '-t', '5ms', '--set', 'offcpu.max_rate=0')
        offcpu['max_rate'] = 77
        killed.end(signal.SIGKILL)
        self.assertEqual((offcpu['threshold'], loaded('wakeup')), (str(5 * MS), True))
        error = command('watch', 'softirq', '--set', 'softirq.vectors=nett', status=2).stderr
        self.assertIn('vectors accepts', error)
        self.assertEqual([offcpu[name] for name in ('threshold', 'tracking_on', 'max_rate')],
                         [str(100 * MS), '0', '77'])
        self.assertTidy('wakeup', 'softirq')


@only_on('6.12')
class UnderLockdown(GuestTest):
    machine = test_lockdown.Lockdown.machine
    needs = BUILD
    setUp = test_lockdown.Lockdown.setUp

    def test_the_command_works_unchanged(self):
        scene = self.scene()
        record = Running('record', 'offcpu', '-t', '20ms', '--comm', 'sleeper', '-o', '/run/l.dat')
        self.addCleanup(record.close)
        sleeper = scene.add('sleeper', 'go sleep=70ms')
        scene.play()
        record.end()
        events = objects(command('report', '-f', 'json', '/run/l.dat').stdout)
        self.assertNear(where(events, pid=sleeper.pid)[-1].delay_ns, 70 * MS)
        self.assertTrue(where(events, event='histogram', at='end'))
        self.assertEqual((knob('offcpu', 'threshold'), knob('offcpu', 'tracking_on')),
                         (str(100 * MS), '0'))
        self.assertRaises(PermissionError, Tracker('offcpu').__getitem__, 'threshold')
        self.assertRegex(command('check').stdout, r'lockdown is integrity(.*\n)+.*was reported')
