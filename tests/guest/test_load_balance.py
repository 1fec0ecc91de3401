# SPDX-License-Identifier: GPL-2.0
"""load_balance, against the balancer's own counts and a phase that is made slow."""
import errno
import os
import time
from collections import Counter
from pathlib import Path

from harness import SMP, TURN, GuestTest, only_on
from system import DEBUGFS, MS, KernelLog, insmod, kernel_has, loaded, run, where, write

EVENT = 'load_balance_latency'
DEFAULT = ('nohz', 'softirq', 'domains', 'attempt')
ALL = DEFAULT + ('newidle', 'balance_fair', 'pick_next')
SLOW = '/sys/module/slow_function/parameters/delay_us'


def schedstat():
    """The kernel's counts of attempts and of tasks moved, by (CPU, idle type)."""
    lines = [line.split() for line in Path('/proc/schedstat').read_text().splitlines()]
    version = int(lines[0][1])
    types = ('idle', 'busy', 'newly_idle') if version < 16 else ('busy', 'idle', 'newly_idle')
    first, width, gained = (2, 8, 4) if version < 17 else (3, 11, 7)
    attempts, moved = Counter(), Counter()
    for words in lines:
        if words[0].startswith('cpu'):
            cpu = int(words[0][3:])
        elif words[0].startswith('domain'):
            for n, idle in enumerate(types):
                attempts[cpu, idle] += int(words[first + n * width])
                moved[cpu, idle] += int(words[first + n * width + gained])
            # Tasks that active balancing pushes, after the attempt, are counted there too.
            moved[cpu, 'idle'] -= int(words[first + len(types) * width + 2])
    return attempts, moved


def probed():
    """The functions that have a return probe."""
    lines = Path('/sys/kernel/debug/kprobes/list').read_text().splitlines()
    return sorted(line.split()[2].split('+')[0] for line in lines if line.split()[1] == 'r')


def first_symbol(*names):
    found = run('grep', '-owF', *(f'-e{name}' for name in names), '/proc/kallsyms').stdout.split()
    return next(name for name in names if name in found)


class BalanceTest(GuestTest):
    machine = SMP

    def crowd(self):
        """Four tasks start on CPU 1 and are then free to go, which only the balancer can do."""
        scene = self.scene()
        for n in range(4):
            scene.add(f'crowd{n}', 'cpu=1 go yield cpus=15 until=40ms repeat=3 sleep=2ms end')
        return scene

    def crowd_until_nohz(self):
        """Returns the last scene and all events, once one CPU has balanced for another."""
        trace = self.trace()
        # An idle CPU is kicked only if a tick finds the crowd before it has spread.
        for _ in range(10):
            scene = self.crowd()
            scene.play()
            events = trace.events(EVENT)
            if where(events, phase='nohz') and any(
                    e.lb_cpu != e.cpu for e in where(events, phase='domains')):
                break
        return scene, events


class Balancing(BalanceTest):
    def test_attempts_and_moves_are_those_of_schedstat(self):
        tracker = self.load('load_balance', threshold=0, max_rate=0, stacks=0)
        trace, scene = self.trace(), self.crowd()
        self.addCleanup(write, '/proc/sys/kernel/sched_schedstats', 0)

        # The balancer never rests, so the kernel's counts start and stop inside our trace,
        # and the two may differ by what happens just then.
        before, times = schedstat(), [time.monotonic_ns()]
        write('/proc/sys/kernel/sched_schedstats', 1)
        times.append(time.monotonic_ns())
        scene.play()
        times.append(time.monotonic_ns())
        write('/proc/sys/kernel/sched_schedstats', 0)
        times.append(time.monotonic_ns())
        attempts, moved = (new - old for new, old in zip(schedstat(), before))

        events = trace.events(EVENT, phase='attempt')
        surely = [e for e in events if times[1] < e.time - e.delay_ns and e.time < times[2]]
        perhaps = [e for e in events if times[0] <= e.time and e.time - e.delay_ns <= times[3]]
        self.assertGreater(len(surely), 5)
        self.assertGreater(sum(e.moved for e in surely), 0)
        for cpu, idle in {*attempts, *((e.lb_cpu, e.idle) for e in surely)}:
            least, most = (where(some, lb_cpu=cpu, idle=idle) for some in (surely, perhaps))
            self.assertIn(attempts[cpu, idle], range(len(least), len(most) + 1), (cpu, idle))
            self.assertIn(moved[cpu, idle], range(sum(e.moved for e in least),
                                                  sum(e.moved for e in most) + 1), (cpu, idle))
        self.assertFalse(tracker.dropped().keys() - {'dropped_unpaired', 'dropped_missed'})

    def test_fields_of_the_default_phases(self):
        self.load('load_balance', threshold=0, max_rate=0, stacks=0)
        scene, events = self.crowd_until_nohz()
        self.assertEqual({e.phase for e in events}, set(DEFAULT))
        self.assertTrue(where(events, overloaded=1) and where(events, overloaded=0))
        self.assertTrue([e for e in where(events, phase='domains') if e.lb_cpu != e.cpu])
        for e in events:
            self.assertEqual((e.cpu, e.overutilized, e.misfit_load), (e.on_cpu, 0, 0), e)
            self.assertRegex(e.intervals, r'^\d+:\d+ms$')
            level, ms = map(int, e.intervals[:-2].split(':'))
            self.assertEqual(e.level, level if e.phase == 'attempt' else -1, e)
            # Four CPUs have an interval of at least 4 ms, and a busy factor of 16.
            if e.idle == 'busy':
                self.assertGreaterEqual(ms, 60, e)
                self.assertEqual(e.lb_cpu, e.cpu, e)
            self.assertLessEqual(ms, 400, e)
            if e.phase in ('softirq', 'domains') and e.time - e.delay_ns > scene.start_ns:
                inside = [a for a in where(events, phase='attempt', cpu=e.cpu)
                          if a.idle != 'newly_idle' and e.time - e.delay_ns - 1000 <= a.time
                          and events.index(a) < events.index(e)]
                self.assertGreaterEqual(sum(a.moved for a in inside), e.moved, e)
        self.assertTrue([e for e in events if e.idle == 'idle' and e.intervals.endswith(':8ms')])
        periodic = [e for e in where(events, phase='attempt') if e.idle != 'newly_idle']
        self.assertEqual(sum(e.moved for e in where(events, phase='domains')),
                         sum(e.moved for e in periodic))

    def test_a_slow_softirq_is_reported_with_its_length_and_stack(self):
        self.load('slow_function', softirq=1, function=first_symbol(
            'sched_balance_update_blocked_averages', 'update_blocked_averages'))
        tracker, trace = self.load('load_balance', threshold='30ms'), self.trace()
        scene = self.scene()
        scene.add('busy', 'cpu=1 go repeat=10 spin=5ms sleep=15ms end')
        write(SLOW, 40000)
        scene.play()
        self.assertEqual(Path(SLOW).read_text(), '0\n')
        event = self.one(trace.events(EVENT), phase='softirq')
        self.assertGreaterEqual(event.delay_ns, 40 * MS)
        self.assertLess(event.delay_ns, 40 * MS + 2 * TURN)
        self.assertRegex(event.frames()[0], 'softirq')
        self.assertNotRegex(event.stack, 'rethook|kretprobe')
        self.assertEqual(self.one(tracker.records('worst'), phase='softirq').stack, event.stack)

    def test_missed_calls_are_counted(self):
        if not kernel_has('KPROBES_ON_FTRACE') or kernel_has('PREEMPT_RT'):
            self.skipTest('here no softirq can run on top of a kprobe handler')
        self.load('slow_function', function='hrtimer_nanosleep')
        tracker, scene = self.load('load_balance'), self.scene()
        scene.add('prober', 'cpu=1 go sleep=1ms spin=10ms')
        self.assertEqual(tracker.stats().dropped_missed, 0)
        # The kernel skips every probe that is hit while this one spins, for 150 ms.
        write(SLOW, 150000)
        scene.play()
        time.sleep(0.5)
        self.assertGreater(tracker.stats().dropped_missed, 0)

    def test_cpus_filter(self):
        self.load('load_balance', threshold=0, cpus=1, stacks=0)
        scene, trace = self.crowd(), self.trace()
        scene.play()
        self.assertEqual({e.cpu for e in trace.events(EVENT)}, {1})

    def test_without_btf_private_fields_read_minus_one(self):
        self.hide_btf()
        self.load('load_balance', threshold=0, stacks=0)
        _, events = self.crowd_until_nohz()
        self.assertEqual({e.phase for e in events}, set(DEFAULT))
        self.assertEqual({(e.overloaded, e.overutilized, e.misfit_load, e.intervals)
                          for e in events}, {(-1, -1, -1, -1)})
        self.assertEqual({e.lb_cpu for e in where(events, phase='domains')}, {-1})
        self.assertEqual({e.idle for e in where(events, phase='softirq')}, {'unknown'})
        attempts = where(events, phase='attempt')
        self.assertTrue(all(e.lb_cpu in range(4) and e.level >= 0 for e in attempts))
        self.assertGreater(sum(e.moved for e in attempts), 0)


class Hooks(BalanceTest):
    def test_only_chosen_phases_are_hooked(self):
        tracker = self.load('load_balance')
        self.assertEqual(set(tracker['phases'].split(',')), set(DEFAULT))
        default = probed()
        self.assertEqual(len(default), 4)
        self.assertNotRegex(' '.join(default), 'newidle|fair')
        tracker['phases'] = 'Pick_Next, attempt,'
        self.assertEqual(len(probed()), 2)
        self.assertRegex(' '.join(probed()), 'pick_')
        tracker['tracking_on'] = 0
        tracker['phases'] = ','.join(DEFAULT)
        self.assertEqual(probed(), [])
        tracker['tracking_on'] = 1
        self.assertEqual(probed(), default)
        run('rmmod', 'load_balance')
        self.assertEqual(probed(), [])

    def test_each_phase_is_measured_or_named_as_unhooked(self):
        with KernelLog() as log:
            tracker = self.load('load_balance', phases='all')
        # An idle CPU is kicked only if a tick finds the crowd before it has spread.
        for _ in range(10):
            scene = self.crowd()
            # Only a task of a higher class leaves its CPU through balance_fair.
            scene.add('rt', 'cpu=2 fifo=1 go repeat=5 sleep=1ms end')
            scene.play()
            if 'nohz' in {row[3] for row in tracker.histogram()}:
                break
        stats, lines = tracker.stats(), [line for line in log.lines if 'cannot hook' in line]
        unhooked = {phase for phase in ALL if stats[f'unhooked_{phase}']}
        self.assertEqual({row[3] for row in tracker.histogram()}, set(ALL) - unhooked)
        self.assertEqual(unhooked, {'newidle', 'balance_fair'} if
                         os.environ['KERNEL'] == '7.3' else set())
        self.assertEqual(len(lines), bool(unhooked))
        for phase in unhooked:
            self.assertIn(phase, lines[0])

    @only_on('7.3')
    def test_a_load_with_nothing_to_hook_fails_and_leaves_nothing(self):
        with KernelLog() as log:
            self.assertTrue(insmod('load_balance', check=False, phases='newidle').returncode)
        self.assertRegex(self.one_line(log), r'cannot hook newidle \(sched_balance_newidle')
        self.assertFalse(loaded('load_balance') or (DEBUGFS / 'load_balance').exists())
        self.assertEqual(probed(), [])

    @only_on('7.3')
    def test_choosing_nothing_that_can_be_hooked_keeps_the_old_phases(self):
        tracker = self.load('load_balance')
        before = tracker['phases'], probed()
        with KernelLog() as log, self.assertRaises(OSError) as refusal:
            tracker['phases'] = 'balance_fair'
        self.assertEqual(refusal.exception.errno, errno.ENODEV)
        self.assertIn('balance_fair', self.one_line(log))
        self.assertEqual((tracker['phases'], probed()), before)

    def one_line(self, log):
        lines = [line for line in log.lines if line.startswith('load_balance:')]
        self.assertEqual(len(lines), 1, log.lines)
        return lines[0]
