# SPDX-License-Identifier: GPL-2.0
"""Everything at once. What judges these is the debug kernel: a warning or a leak ends the run."""
import contextlib
import errno
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from multiprocessing import get_context
from pathlib import Path

import loader
from disk import NullDisk
from harness import PARALLEL, SMP, GuestTest, only_on, torture
from system import DEBUGFS, MS, TRACKERS, Trace, Tracker, loaded, rmmod, run, write

MINUTES = float(os.environ.get('MINUTES', 30))
SEED = int(os.environ.get('SEED', 1))
SETTINGS = f'MINUTES={MINUTES} SEED={SEED}'

FILES = ('stats', 'histogram', 'summary', 'worst', 'pending')
STRESSORS = ('switch', 'yield', 'fork', 'pthread', 'mmap', 'vm', 'futex', 'flock', 'hdd', 'udp')

# Values for each knob that has more to take than its own old value and garbage.
VALUES = {
    'threshold': (0, 0, 0, '100us'), 'timeout': (0, '10ms', '1s'), 'tracking_on': (0, 1, 1, 1),
    'max_rate': (0, 1, 100, 1000), 'max_entries': (16, 32768, 32768), 'reset': (1,),
    'stacks': (0, 1), 'user_stacks': (0, 1), 'pid': ('', '', '1,2'), 'comm': ('', '', 'stress*'),
    'cgroup': ('', '/'), 'cpus': ('', '', '0-1'), 'prio': ('', 'rt'), 'period': ('4ms', '20ms'),
    'group_by': ('caller', 'task', 'cgroup', 'kind', 'lock', 'owner', 'culprit', 'vector'),
    'states': ('', 'io,preempted'), 'phases': ('', 'attempt', 'wait'), 'types': ('', 'mutex'),
    'locks': ('', '', 'mmap_lock'), 'slabs': ('', '', 'dentry'), 'inject': ('', 'mmap_lock@1us'),
    'counters': ('', 'faults,cs'), 'devices': ('', 'scratch0'), 'numbers': ('', '0-100'),
}

# What a file may answer while its module comes and goes.
GONE = (errno.ENOENT, errno.EIO, errno.ENODEV)


def at_threshold_0(name):
    return '' if name == 'sched_load' else 'threshold=0'


@contextlib.contextmanager
def allowing(*errors):
    try:
        yield
    except OSError as error:
        if error.errno not in errors:
            raise


def write_knob(dice):
    name = dice.choice(TRACKERS)
    with allowing(errno.EINVAL, *GONE):
        folder = dice.choice((DEBUGFS / name, Path('/sys/module', name, 'parameters')))
        knobs = sorted(set(os.listdir(folder)) - set(FILES))
        for knob in dice.sample(knobs, min(len(knobs), 3)):
            garbage = dice.randrange(8) == 0
            write(folder / knob, 'x-@,=' if garbage else dice.choice(VALUES.get(knob, ('',))))


def read_files(dice):
    name = dice.choice(TRACKERS)
    for file in FILES:
        with allowing(*GONE):
            text = (DEBUGFS / name / file).read_text()
            uptime = time.monotonic_ns()
            for field, ns in re.findall(r'(\w+_ns)[= ](\d+)', text):
                assert field in ('time_ns', 'total_ns') or int(ns) <= uptime, (name, file, text)


def record(dice):
    run('trace-cmd', 'start', '-B', 'torture', '-b', 64, '-e', 'latency_tracker')
    time.sleep(dice.uniform(0.5, 4))
    run('trace-cmd', 'stop', '-B', 'torture')
    text = run('trace-cmd', 'show', '-B', 'torture').stdout
    assert max(map(int, re.findall(r' \w+_ns=(\d+)', text)), default=0) <= time.monotonic_ns()
    write('/sys/kernel/tracing/instances/torture/events/enable', 0)


def hotplug(dice):
    online = f'/sys/devices/system/cpu/cpu{dice.randrange(1, os.cpu_count())}/online'
    for value in 0, 1:
        write(online, value)
        time.sleep(dice.uniform(0, 2))


def cycle(dice, name):
    """Unload and load a tracker, perhaps with a file held open or a bad parameter in between."""
    with contextlib.ExitStack() as stack:
        if dice.randrange(3) == 0:
            file = dice.choice(sorted(os.listdir(DEBUGFS / name)))
            held = os.open(DEBUGFS / name / file, os.O_RDONLY)
            stack.callback(os.close, held)
            stack.callback(read_held, held)
        assert loader.unload(name) == 0, name
        assert not (DEBUGFS / name).exists(), name
    if dice.randrange(5) == 0:
        assert loader.load(name, 'cpus=0 max_rate=x') == errno.EINVAL, name
    assert loader.load(name, at_threshold_0(name)) == 0, name


def read_held(fd):
    with allowing(*GONE):
        os.read(fd, 4096)


def reload(dice):
    cycle(dice, dice.choice(TRACKERS))
    time.sleep(dice.uniform(0, 2))


def repeat(action, end):
    """Returns how often it ran, which is at least once."""
    dice, rounds = random.Random(f'{SEED} {action.__name__}'), 0
    while not rounds or time.monotonic() < end:
        action(dice)
        rounds += 1
        time.sleep(0.05)
    return rounds


def workers(stress):
    return Path(f'/proc/{stress.pid}/task/{stress.pid}/children').read_text().split()


def stop(stress):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(stress.pid, signal.SIGKILL)
    stress.wait()


def activity():
    """Switches and forks since the boot."""
    counts = re.findall(r'^(ctxt|processes) (\d+)', Path('/proc/stat').read_text(), re.M)
    return Counter({name: int(count) for name, count in counts})


class TortureTest(GuestTest):
    def load_all(self):
        for name in TRACKERS:
            self.assertEqual(loader.load(name, at_threshold_0(name)), 0, name)
            self.addCleanup(lambda name=name: loaded(name) and rmmod(name))

    def torture(self, seconds, stressors):
        device = NullDisk(MS)
        self.addCleanup(device.close)
        scene = self.scene()
        disk = scene.open(device.path, os.O_RDONLY | os.O_DIRECT)
        scene.add('disk', f'go repeat=1000000000 disk={disk} sleep=50ms end')
        stress = subprocess.Popen(['stress-ng', '-q', '--seed', str(SEED), '--temp-path', '/run',
                                   '--vm-bytes', '4M', '--mmap-bytes', '1M', '--hdd-bytes', '1M',
                                   '--pthread-max', '16', '-t', '0',
                                   *(word for s in stressors for word in (f'--{s}', '1'))],
                                  preexec_fn=lambda: os.nice(10), start_new_session=True)
        self.addCleanup(stop, stress)
        # It crashes if a CPU goes offline while it is starting.
        while len(workers(stress)) < len(stressors):
            self.assertIsNone(stress.poll())
            time.sleep(0.2)
        os.killpg(stress.pid, signal.SIGSTOP)
        self.load_all()
        os.killpg(stress.pid, signal.SIGCONT)
        scene.start()
        before = activity()

        actions = (write_knob, read_files, record, hotplug, reload)
        end = time.monotonic() + seconds
        with get_context('fork').Pool(len(actions)) as pool:
            loops = pool.starmap_async(repeat, [(a, end) for a in actions], 1)
            while time.monotonic() < end and not loops.ready():
                loops.wait(1)
                self.assertIsNone(stress.poll())
            print(f'note {len(workers(stress))} of {len(stressors)} stressors ran to the end')
            # Under the load, the last rounds and the unloading would take minutes.
            stop(stress)
            scene.actors[0].kill()
            rounds = loops.get()
        os.rmdir('/sys/kernel/tracing/instances/torture')
        self.assertGreater(sum(Tracker(name).stats().reported for name in TRACKERS), 0)
        print('note rounds:', *(f'{a.__name__}={n}' for a, n in zip(actions, rounds)),
              *(f'{name}={n}' for name, n in (activity() - before).items()))

    def cycles(self, count):
        dice, scene, done = random.Random(SEED), self.scene(), Counter()
        scene.add('busy', 'go threads=3 repeat=1000000000 mmap=65536 sleep=40ms end end')
        scene.start()
        self.load_all()
        for name in TRACKERS:
            Tracker(name)['tracking_on'] = 0
        for n in range(count):
            name = dice.choice(TRACKERS)
            with contextlib.closing(Trace(size_kb=8)) if n % 10 == 0 else contextlib.nullcontext():
                cycle(dice, name)
            done[name] += 1
            Tracker(name)['tracking_on'] = 0
        for name in (*TRACKERS, 'latency-tracker'):
            self.assertEqual(loader.unload(name), 0, name)
        self.assertFalse(DEBUGFS.exists())
        self.assertEqual(sum(done.values()), count)


@only_on('debug')
class Short(TortureTest):
    machine = PARALLEL

    def test_a_short_round(self):
        self.torture(15, ('switch', 'fork', 'mmap', 'flock', 'hdd'))


class Cycles(TortureTest):
    machine = SMP

    @only_on('6.12')
    def test_15_loads_and_unloads(self):
        self.cycles(15)

    @torture
    @only_on('debug')
    def test_1000_loads_and_unloads(self):
        self.cycles(1000)


@torture
@only_on('debug', 'debug-rt')
class Long(TortureTest):
    machine = PARALLEL._replace(name='torture', memory='4G', cmdline=SETTINGS)
    limit = int(MINUTES * 60) + 3600

    def test_for_some_minutes(self):
        self.torture(MINUTES * 60, STRESSORS)
