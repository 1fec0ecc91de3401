# SPDX-License-Identifier: GPL-2.0
"""The command's watch, top, locks, metrics and check, against stalls of known cause."""
import fcntl
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

from command import ENVIRONMENT, PROGRAM, CommandTest, command, objects
from disk import NullDisk
from harness import only_on
from scene import nanoseconds, program
from system import MODULES, MS, S, Tracker, insmod, run, where


def hog_and_victim(scene, cgroup=None):
    """The victim waits 50 ms for the CPU."""
    victim = scene.add('victim', 'fifo=10 go at=12ms sleep=20ms', cgroup)
    return victim, scene.add('hog', 'fifo=50 go at=2ms until=62ms sleep=20ms')


def contend(scene, hold=51 * MS):
    """The waiter waits for a mutex, for 1 ms less than it is held."""
    owner = scene.add('owner', f"fifo=10 go {scene.stall('mutex', hold)} sleep=5ms")
    return owner, scene.add('waiter', f"fifo=20 go at=1ms {scene.stall('mutex')}")


class Watch(CommandTest):
    def test_trouble_is_explained_and_sleep_is_not(self):
        self.load('stall')
        scene = self.scene()
        scene.cgroup('shop')
        watch = self.start('watch', '--comm', 'victim,waiter,parent,sleeper')
        victim, hog = hog_and_victim(scene, scene.cgroup('shop/till'))
        scene.play()
        owner, waiter = contend(scene)
        parent = scene.add('parent', 'go vfork=150ms sleep=50ms')
        scene.add('sleeper', 'go sleep=300ms')
        scene.play()
        text = watch.end()
        self.assertRegex(text, rf'\d\d:\d\d:\d\d\.\d{{6}}  victim\[{victim.pid}\]  '
                               r'(49\.\d|50\.\d) ms  waiting for a CPU behind hog\n'
                               r'.*wakeup, woken, CPU 0, cgroup /shop/till\n'
                               r' +time +tasks [\d.]+ ms \(100%\).*\n'
                               rf' +culprit +hog\[{hog.pid}\] ran for')
        self.assertRegex(text, rf'waiter\[{waiter.pid}\] .* waiting for mutex .*test_mutex.*\n.*\n'
                               rf' +owner +owner\[{owner.pid}\]')
        self.assertRegex(text, rf'parent\[{parent.pid}\]  150 ms  blocked in kernel_clone')
        self.assertIn('<- play <- main', text)
        self.assertNotIn('sleeping', text)
        self.assertNotIn('\033', text)
        self.assertTidy('wakeup', 'offcpu', 'lock_contention', 'softirq')

    def test_json_has_the_time_names_and_symbols_and_never_itself(self):
        scene = self.scene()
        watch = self.start('watch', 'OffCPU', '--json', '-t', '20 ms')
        name = 'a "b"=\n\033\udcff<-\\x'
        sleeper = scene.add(name, 'go nested=30ms nested=10ms sleep=20ms nested=40ms',
                            scene.cgroup('pod "1"'))
        offset = time.time_ns() - time.monotonic_ns()
        scene.play()
        time.sleep(3)
        # An open program would keep its file system from being unmounted.
        self.assertNotIn('actor', run('ls', '-l', f'/proc/{watch.process.pid}/fd',
                                      f'/proc/{watch.process.pid}/map_files').stdout)
        events = objects(watch.end(signal.SIGTERM))
        self.assertEqual(where(events, tgid=watch.process.pid), [])
        mine = [e for e in where(events, pid=sleeper.pid) if 'middle_frame' in e.user_stack]
        # The second is named though the process has exited by then.
        self.assertEqual(len(mine), 2, events)
        for event, timing in zip(mine, sleeper.timed('nested')[::2]):
            self.assertNear(event.delay_ns, timing.ns)
            self.assertAlmostEqual(event.time_ns, timing.end + offset, delta=MS)
            self.assertEqual((event.event, event.comm, event.cgroup_path),
                             ('offcpu_latency', 'a "b"=\n\033\\xff<-\\x5cx', '/pod "1"'))
            self.assertIn('do_nanosleep', event.stack)

    def test_a_command_is_followed_with_its_children(self):
        scene = self.scene()
        scene.add('stranger', 'go repeat=100000 sleep=30ms end')
        scene.start()
        script = nanoseconds(f"({program('actor')} grandchild sleep=30ms; true); exit 7")
        done = command('watch', 'offcpu', 'syscalls', '--json', '-t', '25ms', '--',
                       'sh', '-c', script, status=7)
        events = objects(done.stdout)
        self.assertLessEqual({e.comm for e in events}, {'sh', 'actor', 'grandchild'})
        self.assertNear(self.one(events, event='offcpu_latency', comm='grandchild').delay_ns,
                        30 * MS)
        self.assertEqual(self.one(events, event='syscalls_latency', comm='grandchild').syscall,
                         'clock_nanosleep')

    def test_every_tracker_that_is_loaded_is_watched(self):
        device = NullDisk(120 * MS)
        self.addCleanup(device.close)
        self.load('stall')
        for name in 'syscalls', 'oncpu':
            self.load(name)
        scene = self.scene()
        watch = self.start('watch', '--comm', 'reader,spinner')
        disk = scene.open(device.path, os.O_RDONLY | os.O_DIRECT)
        scene.add('reader', f'go disk={disk} sleep=300ms')
        scene.add('spinner', f"fifo=10 go at=150ms {scene.stall('in_kernel', 110 * MS)} sleep=1ms")
        scene.play()
        text = watch.end()
        for line in (r'reader.* 120 ms  waiting for a read on \w+\n.*\n.* device 120 ms \(100%',
                     r'reader.* 12\d ms  in system call pread64, io',
                     r'spinner.* 110 ms  in system call write',
                     r'spinner.* 110 ms  running without a break'):
            self.assertRegex(text, line)
        self.assertNotIn('sleeping', text)

    def test_events_and_losses_add_up_to_the_waits(self):
        scene = self.scene()
        watch = self.start('watch', 'offcpu', '--json', '-t', '900us', '--comm', 'storm',
                           '-b', '8K', '--set', 'offcpu.max_rate=100')
        watch.process.send_signal(signal.SIGSTOP)
        scene.add('storm', 'go repeat=300 sleep=1ms end')
        scene.play()
        made = Tracker('offcpu').stats().over_threshold
        watch.process.send_signal(signal.SIGCONT)
        events = objects(watch.end())
        lost = where(events, event='lost')
        self.assertGreaterEqual(made, 300)
        self.assertEqual({e.reason for e in lost}, {'overflow', 'rate_limit'})
        self.assertEqual(len(events) - len(lost) + sum(e['count'] for e in lost), made)

    def test_a_tracker_from_outside_the_tree(self):
        self.load('example')
        text = command('watch', 'example', '--json', '--', 'sh', '-c',
                       'echo 25 >/sys/module/example/parameters/work').stdout
        self.assertNear(self.one(objects(text), tracker='example').delay_ns, 25 * MS)
        error = command('watch', 'exampel', status=2).stderr
        self.assertRegex(error, "no tracker 'exampel'; choose from: .*offcpu.*wakeup.*example")


class Tables(CommandTest):
    def test_top_prints_one_summary(self):
        self.load('stall')
        scene = self.scene()
        top = self.start('top', 'wakeup', 'lock_contention', '-d', '1h', '--comm', 'victim,waiter')
        victim, hog = hog_and_victim(scene)
        scene.play()
        _, waiter = contend(scene, 20 * S)
        scene.start()
        scene.sleep_until(100 * MS)
        text = top.end()
        scene.finish()
        self.assertRegex(text, r'\n  wakeup +\d+ .* (49\.\d|50\.\d) ms\n')
        self.assertRegex(text, r'33.6 ms - 67.1 ms +1 \|#')
        self.assertRegex(text, rf'in progress\n.* waiter\[{waiter.pid}\] waiting for mutex')
        self.assertRegex(text, rf'Victims\n.* victim\[{victim.pid}\]')
        self.assertRegex(text, rf'Culprits\n.* hog\[{hog.pid}\]')
        self.assertNotIn('all tasks', text)

    def test_top_on_a_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack('4H', 30, 100, 0, 0))
        top = subprocess.Popen([PROGRAM, 'top', 'wakeup', 'offcpu'], stdin=theirs, stdout=theirs,
                               env=dict(ENVIRONMENT, TERM='vt100'))
        self.addCleanup(top.terminate)
        os.close(theirs)

        def expect(text):
            seen = b''
            while text not in seen:
                seen += os.read(ours, 65536)

        expect(b'Histogram of wakeup')
        scene = self.scene()
        hog_and_victim(scene)
        scene.play()
        expect(b'Culprits')
        os.write(ours, b'\tq')
        expect(b'Histogram of offcpu')
        self.assertEqual(top.wait(), 0)
        self.assertTidy('wakeup', 'offcpu')

    def count_locks(self, *words):
        """Contentions of 50 and 20 ms, and one that is still open."""
        scene = self.scene()
        locks = self.start('locks', *words)
        for hold in 51 * MS, 21 * MS:
            contend(scene, hold)
            scene.play()
        contend(scene, 20 * S)
        scene.start()
        scene.sleep_until(100 * MS)
        text = locks.end()
        scene.finish()
        return text

    def test_locks_from_the_summary(self):
        self.load('stall')
        text = self.count_locks('--by', 'lock', '-n', '1')
        self.assertRegex(text, r'avg wait +open +type +lock\n +3 .* 1  mutex +0x\w+ test_mutex\n')
        self.assertTidy('lock_contention')
        text = self.count_locks('--by', 'cgroup')
        self.assertRegex(text, r'cgroup\n +\d+ .* 1  \S*mutex\S* +/\n')

    def test_locks_on_a_shared_tracker(self):
        self.load('stall')
        tracker = self.load('lock_contention', group_by='cgroup')
        text = self.count_locks('--by', 'task', '--sort', 'max', '--comm', 'waiter')
        rows = re.findall(r' 1 +([\d.]+) ms .* (\d)  mutex +waiter\[', text)
        self.assertEqual([(round(float(ms), -1), still) for ms, still in rows[1:]],
                         [(50, '0'), (20, '0')], text)
        self.assertEqual(rows[0][1], '1')
        self.assertEqual((tracker['group_by'], tracker['threshold'], tracker['max_rate']),
                         ('cgroup', str(MS), '1000'))

    def test_metrics_agree_with_the_tracker(self):
        wakeup = self.load('wakeup', group_by='cgroup', comm='victim')
        scene, path = self.scene(), self.folder / 'lt.prom'
        hog_and_victim(scene, scene.cgroup('a"\\b'))
        scene.play()
        command('metrics', '-o', path)
        # The test with a real Prometheus goes on from here.
        shutil.copy(path, '/out/latency-tracker.prom')
        self.assertEqual(os.listdir(self.folder), ['lt.prom'])
        self.assertEqual(path.stat().st_mode & 0o777, 0o644)
        samples = dict(line.removeprefix('latency_tracker_').rsplit(' ', 1)
                       for line in path.read_text().splitlines() if line[0] != '#')
        woken = '{tracker="wakeup",kind="woken"'
        buckets = {key.split('"')[-2]: int(count) for key, count in samples.items()
                   if key.startswith('wait_seconds_bucket' + woken)}
        self.assertEqual(list(buckets.values()), sorted(buckets.values()))
        self.assertEqual(buckets['0.067108864'] - buckets['0.033554432'], 1)
        self.assertEqual(buckets['+Inf'], sum(r[2] for r in wakeup.histogram() if r[3] == 'woken'))
        self.assertEqual(sum(round(float(v) * S) for k, v in samples.items() if '_sum' in k),
                         wakeup.stats().total_ns)
        self.assertEqual(samples['lost_total{tracker="wakeup",reason="dropped_full"}'], '0')
        stalled = samples['cgroup_stall_seconds_total{tracker="wakeup",cgroup="/a\\"\\\\b"}']
        self.assertNear(float(stalled) * S, 50 * MS)


class Check(CommandTest):
    @only_on('6.1', '6.12', '6.12-rt', '7.3')
    def test_all_is_well_and_nothing_stays(self):
        self.unload_core()
        text = command('check').stdout
        self.assertRegex(text, r'ok +wakeup loads\n(.*\n)*? +wakeup_latency: comm pid .* delay_ns')
        self.assertRegex(text, r'was reported:\n\n.* sleep\[\d+\]  120 ms  sleeping')
        self.assertTidy('latency-tracker')

    def install(self, tracker, options):
        """Returns an environment in which the command finds only this tracker, installed."""
        self.unload_core()
        modules = Path('/lib/modules', os.uname().release)
        (modules / 'updates').mkdir(parents=True)
        self.addCleanup(shutil.rmtree, modules)
        for name in 'latency-tracker.ko', f'trackers/{tracker}.ko':
            shutil.copy(MODULES / name, modules / 'updates')
        run('depmod')
        file = Path('/run/modprobe.d/tracker.conf')
        file.parent.mkdir(exist_ok=True)
        file.write_text(f'options {tracker} {options}\n')
        self.addCleanup(file.unlink)
        return dict(ENVIRONMENT, LATENCY_TRACKER_MODULES='')

    def test_installed_modules_get_their_options(self):
        done = command('watch', '-d', '1ms', env=self.install('wakeup', 'threshold=7ms'))
        self.assertIn('watching wakeup over 7.00 ms\n', done.stderr)
        self.assertTidy('wakeup', 'latency-tracker')

    def test_filters_of_the_users_own_are_no_failure(self):
        installed = self.install('offcpu', 'states=uninterruptible,io comm=nginx')
        self.assertIn('was reported', command('check', env=installed).stdout)
        insmod('latency-tracker')
        tracker = self.load('offcpu', states='io')
        self.assertRegex(command('check', env=installed).stdout,
                         'note +no stall was provoked: offcpu is in use, with states set')
        self.assertEqual(tracker['states'], 'io')

    def test_what_is_in_the_way(self):
        hide = ('unshare', '-m', 'sh', '-c', 'umount /sys/kernel/debug && exec "$@"', 'sh')
        self.assertIn('mount -t debugfs', command('check', wrapper=hide, status=1).stdout)
        self.assertIn('--pid=host', command('watch', wrapper=('unshare', '-pf', '--mount-proc'),
                                            status=1).stderr)
        trackers = self.folder / 'trackers'
        trackers.mkdir()
        for path in self.folder / 'latency-tracker.ko', trackers / 'offcpu.ko':
            path.write_bytes(b'for another kernel' * 100)
        self.assertRegex(command('check', '--modules', self.folder, status=1).stdout,
                         r'FAILED +offcpu does not load(.*\n)+.*make modules')
