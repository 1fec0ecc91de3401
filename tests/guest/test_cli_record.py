# SPDX-License-Identifier: GPL-2.0
"""The command's recordings, as trace-cmd and the command itself read them."""
import json
import os
import signal
import time

from command import CommandTest, command, objects
from harness import only_on, slow
from scene import program
from system import MS, parse_events, run, where
from test_cli_watch import hog_and_victim


class Record(CommandTest):
    def read(self, path):
        return objects(command('report', '--format', 'json', path).stdout)

    @only_on('6.1', '6.12', '6.12-rt', '7.3')
    def test_history_load_and_notes(self):
        scene, path = self.scene(), self.folder / 'a.dat'
        old = scene.add('old', 'go fork=1')
        record = self.start('record', 'wakeup', '--history', '--load', '-e', 'signal:*_generate',
                            '--comm', 'victim', '-o', path)
        victim, hog = hog_and_victim(scene, scene.cgroup('pod'))
        offset = time.time_ns() - time.monotonic_ns()
        scene.play()
        record.end()
        self.assertEqual(os.listdir(self.folder), ['a.dat'])
        self.assertTidy('wakeup', 'sched_load')

        text = run('trace-cmd', 'report', '-N', path).stdout
        for name in ('switch', 'waking', 'wakeup', 'wakeup_new', 'process_fork', 'process_exec',
                     'process_exit', 'process_free', 'process_wait'):
            self.assertIn(f' sched_{name}:', text)
        self.assertIn(' signal_generate:', text)
        self.assertIn(f'hog-{hog.pid} ', text)
        lines = '\n'.join(line for line in text.splitlines() if ' wakeup_latency:' in line)
        theirs = self.one(parse_events(lines), culprit_comm='hog', reason='woken')

        lines = command('report', '--format', 'json', path).stdout.splitlines()
        events = objects('\n'.join(x for x in lines if 'common_pid' not in x))
        ours = self.one(events, delay_ns=theirs.delay_ns, pid=victim.pid, cgroup_path='/pod')
        self.assertNear(ours.delay_ns, 50 * MS)
        self.assertAlmostEqual(ours.time_ns, theirs.time + offset, delta=MS)
        self.one(events, event='knob', tracker='wakeup', name='threshold', value=str(10 * MS))
        self.one(events, event='task', pid=old.pid, tgid=old.pid, exe=str(program('actor')))
        self.assertTrue(where(events, event='task', pid=hog.pid, exe=str(program('actor'))))
        self.assertEqual({e.comm for e in where(events, event='task_load')}, {'victim'})
        self.assertEqual([e['count'] for e in where(events, event='histogram', at='end')
                          if e.low_ns <= ours.delay_ns <= e.high_ns], [1])

    @slow
    def test_an_event_that_prints_kernel_addresses_gets_their_names(self):
        command('record', 'wakeup', '-e', 'hrtimer_start', '-o', self.folder / 'a', '--',
                'sleep', '0.01')
        self.assertIn('function=hrtimer_wakeup',
                      run('trace-cmd', 'report', '-N', self.folder / 'a').stdout)

    def test_a_real_recording_in_each_format(self):
        scene, path = self.scene(), self.folder / 'a.dat'
        record = self.start('record', 'offcpu', 'wakeup', '--history', '--load', '-t', '25ms',
                            '--comm', 'victim,server', '-o', path)
        victim, hog = hog_and_victim(scene)
        take, give = scene.pipe()
        scene.add('server', f'go read={take} nested=30ms sleep=500ms')
        scene.add('client', f'go at=100ms write={give}')
        scene.play()
        record.end(signal.SIGTERM)
        text = command('report', path).stdout
        self.assertRegex(text, r'Worst causes\n.* waiting for a CPU behind hog\n')
        self.assertRegex(text, r'CPU 0 +idle +state 1 [\d.]+%, awake')
        self.assertRegex(command('report', '-f', 'folded', path).stdout,
                         r'(?m)^offcpu;server;.*;main;play;step_nested;.*do_nanosleep.* 30\d\d\d$')
        trace = json.loads(command('report', '-f', 'perfetto', path).stdout)['traceEvents']
        self.assertNear(max(e['dur'] for e in where(trace, name=f'hog[{hog.pid}]', cat='sched')),
                        60000, 2000)
        self.assertTrue(where(trace, ph='s') and where(trace, ph='C', name='CPU 0 nr_running'))

    def test_a_snapshot_ends_at_the_stall_that_matches(self):
        scene, path = self.scene(), self.folder / 's.dat'
        record = self.start('record', 'offcpu', '-t', '10ms', '-b', '64K', '-o', path,
                            '--snapshot=delay_ns > 150ms && comm == "late" && pid > 0'
                            ' && stack ~ "*nanosleep*"')
        late = scene.add('late', 'go sleep=20ms repeat=1000 sleep=10us end sleep=200ms sleep=300ms')
        scene.play()
        self.assertIn(f'late[{late.pid}]  200 ms', record.wait())
        events = self.read(path)
        stalls = where(events, event='offcpu_latency', pid=late.pid)
        self.assertEqual([round(e.delay_ns / MS) for e in stalls], [200])
        switches = where(events, event='sched_switch')
        self.assertTrue(50 < len(switches) < 1000, len(switches))
        self.assertLessEqual(switches[-1].time_ns, stalls[0].time_ns + MS)
        self.assertEqual(where(events, event='lost'), [])

    def test_an_overflow_shows_in_trace_cmd_too(self):
        scene, path = self.scene(), self.folder / 'a.dat'
        record = self.start('record', 'offcpu', '-t', '900us', '--comm', 'storm', '-b', '8K',
                            '-o', path)
        record.process.send_signal(signal.SIGSTOP)
        scene.add('storm', 'go repeat=200 sleep=1ms end')
        scene.play()
        record.process.send_signal(signal.SIGCONT)
        record.end()
        lost = self.one(self.read(path), event='lost', reason='overflow')
        self.assertGreater(lost['count'], 150)
        self.assertIn(f"[{lost['count']} EVENTS DROPPED]", run('trace-cmd', 'report', path).stdout)

    def test_a_failure_leaves_the_old_file(self):
        small = self.folder / 'small'
        small.mkdir()
        run('mount', '-t', 'tmpfs', '-o', 'size=16k', 'small', small)
        self.addCleanup(run, 'umount', small)
        (small / 'a.dat').write_text('precious')
        command('record', 'wakeup', '-d', '10ms', '-o', small / 'a.dat', status=1)
        self.assertEqual([path.read_text() for path in small.iterdir()], ['precious'])
        error = command('record', 'wakeup', '--snapshot=dealy > 1', '-o', small / 'a.dat', status=2)
        self.assertIn('accepts the filter', error.stderr)
        self.assertTidy('wakeup')

    def test_report_reads_what_trace_cmd_recorded(self):
        self.load('offcpu', threshold='20ms', comm='sleeper')
        path = self.folder / 'theirs.dat'
        run('trace-cmd', 'record', '-o', path, '-B', 'theirs', '-e', 'latency_tracker',
            program('actor'), 'sleeper', f'sleep={70 * MS}')
        self.assertNear(self.one(self.read(path), comm='sleeper').delay_ns, 70 * MS)
