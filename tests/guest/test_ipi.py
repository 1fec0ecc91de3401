# SPDX-License-Identifier: GPL-2.0
"""ipi, against IPIs to CPUs that are held with interrupts off for a known time."""
import os
import re
import subprocess
import time
from pathlib import Path

from harness import SMP, TURN, GuestTest
from system import MS, TRACEFS, kernel_has, parse_events, where, write

HOLD = 30 * MS


class Ipi(GuestTest):
    machine = SMP

    def setUp(self):
        super().setUp()
        self.sees_calls = (TRACEFS / 'events/csd').exists()
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {0})
        self.load('ipi_sender')
        self.tracker = self.load('ipi', threshold='20ms')
        self.events = self.trace(size_kb=64)

    def send(self, what, cpus, count=1, hold=HOLD):
        """The events for what CPU 0 sent meanwhile."""
        self.tracker.reset()
        self.events.clear()
        write('/sys/module/ipi_sender/parameters/send', f'{what} {cpus} {hold} {count}')
        return self.events.events('ipi_latency', from_cpu=0)

    def assertHeld(self, *events):
        for event in events:
            self.assertTrue(HOLD <= event.delay_ns <= HOLD + TURN, event)
            self.assertEqual(event.on_cpu, event.cpu)

    def callback(self, function, vector='call_function_single'):
        return function if self.sees_calls else vector

    def need_calls(self):
        if not self.sees_calls:
            self.skipTest('this kernel has no tracepoints for queued calls')

    def test_a_call_to_one_cpu(self):
        event = self.one(self.send('single', 2), type='call', callback=self.callback('known_call'))
        self.assertHeld(event)
        self.assertEqual(event.cpu, 2)
        self.assertRegex(event.callsite, 'single')
        self.one(self.tracker.records('summary'), caller=event.callsite, kinds='call')
        self.one(self.tracker.records('worst'), delay_ns=event.delay_ns, callback=event.callback)

    def test_a_call_to_several_cpus(self):
        self.tracker['group_by'] = 'callback'
        callback = self.callback('known_call', 'call_function')
        events = where(self.send('many', '1,3'), callback=callback)
        self.assertEqual(sorted(event.cpu for event in events), [1, 3])
        for event in events:
            # The hold starts just before the send.
            self.assertTrue(HOLD - MS <= event.delay_ns <= HOLD + TURN, event)
            self.assertRegex(event.callsite, 'many')
        self.one(self.tracker.records('summary'), callback=callback, count=2)

    def test_each_queued_call_is_one_event(self):
        events = where(self.send('queue', 1, count=3), type='call', cpu=1)
        events = [e for e in events if re.match('known_|other_|call_function', e.callback)]
        self.assertEqual([event.callback for event in events],
                         ['known_call', 'other_call', 'known_call'] if self.sees_calls else
                         ['call_function_single'])
        self.assertHeld(*events)

    def test_calls_beyond_the_mailbox_are_counted(self):
        self.need_calls()
        self.tracker.set(max_rate=1, stacks=0, cpus=1, types='call')
        self.send('queue', 1, count=700)
        stats = self.tracker.stats()
        self.assertGreater(stats.over_threshold, 400)
        # The kernel may queue a few calls of its own meanwhile, such as wakeups.
        self.assertIn(stats.over_threshold + stats.dropped_full, range(700, 706), stats)
        self.assertEqual(stats.dropped_unpaired, 0)
        # No note is left over to be taken for a later call's.
        self.send('queue', 1, count=100, hold=0)
        self.assertEqual(self.tracker.stats().dropped_full, 0)
        self.assertLess(self.tracker.stats().max_ns, HOLD)

    def test_each_queued_wakeup_is_one_event(self):
        self.need_calls()
        if kernel_has('PREEMPT_RT'):
            self.skipTest('PREEMPT_RT queues no wakeups')
        events = where(self.send('wakeups', 3), callback='sched_ttwu_pending', cpu=3)
        self.assertEqual(len(events), 3, events)
        self.assertHeld(*events)

    def test_reschedules_that_share_an_interrupt(self):
        self.tracker['group_by'] = 'from_cpu'
        events = where(self.send('reschedule', 1, count=2), type='reschedule', cpu=1)
        # The tracepoint names the sender's caller; a kprobe, the sender.
        events = [e for e in events if e.callsite in ('send_reschedule', 'kick_process')]
        self.assertEqual([event.callback for event in events], ['reschedule'] * 2)
        self.assertHeld(*events)
        self.assertGreaterEqual(self.one(self.tracker.records('summary'), from_cpu=0).count, 2)

    def test_irq_work_shows_who_kept_interrupts_off(self):
        event = self.one(self.send('local_work', 1), type='irq_work', cpu=0)
        self.assertEqual(event.callback, self.callback('known_work', 'irq_work'))
        self.assertHeld(event)
        self.assertCalls(event, 'send_local_work', 'vfs_write')

    def test_irq_work_for_another_cpu(self):
        event = self.one(self.send('remote_work', 2), cpu=2, callback=self.callback('known_work'))
        self.assertEqual(event.type, 'irq_work' if self.sees_calls else 'call')
        self.assertHeld(event)

    def test_filters(self):
        self.tracker['cpus'] = 3
        self.assertEqual({event.cpu for event in self.send('many', '1,3')}, {3})
        self.tracker.set(cpus='', types='reschedule')
        self.assertEqual(where(self.send('single', 1), type='call'), [])

    def test_threshold_0_lists_them_all(self):
        self.tracker.set(threshold=0, max_rate=0, stacks=0)
        events = self.send('queue', 2, count=40, hold=0)
        if self.sees_calls:
            self.assertEqual(len(where(events, callback='known_call', cpu=2)), 20)
            self.assertEqual(len(where(events, callback='other_call', cpu=2)), 20)
            self.one(events, callback='hold_cpu', cpu=2)
        else:
            self.assertGreaterEqual(len(where(events, callback='call_function_single', cpu=2)), 2)
        self.assertEqual(self.tracker.dropped(), {})

    def test_reporting_does_not_feed_it(self):
        """Each event wakes a reader on another CPU, through an irq_work and an IPI."""
        self.tracker.set(threshold=0, max_rate=0, stacks=0)
        write(self.events.path / 'buffer_percent', 0)
        with open('/run/ipi-events', 'w') as out:
            reader = subprocess.Popen(['cat', self.events.path / 'trace_pipe'], stdout=out)
        self.addCleanup(reader.wait)
        self.addCleanup(reader.kill)
        os.sched_setaffinity(reader.pid, {3})
        while not re.search('ring_buffer|pipe', Path(f'/proc/{reader.pid}/wchan').read_text()):
            self.assertIsNone(reader.poll())
            time.sleep(0.1)
        time.sleep(1)
        self.tracker.reset()
        before = os.path.getsize('/run/ipi-events')
        write('/sys/module/ipi_sender/parameters/send', 'single 1 0 1')
        time.sleep(1)
        stats = self.tracker.stats()
        self.assertGreater(stats.dropped_reentry, 0)
        self.assertLess(stats.measured, 100)
        events = parse_events(Path('/run/ipi-events').read_text()[before:])
        self.assertEqual(where(events, callback='rb_wake_up_waiters'), [])
        first = where(events, cpu=1, from_cpu=0)[0]
        soon = [e for e in where(events, cpu=3, from_cpu=1)
                if 0 <= e.time - first.time <= TURN and e.callback != 'nohz_csd_func']
        # Where real-time threads queue up on the reader's CPU, the scheduler sends its own.
        if not where(soon, callback='rto_push_irq_work_func'):
            self.assertEqual(soon, [])

    def test_off_and_on_again_and_hotplug(self):
        online = '/sys/devices/system/cpu/cpu2/online'
        self.tracker['tracking_on'] = 0
        self.assertEqual(self.send('single', 2, hold=0), [])
        self.assertEqual(self.tracker.stats().measured, 0)
        self.tracker['tracking_on'] = 1
        self.addCleanup(write, online, 1)
        write(online, 0)
        write(online, 1)
        self.assertHeld(self.one(self.send('single', 2), cpu=2,
                                 callback=self.callback('known_call')))
