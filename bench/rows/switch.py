# SPDX-License-Identifier: GPL-2.0
"""A wakeup and a switch, with offcpu and wakeup."""
from measure import MAIN_TRACKERS, SWITCH, bare, cost, ours, peer_cost, row, workload

FAIR = workload('ring', 2, 20000, 'fair')
CROWD = workload('ring', 2000, 20000, 'fifo')


def measure():
    row('(a switch with nothing attached)', bare(SWITCH))
    for name, tool, share in (('offcpu', 'offcputime', '1/24'), ('wakeup', 'runqslower', '1/3')):
        few = cost(SWITCH, ours(name))
        row(f'{name}: a switch', few, tool, peer_cost(SWITCH, tool), share)
        row(f'{name}: the same in the fair class', cost(FAIR, ours(name)),
            tool, peer_cost(FAIR, tool), share)
        row(f'{name}: the same among 2,000 tasks', cost(CROWD, ours(name)),
            'ours among 2', few, '1.1')
        row(f"{name}: a switch, with ftrace's record-cmd",
            cost(SWITCH, ours(name, record_cmd=True)), tool, peer_cost(SWITCH, tool))
    row('offcpu: a report with both stacks', cost(SWITCH, ours('offcpu', threshold=0, max_rate=0)),
        'offcputime', peer_cost(SWITCH, 'offcputime'), '1.5')
    row('all five: a switch', cost(SWITCH, ours(*MAIN_TRACKERS)),
        'runqslower', peer_cost(SWITCH, 'runqslower'), '1/2')
    row("all five: a switch, with ftrace's record-cmd",
        cost(SWITCH, ours(*MAIN_TRACKERS, record_cmd=True)),
        'runqslower', peer_cost(SWITCH, 'runqslower'), '2/3')
    row('all five with tracking_on=0', cost(SWITCH, ours(*MAIN_TRACKERS, tracking_on=0)), limit=2)
