# SPDX-License-Identifier: GPL-2.0
"""How long the main trackers keep interrupts off at their busiest, for a test and the benchmark."""
import contextlib
import time
from pathlib import Path

from scene import Scene
from system import MS, S, Trace, Tracker, insmod, rmmod, write

NAMES = ('offcpu', 'wakeup', 'softirq', 'lock_contention')
LONGEST = Path('/sys/module/irqs_watch/parameters/longest_ns')


def watch(scene, also, cold=False):
    """The longest stretch while a few tasks wake and sleep and something else goes on."""
    scene.add('busy', 'go threads=3 repeat=20 sleep=1ms spin=100us end end')
    busy = scene.actors.pop()
    # Loading any module empties the cache of names, so warm it again or not.
    insmod('irqs_watch')
    if not cold:
        time.sleep(0.02)
        also()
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


def longest(tasks):
    """With that many sleepers: nanoseconds by circumstance."""
    write('/proc/sys/kernel/threads-max', 100000)
    with contextlib.ExitStack() as stack:
        scene = stack.enter_context(contextlib.closing(Scene()))
        scene.add('crowd', f'go threads={tasks} sleep=100000s end')
        scene.start()
        scene.sleep_until(5 * S)
        found = {'no tracker': watch(scene, lambda: None)}
        for name in NAMES:
            insmod(name, threshold=0, **{} if name == 'softirq' else {'timeout': '30ms'})
            stack.callback(rmmod, name)
        stack.callback(Trace().close)
        found['reports and scans'] = watch(scene, lambda: None)
        found['readers too'] = watch(scene, read_files)
        found['cold names too'] = watch(scene, read_files, cold=True)
    return found
