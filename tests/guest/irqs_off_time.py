# SPDX-License-Identifier: GPL-2.0
"""How long the main trackers keep interrupts off at their busiest, for a test and the benchmark."""
import contextlib
from pathlib import Path

from scene import crowd
from system import MS, S, Trace, Tracker, insmod, rmmod, write

NAMES = ('offcpu', 'wakeup', 'softirq', 'lock_contention')
LONGEST = Path('/sys/module/irqs_watch/parameters/longest_ns')


def watch(scene, also):
    """The longest stretch while a few tasks wake and sleep and something else goes on."""
    scene.add('busy', 'go threads=3 repeat=20 sleep=1ms spin=100us end end')
    busy = scene.actors.pop()
    insmod('irqs_watch')
    scene.start()
    write(LONGEST, 0)
    also()
    scene.sleep_until(25 * MS)
    longest = int(LONGEST.read_text())
    busy.finish()
    rmmod('irqs_watch')
    return longest


def read_files():
    for name in NAMES:
        for file in 'stats', 'histogram', 'summary', 'worst', 'pending':
            with open(Tracker(name).path / file, 'rb') as opened:
                opened.read(100000)


def report_all_and_read():
    for name in NAMES:
        Tracker(name).set(threshold=0, **{} if name == 'softirq' else {'timeout': '30ms'})
    read_files()


def longest(tasks):
    """With that many sleepers: nanoseconds by circumstance."""
    # The cache of names goes with the core.
    rmmod('latency-tracker')
    insmod('latency-tracker')
    with contextlib.ExitStack() as stack:
        scene = stack.enter_context(crowd(tasks, 5 * S))
        found = {'no tracker': watch(scene, lambda: None)}
        for name in NAMES:
            insmod(name, threshold='1000s', timeout=0)
            stack.callback(rmmod, name)
        stack.callback(Trace().close)
        found['readers, and no name cached'] = watch(scene, report_all_and_read)
        found['readers'] = watch(scene, read_files)
        found['reports and scans alone'] = watch(scene, lambda: None)
    return found
