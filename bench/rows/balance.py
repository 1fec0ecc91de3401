# SPDX-License-Identifier: GPL-2.0
"""A phase of the load balancer. On one CPU only the pick of the next task is called at will."""
from pathlib import Path

from dynamic import dynamic_events
from measure import cost, ours, row, workload

FAIR = workload('ring', 2, 20000, 'fair')


def calls_for_each_switch():
    """The picks that the workload makes, for each of its own switches."""
    def switches():
        return int(Path('/proc/stat').read_text().split('ctxt')[1].split()[0])

    with ours('load_balance', phases='pick_next') as tracker:
        before = switches(), tracker.stats().measured
        FAIR()
        probes = Path('/sys/kernel/debug/kprobes/list').read_text().split()
        function = next(word.split('+')[0] for word in probes if word.startswith('pick_'))
        return function, (tracker.stats().measured - before[1]) / (switches() - before[0])


def measure():
    function, calls = calls_for_each_switch()
    events = dynamic_events(f'p:bench/entry {function}', f'r:bench/exit {function}')
    row('load_balance: a call of a balancer phase',
        cost(FAIR, ours('load_balance', phases='pick_next')) / calls,
        'kprobe and kretprobe events', cost(FAIR, events) / calls, '1/2')
