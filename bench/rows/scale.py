# SPDX-License-Identifier: GPL-2.0
"""All else that a user pays for, at the usual size and at ten times that."""
import time

import irqs_off_time
import loader
from measure import MAIN_TRACKERS, SWITCH, cost, ours, row, workload
from scene import crowd
from system import MS, S, Tracker

EXTRA = True
FILES = ('stats', 'histogram', 'summary', 'worst', 'pending')


def timed(action):
    began = time.monotonic_ns()
    action()
    return time.monotonic_ns() - began


def busy(action):
    """The instructions that something takes, without the time that it sleeps."""
    began = time.process_time_ns()
    action()
    return time.process_time_ns() - began


def among(tasks):
    """Figures with that many sleeping threads, each of which has ended one long wait."""
    found = {}
    with crowd(tasks, 10 * S, 'at=20s sleep=200ms') as scene:
        loader.image('offcpu')
        found['load offcpu'] = busy(lambda: loader.load('offcpu', 'group_by=task'))
        tracker = Tracker('offcpu')
        scene.sleep_until(25 * S)
        for file in FILES:
            found[f'read offcpu/{file}'] = busy((tracker.path / file).read_bytes)

        def loop():
            for _ in range(300000):
                pass
        quiet = timed(loop)
        tracker['timeout'] = '30ms'
        time.sleep(1)
        took = timed(loop)
        found['one pass of the timeout scan'] = (took - quiet) / (took / (10 * MS))
        found['unload offcpu'] = busy(lambda: loader.unload('offcpu'))
        everything = 'latency-tracker', *MAIN_TRACKERS
        for name in everything:
            loader.image(name)
        loader.unload('latency-tracker')
        found['load the core and all five'] = busy(lambda: list(map(loader.load, everything)))
        found['unload them'] = busy(lambda: list(map(loader.unload, reversed(everything))))
        assert loader.load('latency-tracker') == 0
    return found


def measure():
    row('all five: a fork, an exit and a wait', cost(workload('churn', 'fork', 2000),
                                                     ours(*MAIN_TRACKERS)))
    row('all five: a timer wakes an idle CPU', cost(workload('churn', 'idle', 4000),
                                                    ours(*MAIN_TRACKERS)))
    for name in 'offcpu', 'wakeup':
        row(f'{name}: a switch in a storm, rate-limited', cost(SWITCH, ours(name, threshold=0)))
    few, many = (cost(workload('queue', tasks, 4), ours('wakeup', threshold=0, max_rate=0))
                 for tasks in (100, 1000))
    row('wakeup: a report behind 1,000 tasks', many, '100 tasks', few, '10')

    few, many = among(2000), among(20000)
    for what in few:
        row(f'{what}, 20,000 tasks', many[what], '2,000 tasks', few[what], '11')
    few, many = irqs_off_time.longest(100), irqs_off_time.longest(20000)
    for what in few:
        row(f'interrupts off, 20,000 tasks: {what}', many[what], '100 tasks', few[what])
