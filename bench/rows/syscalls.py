# SPDX-License-Identifier: GPL-2.0
"""A getppid, and a switch between tasks that are in system calls."""
from measure import SWITCH, bare, cost, ours, peer_cost, row, workload

CALL = workload('calls', 'getppid', 100000)


def measure():
    row('(a system call with nothing attached)', bare(CALL))
    row('syscalls: a call', cost(CALL, ours('syscalls')),
        'syscount -L', peer_cost(CALL, 'syscount', '-L'), '1/3')
    row('syscalls: two calls and a switch', cost(SWITCH, ours('syscalls')),
        'syscount -L', peer_cost(SWITCH, 'syscount', '-L'))
