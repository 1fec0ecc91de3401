# SPDX-License-Identifier: GPL-2.0
"""Scenes of known length and cause, played by tests/programs/actor.c."""
import contextlib
import os
import re
import shutil
import struct
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from system import CGROUPS, MS, S, TOP, US, write


def program(name):
    """One of our programs, copied into memory: the guest's clock races while it waits for 9p."""
    path = Path('/run', name)
    if not path.exists():
        shutil.copy(TOP / 'build/bin' / name, path)
    return path


def nanoseconds(text):
    """Replace each duration, such as 300ms, by its number of nanoseconds."""
    units = {'us': US, 'ms': MS, 's': S}
    return re.sub(r'(\d+)(us|ms|s)\b', lambda m: str(int(m[1]) * units[m[2]]), text)


class Timing(namedtuple('Timing', 'start end')):
    @property
    def ns(self):
        return self.end - self.start


class Actor:
    def __init__(self, name, script, fds, wrapper):
        self.name = name
        self.timings = []
        self.process = subprocess.Popen(
            [*wrapper, program('actor'), name, *nanoseconds(script).split()],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=fds, bufsize=0)
        self.pid = self.process.pid
        assert self.process.stdout.read(1), f'{name} did not start'

    def finish(self):
        output = self.process.communicate()[0].decode()
        assert not self.process.returncode, f'{self.name} gave {self.process.returncode}'
        self.timings = [line.split() for line in output.splitlines()]

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()

    def timed(self, step):
        """How long each step of this name took, by the actor's own clock."""
        return [Timing(int(a), int(b)) for name, a, b in self.timings if name == step]


class Scene:
    """Actors that start together. close() removes all that it has made."""

    def __init__(self):
        self.actors, self.waiting, self.fds, self.cgroups = [], [], [], []
        self.start_ns = None

    def pipe(self):
        """The numbers of a new pipe's two ends, for "read=" and "write=" steps."""
        self.fds += os.pipe()
        return self.fds[-2:]

    def open(self, path, flags=os.O_WRONLY):
        self.fds.append(os.open(path, flags))
        return self.fds[-1]

    def stall(self, action, ns=0):
        """The steps that have tests/modules/stall.c carry out an action."""
        return f"set={ns} poke={self.open(f'/sys/kernel/debug/stall/{action}')}"

    def cgroup(self, name, quota=None):
        """Make a cgroup, below those made before it. Returns its path."""
        path = CGROUPS / name
        write(path.parent / 'cgroup.subtree_control', '+cpu')
        path.mkdir()
        self.cgroups.append(path)
        if quota:
            write(path / 'cpu.max', quota)
        return path

    def add(self, name, script, cgroup=None, wrapper=()):
        """Start an actor and wait until it reaches the "go" in its script."""
        actor = Actor(name, script, self.fds, wrapper)
        self.actors.append(actor)
        self.waiting.append(actor)
        if cgroup:
            write(cgroup / 'cgroup.procs', actor.pid)
        return actor

    def start(self, lead=5 * MS, at=None):
        """Let the waiting actors go, together. Their last sleep is at most about lead."""
        lead *= len(self.waiting)
        self.start_ns = at or time.monotonic_ns() + lead
        for actor in self.waiting:
            actor.process.stdin.write(struct.pack('q', self.start_ns))
        self.waiting = []

    def sleep_until(self, ns):
        time.sleep(max(0, self.start_ns + ns - time.monotonic_ns()) / S)

    def finish(self):
        for actor in self.actors:
            if actor.process.returncode is None:
                actor.finish()

    def play(self):
        self.start()
        self.finish()

    def close(self):
        for actor in self.actors:
            actor.kill()
        for fd in self.fds:
            os.close(fd)
        for path in reversed(self.cgroups):
            path.rmdir()


@contextlib.contextmanager
def crowd(threads, settle, first=''):
    """A scene, that many nanoseconds old, of threads that take some steps and sleep for good."""
    write('/proc/sys/kernel/threads-max', 100000)
    with contextlib.closing(Scene()) as scene:
        scene.add('crowd', f'go threads={threads} {first} sleep=100000s end')
        scene.start()
        scene.sleep_until(settle)
        yield scene
