# SPDX-License-Identifier: GPL-2.0
"""oncpu, against runs of known length and a known number of page faults."""
import errno
import os
import re
import time
from pathlib import Path

from harness import ISOLATED, SMP, GuestTest, only_on, slow
from scene import program
from system import KERNEL, MS, TRACEFS, US, KernelLog, insmod, loaded, rmmod, run, write

# A sleep and a wakeup in the kernel, and a report of the run before.
SLACK = 3 * MS if 'debug' in KERNEL else 300 * US

HARDWARE = '''cycles cpu-cycles instructions cache-references cache-misses branches
    branch-instructions branch-misses bus-cycles stalled-cycles-frontend idle-cycles-frontend
    stalled-cycles-backend idle-cycles-backend ref-cycles'''.split()
SOFTWARE = '''cpu-clock task-clock page-faults faults context-switches cs cpu-migrations migrations
    minor-faults major-faults alignment-faults emulation-faults cgroup-switches'''.split()
CACHES = 'L1-dcache L1-icache LLC dTLB iTLB branch node'.split()
USES = 'loads stores prefetches load-misses store-misses prefetch-misses'.split()


class OncpuTest(GuestTest):
    def watch(self, **knobs):
        self.tracker = self.load('oncpu', **{'threshold': '20ms', 'comm': 'faulting', **knobs})
        self.events = self.trace(size_kb=256)
        return self.tracker

    def count(self, pages, cpu=0):
        """The counters over a run with so many page faults. Leaves its event in self.event."""
        self.events.clear()
        run(program('faulter'), cpu, pages, 30 * MS)
        self.event = self.one(self.events.events('oncpu_latency'), comm='faulting', cpu=cpu)
        pairs = (item.split(':') for item in self.event.counters.split(',') if item)
        return {name: int(delta) for name, delta in pairs}

    def refusal(self, knob, value):
        """The one line that is logged as a value is refused. The old value must stay."""
        old = self.tracker[knob]
        with KernelLog() as log, self.assertRaises(OSError) as raised:
            self.tracker[knob] = value
        self.assertEqual(raised.exception.errno, errno.EINVAL)
        self.assertEqual(self.tracker[knob], old)
        lines = [line for line in log.lines if 'oncpu' in line]
        self.assertEqual(len(lines), 1, log.lines)
        return lines[0]

    def fake_pmu(self, **parameters):
        self.load('fake_pmu', **parameters)
        return Path('/sys/module/fake_pmu/parameters')


class Runs(OncpuTest):
    def test_a_run_that_ends_in_sleep(self):
        tracker = self.load('oncpu', comm='hog')
        trace, scene = self.trace(), self.scene()
        hog = scene.add('hog', 'fifo=60 go spin=110ms sleep=20ms spin=30ms sleep=20ms')
        tracker.reset()
        trace.clear()
        scene.play()
        event = self.one(trace.events('oncpu_latency'), pid=hog.pid)
        self.assertNear(event.delay_ns, 110 * MS, SLACK, event)
        self.assertEqual((event.prio, event.preempted, event.counters), (39, 0, ''))
        self.assertCalls(event, 'nanosleep')
        self.assertEqual([n for low, high, n, _ in tracker.histogram()
                          if high >= 30 * MS and low < 40 * MS], [1])
        self.assertEqual(tracker.dropped(), {})

    def test_preemption_breaks_a_run_and_exit_ends_one(self):
        self.watch(comm='hog')
        scene = self.scene()
        hog = scene.add('hog', 'fifo=60 go until=100ms')
        boss = scene.add('boss', 'fifo=70 go at=40ms until=50ms sleep=100ms')
        self.events.clear()
        scene.play()
        first, last = self.events.events('oncpu_latency', pid=hog.pid)
        self.assertEqual((first.preempted, last.preempted), (1, 0))
        (whole,), (gap,) = hog.timed('until'), boss.timed('until')
        self.assertNear(first.delay_ns, gap.start - whole.start, SLACK, first)
        self.assertNear(last.delay_ns, whole.end - gap.end, 4 * SLACK, last)
        self.assertCalls(last, 'do_exit')

    def test_idling_is_no_run(self):
        self.watch(comm='', threshold='200ms')
        self.events.clear()
        time.sleep(1)
        self.assertEqual(self.events.events(pid=0), [])
        self.assertGreater(self.tracker.stats().measured, 0)

    def test_a_run_that_goes_on_times_out_once(self):
        self.watch(comm='hog', timeout='20ms')
        scene = self.scene()
        hog = scene.add('hog', 'fifo=60 go spin=70ms sleep=1ms')
        self.events.clear()
        scene.play()
        event = self.one(self.events.events('oncpu_timeout'), pid=hog.pid, prio=39, partial=0)
        self.assertTrue(20 * MS <= event.delay_ns <= 30 * MS + SLACK, event)


class Counters(OncpuTest):
    def test_page_faults_are_counted_exactly(self):
        self.watch(counters='page-faults,major-faults,cs,cpu-clock')
        for pages in 0, 1, 300:
            counts = self.count(pages)
            self.assertNear(counts.pop('cpu-clock'), self.event.delay_ns, context=self.event)
            self.assertEqual(counts, {'page-faults': pages, 'major-faults': 0, 'cs': 1})

    def test_names_as_people_type_them(self):
        tracker = self.watch()
        tracker['counters'] = b' Faults , 0x0,TASK-CLOCK,0,\r\n'
        counts = self.count(7)
        self.assertNear(counts.pop('TASK-CLOCK'), self.event.delay_ns, context=self.event)
        self.assertEqual(counts, {'Faults': 7})
        for none in '', '0', '0x0':
            tracker['counters'] = 'faults'
            tracker['counters'] = none
            self.assertEqual(self.count(1), {})

    def test_a_refusal_keeps_the_old_set_counting(self):
        self.watch(counters='minor-faults')
        for name in ('cycels', 'r', '0x', 'r1g', '12', 'r' + '1' * 17, 'LLC-', 'LLC-loads-misses',
                     'dummy', 'cycles:u', 'x' * 400):
            self.assertRegex(self.refusal('counters', f'cs,{name}'),
                             f'counters accepts .*, not "{name[:64]}"')
        self.assertIn('at most 4', self.refusal('counters', 'cs,cs,cs,cs,cs'))
        if not list(Path('/sys/bus/event_source/devices').glob('armv8*')):
            for name in 'cycles', 'LLC-load-misses', 'r1a8':
                self.assertIn(f'{name} on CPU 0: it does not have this event',
                              self.refusal('counters', f'cs,{name}'))
        self.assertEqual(self.count(40), {'minor-faults': 40})

    def test_a_refusal_fails_the_load(self):
        for tracking_on in 0, 1:
            for names in 'cycels', 'cs,cs,cs,cs,cs', 'cs,node-prefetch-misses':
                done = insmod('oncpu', check=False, counters=names, tracking_on=tracking_on)
                self.assertIn('Invalid', done.stderr)
                self.assertFalse(loaded('oncpu'))

    def test_a_run_older_than_its_counter_is_not_given_a_count(self):
        self.watch(comm='', pid=os.getpid(), threshold=0)
        self.tracker['counters'] = 'cpu-clock'
        time.sleep(0.05)
        time.sleep(0.05)
        counts = [e.counters for e in self.events.events('oncpu_latency', pid=os.getpid())
                  if e.counters]
        self.assertEqual(counts[0], 'cpu-clock:-1')
        self.assertGreater(int(counts[1].split(':')[1]), 0)


@only_on('6.1', '6.12', '6.12-rt', '7.3', 'debug')
class Hardware(OncpuTest):
    """Under a PMU of four counters that count nanoseconds."""

    def assertCounting(self, names):
        counts = self.count(0)
        self.assertEqual(','.join(counts), names)
        for count in counts.values():
            self.assertNear(count, self.event.delay_ns, context=self.event)

    def test_a_full_set_can_replace_another(self):
        self.fake_pmu()
        self.watch(counters='cycles,instructions,r1a8,LLC-loads')
        self.assertCounting('cycles,instructions,r1a8,LLC-loads')
        self.tracker['counters'] = 'branches,0x11,dTLB-stores,ref-cycles'
        self.assertCounting('branches,0x11,dTLB-stores,ref-cycles')

    def test_more_events_than_free_counters(self):
        self.fake_pmu(reserved=2)
        self.watch(counters='cycles,instructions')
        self.assertIn('r3 on CPU 0: no hardware counter is free',
                      self.refusal('counters', 'r1,r2,r3'))
        self.assertCounting('cycles,instructions')

    def test_counters_are_closed_while_tracking_is_off(self):
        users = self.fake_pmu().parent / 'refcnt'
        self.watch(counters='cycles')
        self.assertEqual(users.read_text(), '1\n')
        self.tracker.set(tracking_on=0, counters='branches')
        self.assertEqual(users.read_text(), '0\n')
        self.tracker['tracking_on'] = 1
        self.assertCounting('branches')
        rmmod('oncpu')
        self.assertEqual(users.read_text(), '0\n')

    def encodings(self, names):
        """The type and config that oncpu asks perf for, by name."""
        write(TRACEFS / 'kprobe_events', 'p:oncpu/open perf_event_create_kernel_counter '
              'kind=+0($arg1):u32 config=+8($arg1):u64')
        self.addCleanup(write, TRACEFS / 'kprobe_events', '')
        self.fake_pmu()
        tracker, trace = self.load('oncpu', cpus=0), self.trace('oncpu/open')
        for i in range(0, len(names), 2):
            tracker['counters'] = ','.join(names[i:i + 2])
        found = re.findall(r'kind=(\d+) config=(\d+)', trace.text())
        self.assertEqual(len(found), len(names))
        return {name: (int(kind), int(config)) for name, (kind, config) in zip(names, found)}

    @only_on('6.12')
    def test_encodings_are_those_of_perf_stat(self):
        # perf does not let these be named, though it has the numbers for them.
        unnamed = {'L1-icache-store': 0x101, 'iTLB-store': 0x104, 'iTLB-prefetch': 0x204,
                   'branch-store': 0x105, 'branch-prefetch': 0x205}
        wanted = {'0x1A8': (4, 0x1a8), 'r0x1a8': (4, 0x1a8), 'llc-LOADS': (3, 2)}
        for name, config in unnamed.items():
            wanted[name + ('es' if name.endswith('h') else 's')] = (3, config)
            wanted[name + '-misses'] = (3, config | 0x10000)
        names = [*HARDWARE, *SOFTWARE, *(f'{cache}-{use}' for cache in CACHES for use in USES),
                 'r1a8', 'rfedcba9876543210']
        names = [name for name in names if name not in wanted]

        shown = run('perf', 'stat', '-vv', '-e', ','.join(names), 'true').stderr
        attrs = re.findall(r'^perf_event_attr:\n(.*?)^-----', shown, re.M | re.S)
        self.assertEqual(len(attrs), len(names), shown)
        for name, attr in zip(names, attrs):
            fields = dict(re.findall(r'^ +(type|config) +(\w+)', attr, re.M))
            wanted[name] = (int(fields.get('type', '0'), 0), int(fields.get('config', '0'), 0))
        self.assertEqual(self.encodings(list(wanted)), wanted)


class SeveralCpus(OncpuTest):
    machine = SMP

    def plug(self, cpu, online):
        write(f'/sys/devices/system/cpu/cpu{cpu}/online', online)

    def test_counters_follow_hotplug(self):
        self.addCleanup(self.plug, 3, 1)
        self.addCleanup(self.plug, 2, 1)
        self.plug(3, 0)
        self.watch(counters='faults')
        self.assertEqual(self.count(11, cpu=2), {'faults': 11})
        self.plug(2, 0)
        self.plug(2, 1)
        self.plug(3, 1)
        for cpu in 1, 2, 3:
            self.assertEqual(self.count(20 + cpu, cpu), {'faults': 20 + cpu})

    @only_on('6.1', '6.12', '6.12-rt', '7.3', 'debug')
    def test_a_cpu_that_lacks_an_event(self):
        pmu = self.fake_pmu(lacking_cpu=2)
        self.watch(counters='faults')
        self.assertIn('cycles on CPU 2: it does not have this event',
                      self.refusal('counters', 'cs,cycles'))
        self.assertEqual(self.count(5, cpu=1), {'faults': 5})

        self.tracker.set(cpus='0-1', counters='faults,cycles')
        self.assertIn('cycles on CPU 2', self.refusal('cpus', ''))
        self.assertEqual(self.count(6, cpu=1)['faults'], 6)

        write(pmu / 'lacking_cpu', -1)
        self.tracker['cpus'] = ''
        write(pmu / 'lacking_cpu', 2)
        self.addCleanup(self.plug, 2, 1)
        with KernelLog() as log:
            self.plug(2, 0)
            self.plug(2, 1)
            self.assertEqual(self.count(7, cpu=2), {'faults': -1, 'cycles': -1})
        self.assertIn('CPU 2, which cannot count cycles', ''.join(log.lines))

    def test_a_run_from_before_the_load_is_pending_but_never_measured(self):
        tracker = self.load('oncpu', tracking_on=0, threshold='1ms', comm='hog')
        trace, scene = self.trace(), self.scene()
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {0})
        hog = scene.add('hog', 'cpu=1 fifo=99 go spin=20s')
        scene.start()
        scene.sleep_until(20 * MS)
        tracker['tracking_on'] = 1
        time.sleep(0.02)
        self.assertEqual(self.one(tracker.records('pending'), pid=hog.pid).partial, 1)
        hog.kill()
        self.assertEqual(trace.events('oncpu_latency', pid=hog.pid), [])


@slow
@only_on('6.12')
class Isolated(OncpuTest):
    machine = ISOLATED

    def disturbances(self, action):
        """What ran on the isolated CPU during an action: calls, and other tasks."""
        trace = self.trace('csd/csd_function_entry', 'sched/sched_switch')
        time.sleep(2)
        trace.clear()
        action()
        return [line for line in trace.text().splitlines() if '[003]' in line]

    def test_an_isolated_cpu_counts_only_if_it_is_named(self):
        # Unlike other software events, the clocks patch no kernel code as they open.
        tracker = self.watch()
        self.assertEqual(self.disturbances(lambda: tracker.set(counters='cpu-clock')), [])
        self.assertEqual(self.disturbances(lambda: tracker.set(counters='task-clock')), [])
        self.assertEqual(self.count(1, cpu=3), {'task-clock': -1})
        self.assertNotEqual(self.disturbances(lambda: tracker.set(cpus='3')), [])
        self.assertNear(self.count(1, cpu=3)['task-clock'], self.event.delay_ns)
