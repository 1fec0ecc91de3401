# SPDX-License-Identifier: GPL-2.0
"""Costs: the time for one operation with a tool attached, less the time without.

A workload is a function that returns the nanoseconds for one operation, after a warm-up.
A tool is a context manager. The guest counts instructions, so a nanosecond is one of them.
"""
import contextlib
import functools
import os
import subprocess
import time
from fractions import Fraction
from pathlib import Path

from scene import program
from system import Trace, Tracker, insmod, rmmod, run

MAIN_TRACKERS = ('offcpu', 'wakeup', 'softirq', 'lock_contention', 'load_balance')


@functools.cache
def workload(name, *arguments):
    """A program of bench/programs, which prints the time for one operation."""
    return lambda: float(run(program(name), *arguments).stdout)


SWITCH = workload('ring', 2, 20000, 'fifo')


@functools.cache
def bare(work):
    return work()


def cost(work, tool):
    without = bare(work)
    with tool:
        return work() - without


@contextlib.contextmanager
def ours(*names, record_cmd=False, **knobs):
    """Our trackers, with their events enabled. Gives the first.

    While any event is enabled, ftrace by default hooks every switch and wakeup to note task
    names. Our events carry their own, so that is off unless record_cmd is set.
    """
    with contextlib.ExitStack() as stack:
        for name in names:
            insmod(name, **knobs)
            stack.callback(rmmod, name)
        stack.callback(Trace(record_cmd=record_cmd).close)
        yield Tracker(names[0])


@contextlib.contextmanager
def ftrace(*events):
    """Some of the kernel's own events, such as "sched/sched_switch", being recorded."""
    with contextlib.closing(Trace(*events)) as trace:
        yield trace


def attached(pid):
    """Whether a BPF tool has attached its programs and settled down to wait."""
    links = [os.readlink(fd) for fd in Path(f'/proc/{pid}/fd').iterdir()]
    hooked = any(word in link for link in links for word in ('bpf_link', 'perf_event', 'raw-trace'))
    wchan = Path(f'/proc/{pid}/wchan').read_text()
    return hooked and any(word in wchan for word in ('nanosleep', 'poll', 'pause', 'sigsuspend'))


@contextlib.contextmanager
def peer(*command):
    """A BPF tool, running."""
    tool = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        while True:
            assert tool.poll() is None, f'{command} did not start'
            with contextlib.suppress(FileNotFoundError):
                if attached(tool.pid):
                    break
            time.sleep(0.2)
        yield
        assert tool.poll() is None, f'{command} ended too soon'
    finally:
        tool.kill()
        tool.wait()
        # The kernel detaches some programs only after a grace period.
        time.sleep(1)


@functools.cache
def peer_cost(work, *command):
    return cost(work, peer(*command))


LINE = '{:<46} {:>7}  {:<26} {:>7}  {:>13}  {}'
missed = []


def heading():
    print(LINE.format('Instructions added to one operation', 'ours', 'peer', '', 'target', ''))


def row(what, our_cost, peer_name='', peer_cost=None, share=None, limit=None):
    """Print a line of the table. The target is a share of the peer's, such as "1/3", or a limit."""
    if share:
        limit = peer_cost * float(Fraction(share))
    verdict = '' if limit is None else 'met' if round(our_cost) <= limit else 'MISSED'
    if verdict == 'MISSED':
        missed.append(what)
    target = '' if limit is None else f'{share + ": " if share else ""}{limit:,.0f}'
    print(LINE.format(what, f'{round(our_cost):,}', peer_name,
                      '' if peer_cost is None else f'{peer_cost:,.0f}', target, verdict).rstrip(),
          flush=True)
