# SPDX-License-Identifier: GPL-2.0
"""sched_load, against tasks whose load is known."""
import errno
import os
import statistics
import time

from harness import PARALLEL, SMP, GuestTest, slow
from system import MS, KernelLog, insmod, kernel_has, loaded, where, write

VALUES = ('load_avg', 'runnable_avg', 'util_avg', 'util_est', 'uclamp_min', 'uclamp_max')
TASK_VALUES = VALUES + ('util_est_enqueued', 'util_est_ewma', 'running')


def values(event, names):
    return tuple(event[name] for name in names)


class LoadTest(GuestTest):
    def play(self, script, wrapper=(), **knobs):
        """Stream one actor. Leaves self.tracker and self.actor, and returns the trace."""
        self.tracker = self.load('sched_load', **{'comm': 'subject', **knobs})
        scene = self.scene()
        self.actor = scene.add('subject', script, wrapper=wrapper)
        trace = self.trace()
        scene.play()
        return trace

    def late(self, events, step):
        """The events from the last quarter of the actor's steps of that name."""
        timings = self.actor.timed(step)
        start, end = timings[0].start, timings[-1].end
        found = [e for e in events if end - (end - start) // 4 <= e.time <= end]
        self.assertTrue(found, events[-5:])
        return found

    def assertNoRepeats(self, events, names):
        for before, after in zip(events, events[1:]):
            self.assertNotEqual(values(before, names), values(after, names), after)


class Signals(LoadTest):
    def test_a_spinner_nears_1024_and_ends_in_zeros(self):
        # A debug kernel's own threads would otherwise take a twentieth of the CPU.
        trace = self.play('go spin=250ms', wrapper=('nice', '-n', '-20'))
        events = trace.events('task_load')
        self.assertEqual({(e.comm, e.pid, e.tgid, e.cpu) for e in events},
                         {('subject', self.actor.pid, self.actor.pid, 0)})
        for event in self.late(events, 'spin')[-1], self.late(
                trace.events('cpu_load', **{'class': 'cfs'}), 'spin')[-1]:
            self.assertIn(event.util_avg, range(980, 1025), event)
            self.assertGreater(min(event.load_avg, event.runnable_avg), 980, event)
        self.assertTrue(where(self.late(events, 'spin'), running=1))
        self.assertEqual([e for e in events if not any(values(e, TASK_VALUES))], events[-1:])
        self.assertNoRepeats(events, TASK_VALUES)
        self.assertEqual(self.tracker.stats().entries, 0)
        self.assertEqual(self.tracker.dropped(), {})

    def test_tasks_past_max_entries_are_counted_and_still_streamed(self):
        trace = self.play('go threads=3 repeat=3 spin=2ms sleep=2ms end end', max_entries=1)
        self.assertEqual(self.tracker['max_entries'], '1')
        self.assertEqual(len({e.pid for e in trace.events('task_load') if e.util_avg}), 4)
        self.assertEqual(set(self.tracker.dropped()), {'dropped_full'})

    def test_a_quarter_duty_cycle_nears_256(self):
        periods = ' '.join(f'at={8 * n}ms until={8 * n + 2}ms' for n in range(50))
        trace = self.play(f'go {periods}')
        events = self.late(trace.events('task_load'), 'until')
        self.assertAlmostEqual(statistics.mean(e.util_avg for e in events), 256, delta=26)
        self.assertEqual({e.running for e in events}, {0, 1})
        last = events[-1]
        # The average swings by 17 either way, and kernels sample it at different points of that.
        self.assertAlmostEqual(last.util_est, 256, delta=40, msg=last)
        if os.environ['KERNEL'] == '6.1':
            self.assertEqual(last.util_est, max(last.util_est_enqueued, last.util_est_ewma))
            self.assertGreater(min(last.util_est_enqueued, last.util_est_ewma), 200)
        else:
            self.assertEqual((last.util_est_enqueued, last.util_est_ewma), (-1, -1))
        # The queue's estimate is the sum of those of the tasks on it.
        queue = self.late(trace.events('cpu_load', **{'class': 'cfs'}), 'until')
        self.assertTrue(where(queue, util_est=0) and where(queue, util_est=last.util_est))

    def test_clamps_are_the_default_or_not_kept(self):
        trace = self.play('go spin=10ms sleep=5ms spin=5ms')
        wanted = (0, 1024) if kernel_has('UCLAMP_TASK') else (-1, -1)
        for events in trace.events('task_load')[:-1], trace.events('cpu_load'):
            self.assertEqual({(e.uclamp_min, e.uclamp_max) for e in events}, {wanted})

    def test_uclampset_shows_on_the_task_and_its_queue(self):
        if not kernel_has('UCLAMP_TASK'):
            self.skipTest('this kernel has no utilization clamps')
        for low, high in (300, 700), (0, 0):
            trace = self.play('go sleep=5ms spin=40ms sleep=5ms',
                              wrapper=('uclampset', '-m', str(low), '-M', str(high)))
            events = trace.events('task_load', pid=self.actor.pid)[:-1]
            self.assertEqual({(e.uclamp_min, e.uclamp_max) for e in events}, {(low, high)})
            self.assertTrue(where(self.late(trace.events('cpu_load'), 'spin'),
                                  uclamp_min=low, uclamp_max=high))
            self.doCleanups()

    def test_real_time_load_has_only_a_utilization(self):
        trace = self.play('fifo=1 go spin=64ms', signals='cpu_load')
        last = self.late(trace.events('cpu_load', **{'class': 'rt'}), 'spin')[-1]
        # Two half-lives of 32 ms, less up to a tick.
        self.assertAlmostEqual(last.util_avg, 760, delta=50, msg=last)
        self.assertEqual((last.load_avg, last.runnable_avg, last.util_est), (-1, -1, -1))
        self.assertEqual({e.event for e in trace.events()}, {'cpu_load'})

    def test_deadline_and_interrupt_load(self):
        trace = self.play('go spin=40ms', signals='cpu_load', wrapper=(
            'chrt', '-d', '-T', str(5 * MS), '-P', str(10 * MS), '0'))
        self.assertIn(self.late(trace.events('cpu_load', **{'class': 'dl'}), 'spin')[-1].util_avg,
                      range(150, 600))
        self.assertEqual(bool(trace.events('cpu_load', **{'class': 'irq'})),
                         kernel_has('IRQ_TIME_ACCOUNTING'))

    def test_no_event_repeats_the_last(self):
        trace = self.play('go repeat=40 sleep=2ms end spin=20ms')
        events = trace.events('cpu_load')
        self.assertGreater(len(events), 40)
        for name in {e['class'] for e in events}:
            self.assertNoRepeats(where(events, **{'class': name}), VALUES)
        self.assertNoRepeats(trace.events('task_load'), TASK_VALUES)

    def test_nr_running_is_an_unbroken_curve(self):
        self.load('sched_load', signals='cpu_nr_running')
        scene = self.scene()
        for n in range(5):
            scene.add(f'runner{n}', 'go until=30ms')
        trace = self.trace()
        scene.play()
        events = trace.events('cpu_nr_running')
        self.assertGreaterEqual(max(e.nr_running for e in events), 5)
        for before, after in zip(events, events[1:]):
            self.assertEqual(before.nr_running + after.change, after.nr_running, after)

    def test_no_rate_limit_unless_asked_and_then_it_is_counted(self):
        trace = self.play('go repeat=1000 sleep=50us end', signals='cpu_nr_running')
        self.assertEqual((self.tracker['max_rate'], self.tracker.stats().rate_limited), ('0', 0))
        self.assertGreater(trace.written(), 1500)

        self.tracker['tracking_on'] = 0
        self.tracker.set(max_rate=50, reset=1)
        trace.clear()
        self.tracker['tracking_on'] = 1
        scene = self.scene()
        scene.add('subject', 'go repeat=500 sleep=50us end')
        scene.play()
        # The next event tells of those that were held back last.
        self.tracker['max_rate'] = 0
        time.sleep(0.001)
        self.tracker['tracking_on'] = 0
        stats, events = self.tracker.stats(), trace.events()
        self.assertGreater(stats.rate_limited, 500)
        self.assertEqual((len(events), sum(e.skipped for e in events)),
                         (stats.reported, stats.rate_limited))

    def test_task_filters(self):
        tracker, scene = self.load('sched_load', signals='task_load'), self.scene()
        group = scene.cgroup('loaded')
        script = 'go spin=3ms sleep=2ms'
        for knob in 'pid', 'comm', 'cgroup':
            scene.add('other', script)
            actor = scene.add('a b', script, cgroup=group)
            tracker[knob] = {'pid': actor.pid, 'comm': 'a?b', 'cgroup': '/loaded'}[knob]
            trace = self.trace()
            scene.play()
            self.assertEqual({(e.pid, e.comm, e.cgroup) for e in trace.events()},
                             {(actor.pid, r'a\x20b', group.stat().st_ino)}, knob)
            tracker[knob] = ''

    def test_without_btf_tasks_are_still_streamed(self):
        self.hide_btf()
        self.assertTrue(insmod('sched_load', check=False, signals='cpu_load').returncode)
        self.assertFalse(loaded('sched_load'))
        with KernelLog() as log:
            trace = self.play('go spin=10ms')
        self.assertEqual(len([line for line in log.lines if 'BTF' in line]), 1)
        self.assertEqual({e.event for e in trace.events()}, {'task_load'})
        stats = self.tracker.stats()
        self.assertEqual((stats.unhooked_task_load, stats.unhooked_cpu_load), (0, 1))
        with self.assertRaises(OSError) as refusal:
            self.tracker['signals'] = 'cpu_nr_running'
        self.assertEqual(refusal.exception.errno, errno.ENODEV)


class Cpus(LoadTest):
    machine = SMP

    def test_cpus_chooses_the_cpu_that_a_sample_is_about(self):
        trace = self.play('cpu=1 go spin=10ms cpu=2 spin=10ms cpu=3 spin=10ms', cpus=2)
        self.assertEqual({(e.event, e.cpu) for e in trace.events()},
                         {('task_load', 2), ('cpu_load', 2), ('cpu_nr_running', 2)})

    def test_a_steady_value_is_given_once_to_each_recording(self):
        # The balancer keeps updating the deadline class's average, which stays at 0.
        self.load('sched_load', signals='cpu_load', cpus=1)
        trace, scene = self.trace(), self.scene()
        for recording in range(2):
            write(trace.path / 'events/enable', 0)
            scene.add('before', 'cpu=1 go spin=2ms sleep=2ms')
            scene.play()
            trace.clear()
            write(trace.path / 'events/latency_tracker/enable', 1)
            scene.add('during', 'cpu=1 go repeat=15 spin=4ms sleep=20ms end')
            scene.play()
            self.assertEqual([e.util_avg for e in trace.events(**{'class': 'dl'})], [0])


@slow
class Races(GuestTest):
    machine = PARALLEL

    def test_each_task_ends_once_while_tasks_move_and_the_balancer_is_rehooked(self):
        tracker = self.load('sched_load', signals='task_load', comm='mover')
        balance = self.load('load_balance', threshold=0, max_rate=100)
        scene, trace = self.scene(), self.trace('latency_tracker/task_load', size_kb=4096)
        for n in range(3):
            scene.add('mover', f'go repeat=15 cpu={n} fork=1 cpu=3 sleep=1ms cpus=15 fork=1 end')
        scene.start()
        for phases in 'all', 'nohz', 'pick_next,domains':
            balance['phases'] = phases
        scene.finish()
        time.sleep(0.2)
        events = trace.events()
        last = {e.pid: e for e in events}
        self.assertEqual(len(last), 3 * 31)
        ends = [e for e in events if not any(values(e, TASK_VALUES))]
        self.assertCountEqual(map(id, ends), map(id, last.values()))
        self.assertEqual((tracker.stats().entries, tracker.dropped()), (0, {}))
