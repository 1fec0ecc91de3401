# SPDX-License-Identifier: GPL-2.0
"""timer and irqs_off, which have no peer."""
import contextlib
import time

from measure import SWITCH, bare, cost, ours, row, workload
from scene import Scene
from system import US

BUSY = workload('calls', 'getppid', 300000)
PERIOD = 200 * US


def interruption():
    """What a busy loop loses to each sleep of a real-time task beside it."""
    with contextlib.closing(Scene()) as scene:
        scene.add('sleeper', f'fifo=50 go threads=1 repeat=100000000 sleep={PERIOD} end end')
        scene.start()
        time.sleep(0.01)
        # The sleeper's own work is the rest of each round.
        return PERIOD / bare(BUSY) * BUSY() - PERIOD


def measure():
    bare(BUSY)
    row('timer: a switch', cost(SWITCH, ours('timer')))
    row('timer: a sleep, with its two switches', cost(interruption, ours('timer')))
    more = cost(BUSY, ours('irqs_off', period=PERIOD))
    row('irqs_off: a period, with its interrupt', PERIOD * more / (bare(BUSY) + more))
