# SPDX-License-Identifier: GPL-2.0
"""A softirq, an interrupt and a lock contention."""
from pathlib import Path

from measure import MAIN_TRACKERS, bare, cost, ours, peer_cost, row
from system import insmod, rmmod


def in_kernel(name):
    return lambda: int(Path('/sys/kernel/debug/workloads', name).read_text()) / 1000


SOFTIRQ, INTERRUPT, CONTENTION = map(in_kernel, ('softirq', 'interrupt', 'contention'))


def measure():
    insmod('workloads')
    row('(a softirq with nothing attached)', bare(SOFTIRQ))
    row('softirq: a wait and a run', cost(SOFTIRQ, ours('softirq')),
        'softirqs (the run only)', peer_cost(SOFTIRQ, 'softirqs'), '3/4')
    row('all five: a softirq', cost(SOFTIRQ, ours(*MAIN_TRACKERS)))
    row('wakeup: an interrupt', cost(INTERRUPT, ours('wakeup')),
        'hardirqs', peer_cost(INTERRUPT, 'hardirqs'), '1/2')

    row('(a contention with nothing attached)', bare(CONTENTION))
    klockstat = peer_cost(CONTENTION, 'klockstat')
    row('lock_contention: a contention', cost(CONTENTION, ours('lock_contention')),
        'klockstat', klockstat, '1/20')
    row('lock_contention: counted by caller',
        cost(CONTENTION, ours('lock_contention', threshold=0)), 'klockstat', klockstat, '2/5')
    rmmod('workloads')
