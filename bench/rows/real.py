# SPDX-License-Identifier: GPL-2.0
"""Real programs under all five trackers, beside the peers: their slowdown, and their worst case."""
import contextlib
import re
import shutil
import subprocess
import time

from measure import MAIN_TRACKERS, bare, cost, ours, peer, peer_cost, row
from scene import Scene
from system import run

EXTRA = True
SOCKET = '/run/redis.sock'


def figure(pattern, *command):
    return float(re.search(pattern, run(*command).stdout)[1])


def hackbench():
    """For one message. In the fair class any change of timing changes how often it switches,
    by far more than a tool costs; among real-time tasks of one priority it does not."""
    return figure(r'Time: ([\d.]+)', 'chrt', '-f', 1, 'hackbench', '--pipe', '-g', 2, '-l', 100,
                  '-s', 4096) * 1e9 / (2 * 400 * 100)


def sched_pipe():
    return figure(r'([\d.]+) usecs/op', 'perf', 'bench', 'sched', 'pipe', '-l', 20000) * 1e3


def redis():
    """For one request, from one client that waits for each answer."""
    return 1e9 / figure(r'"GET","([\d.]+)"', 'redis-benchmark', '-s', SOCKET, '-t', 'get', '-c', 1,
                        '-n', 20000, '--csv')


def cyclictest():
    return figure(r'Max: *(\d+)', 'cyclictest', '-q', '-m', '-N', '-p90', '-i200', '-l3000')


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        yield
        process.terminate()


def slowdown(name, work):
    work()
    row(f'({name} with nothing attached)', bare(work))
    added = cost(work, ours(*MAIN_TRACKERS))
    for tool in 'offcputime', 'runqslower':
        theirs = peer_cost(work, tool)
        row(f'all five: {name}, {added / bare(work):+.1%}', added,
            f'{tool}, {theirs / bare(work):+.1%}', theirs)


def measure():
    slowdown('hackbench', hackbench)
    slowdown('perf bench sched pipe', sched_pipe)
    # Debian's redis-tools has the server itself, which goes by the name that it is given.
    shutil.copy(shutil.which('redis-check-rdb'), '/run/redis-server')
    with running('/run/redis-server', '--port', '0', '--unixsocket', SOCKET, '--save', ''):
        while run('redis-cli', '-s', SOCKET, 'ping', check=False).returncode:
            time.sleep(1)
        slowdown('Redis', redis)

    with contextlib.closing(Scene()) as scene:
        scene.add('load', 'go threads=8 repeat=1000000000 mmap=65536 sleep=300us end end')
        scene.start()
        cyclictest()
        row("cyclictest's worst, nothing attached", cyclictest())
        for name, tool in (('all five', ours(*MAIN_TRACKERS)), ('offcputime', peer('offcputime')),
                           ('all five at threshold=0', ours(*MAIN_TRACKERS, threshold=0))):
            with tool:
                row(f"cyclictest's worst, {name}", cyclictest())
