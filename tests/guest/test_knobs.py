# SPDX-License-Identifier: GPL-2.0
"""Knobs and filters, through debugfs and as module parameters."""
import os
import stat
from pathlib import Path

from harness import SMP, GuestTest
from system import DEBUGFS, MS, S, TRACKERS, KernelLog, insmod, loaded, rmmod, run, write

FILES = {'stats', 'histogram', 'summary', 'worst', 'pending'}


class Values(GuestTest):
    def test_defaults(self):
        for name, threshold, timeout in (('offcpu', 100 * MS, 0), ('wakeup', 10 * MS, S),
                                         ('softirq', MS, 0), ('lock_contention', MS, S)):
            tracker = self.load(name)
            self.assertEqual([tracker[knob] for knob in ('threshold', 'timeout', 'tracking_on',
                                                         'stacks', 'max_rate', 'group_by', 'cpus')],
                             [str(threshold), str(timeout), '1', '1', '1000', 'caller', ''])

    def test_as_people_type_them(self):
        tracker = self.load('offcpu', threshold='10 ms', states='IO, Sleeping,')
        self.assertEqual((tracker['threshold'], tracker['states']), ('10000000', 'sleeping,io'))
        for knob, typed, read in (
                ('threshold', '1.5ms', 1500000), ('threshold', '7MS', 7000000),
                ('threshold', '010', 10), ('threshold', ' 2 s \r', 2 * S),
                ('threshold', '.5us,', 500), ('threshold', '3µs', 3000),
                ('timeout', '10ms', 10 * MS), ('timeout', '0', 0), ('max_rate', '010', 10),
                ('stacks', 'OFF', 0), ('stacks', 'y\r', 1), ('group_by', ' Task', 'task'),
                ('pid', '1, 020 ,\r', '1,20'), ('pid', '1\n2', '1,2'), ('pid', '', ''),
                ('comm', 'ssh*, Web Content', 'ssh*,Web Content'), ('cpus', '0 - 0,', '0'),
                ('cgroup', '/', '/'), ('states', '', 'sleeping,uninterruptible,io,preempted,'
                                                     'stopped,parked')):
            tracker[knob] = typed
            self.assertEqual(tracker[knob], str(read), f'{knob}={typed!r}')

    def test_bad_values_keep_the_old(self):
        tracker = self.load('offcpu', pid='1,2', timeout='1s')
        for knob, values in {
                'threshold': ('-1', 'abc', '', '1.5', '1,5ms', '5 m', '9' * 20, '9999999999s'),
                'timeout': ('9ms',), 'tracking_on': ('2', '10', ''), 'max_rate': ('-1', '1e3'),
                'max_entries': ('0', '99999999'), 'group_by': ('owner', 'task,kind'),
                'pid': ('0', '1,x', '-4', '1 2', ','.join(['1'] * 129)), 'cpus': ('1', '0-', 'x'),
                'cgroup': ('/no/such',), 'states': ('io,asleep',),
                'comm': ('x' * 200, 'x,' * 3000, 'a'.encode('utf-16-le') * 2)}.items():
            for value in values:
                self.assertRefused(tracker, knob, value)
        self.assertRefused(self.load('softirq'), 'timeout', '1s')

    def test_a_failed_load_leaves_nothing(self):
        with KernelLog() as log:
            done = insmod('offcpu', check=False, comm='bash', threshold='abc')
        self.assertIn('Invalid parameters', done.stderr)
        self.assertTrue(any('offcpu: threshold accepts a duration' in line for line in log.lines))
        self.assertFalse(loaded('offcpu') or (DEBUGFS / 'offcpu').exists())
        self.assertEqual(self.load('offcpu')['comm'], '')

    def test_each_knob_is_a_file_and_a_parameter_for_root_alone(self):
        for name in TRACKERS:
            tracker, parameters = self.load(name), Path('/sys/module', name, 'parameters')
            knobs = {path.name for path in parameters.iterdir()}
            self.assertEqual({path.name for path in tracker.path.iterdir()} - FILES, knobs, name)
            for path in (*parameters.iterdir(), *tracker.path.iterdir()):
                self.assertEqual(stat.S_IMODE(path.stat().st_mode),
                                 0o400 if path.name in FILES else 0o600, path)
            write(parameters / 'max_rate', 77)
            self.assertEqual(tracker['max_rate'], '77')
            for knob in knobs:
                self.assertEqual((parameters / knob).read_text(), tracker[knob] + '\n')
                # What a knob shows, it takes back.
                tracker[knob] = tracker[knob]
            rmmod(name)

    def test_an_ordinary_user_gets_nothing(self):
        self.load('offcpu')
        paths = [DEBUGFS / 'offcpu/worst', DEBUGFS / 'offcpu/pending', DEBUGFS / 'offcpu/comm',
                 '/sys/module/offcpu/parameters/comm', '/sys/kernel/tracing/trace']
        script = ''.join(f'cat {path}; echo 1 >{path};' for path in paths)
        done = run('sh', '-c', script, check=False, user=65534, group=65534, cwd='/')
        self.assertEqual((done.stdout, done.stderr.count('Permission denied')),
                         ('', 2 * len(paths)))


class FilterTest(GuestTest):
    def sleepers(self, tracker, scene):
        """Play the scene, and say whose sleeps of 200 ms were reported. Only those count."""
        trace = self.trace()
        scene.start()
        # The wait for the start may have ended already.
        trace.clear()
        tracker.reset()
        scene.finish()
        long = [event.comm for event in trace.events() if 'futex' in event.stack and
                190 * MS < event.delay_ns < 250 * MS]
        if not any('python' in event.comm for event in trace.events()):
            self.assertEqual(sum(row[2] for row in tracker.histogram() if row[1] > 190 * MS),
                             len([e for e in trace.events() if e.delay_ns > 190 * MS]))
        return sorted(long)


class Filters(FilterTest):
    def test_pid_is_a_thread_or_a_process(self):
        tracker, scene = self.load('offcpu'), self.scene()
        family = scene.add('family', 'go threads=2 futex=200ms end')
        single = scene.add('single', 'go futex=200ms')
        scene.add('other', 'go futex=200ms')
        tracker['pid'] = f'{family.pid},{single.pid}'
        # The main thread waits for the other two.
        self.assertEqual(self.sleepers(tracker, scene), ['family'] * 3 + ['single'])

    def test_comm(self):
        tracker = self.load('offcpu', comm=r'web-*,a\x20b,a-name-of-more-than-15-bytes')
        scene = self.scene()
        for name in 'web-1', 'web', 'a b', 'a-name-of-more-than-15-bytes':
            scene.add(name, 'go futex=200ms')
        self.assertEqual(self.sleepers(tracker, scene), ['a-name-of-more-', r'a\x20b', 'web-1'])

    def test_a_glob_that_starts_with_a_wildcard(self):
        tracker, scene = self.load('offcpu', comm='db,*-worker'), self.scene()
        for name in 'io-worker', 'db', 'db2':
            scene.add(name, 'go futex=200ms')
        self.assertEqual(self.sleepers(tracker, scene), ['db', 'io-worker'])

    def test_a_pid_that_shares_its_low_bits_does_not_match(self):
        tracker, scene = self.load('offcpu'), self.scene()
        wanted, other = (scene.add(name, 'go futex=200ms') for name in ('wanted', 'other'))
        tracker['pid'] = f'{other.pid + (1 << 20)},{wanted.pid}'
        self.assertEqual(self.sleepers(tracker, scene), ['wanted'])

    def test_the_waiters_cgroup_decides(self):
        tracker, scene, trace = self.load('offcpu'), self.scene(), self.trace()
        scene.cgroup('a')
        inner, b = scene.cgroup('a/inner'), scene.cgroup('b')
        for path, wanted in ('/a', 1), ('b/', 0):
            tracker['cgroup'] = path
            take, give = scene.pipe()
            sleeper = scene.add('sleeper', f'go read={take}', inner)
            scene.add('waker', f'go sleep=200ms write={give}', b)
            scene.play()
            events = trace.events(pid=sleeper.pid, waker_comm='waker')
            self.assertEqual([event.cgroup for event in events], [inner.stat().st_ino] * wanted)

    def test_a_cgroup_that_is_made_again_still_matches(self):
        scene = self.scene()
        scene.cgroup('a')
        service = scene.cgroup('a/service')
        tracker = self.load('offcpu', cgroup='/a/service')
        service.rmdir()
        service.mkdir()
        scene.add('restarted', 'go futex=200ms', service)
        scene.add('other', 'go futex=200ms', scene.cgroup('a/service2'))
        scene.cgroup('b')
        scene.add('namesake', 'go futex=200ms', scene.cgroup('b/service'))
        self.assertEqual(self.sleepers(tracker, scene), ['restarted'])

    def test_pid_namespace(self):
        """Events use the host's numbers, and a pid that is given from inside is translated."""
        tracker, scene, trace = self.load('offcpu'), self.scene(), self.trace()
        outer = scene.add('contained', 'go futex=200ms', wrapper=('unshare', '-pf'))
        pid = int(Path(f'/proc/{outer.pid}/task/{outer.pid}/children').read_text())
        inside = ('nsenter', '-t', pid, '-p', 'sh', '-c')
        run(*inside, f'echo 1 >{tracker.path}/pid')
        self.assertEqual(tracker['pid'], str(pid))
        self.assertTrue(run(*inside, f'echo 999 >{tracker.path}/pid', check=False).returncode)
        self.assertEqual(self.sleepers(tracker, scene), ['contained'])
        self.assertEqual({(event.pid, event.tgid) for event in trace.events(comm='contained')},
                         {(pid, pid)})

    def test_a_name_cannot_forge_a_field(self):
        self.load('offcpu')
        scene, trace = self.scene(), self.trace()
        actor = scene.add(os.fsdecode(b'a pid=1\n\\\xff<-'), 'go futex=200ms')
        scene.play()
        # The kernel's own column of names is not ours to escape.
        self.assertIn(rf' comm=a\x20pid\x3d1\x0a\x5c\xff\x3c- pid={actor.pid} ', trace.text())

    def test_fields_serve_ftrace_filters(self):
        self.load('offcpu')
        scene, trace = self.scene(), self.trace()
        trace.filter('latency_tracker/offcpu_latency',
                     'stack ~ "*futex*" && state == "sleeping" && delay_ns > 150000000')
        scene.add('sleeper', 'go sleep=200ms futex=120ms futex=200ms')
        scene.play()
        self.assertNear(self.one(trace.events()).delay_ns, 200 * MS)

    def test_without_stacks(self):
        tracker = self.load('offcpu', stacks=0, comm='sleeper')
        scene, trace = self.scene(), self.trace()
        scene.add('sleeper', 'go futex=200ms')
        scene.play()
        event = trace.events()[-1]
        self.assertEqual((event.stack, event.waker_stack), ('', ''))
        self.assertTrue(any('futex' in row.caller for row in tracker.records('summary')))


class Cpus(FilterTest):
    machine = SMP

    def test_cpus(self):
        tracker, scene = self.load('offcpu', cpus='1-2'), self.scene()
        self.pin(0)
        for cpu in range(4):
            scene.add(f'on{cpu}', f'cpu={cpu} go futex=200ms')
        self.assertEqual(self.sleepers(tracker, scene), ['on1', 'on2'])
