# SPDX-License-Identifier: GPL-2.0
"""A switch with oncpu, alone and reading counters."""
import contextlib
import os
import subprocess

from measure import SWITCH, cost, ftrace, ours, row, workload

CROWD = workload('ring', 2000, 20000, 'fifo')
COUNTERS = 'page-faults,cs,migrations,cpu-clock'


@contextlib.contextmanager
def sampled():
    """perf reading the same counters at each switch, into a buffer that no one empties."""
    control, ack = os.pipe(), os.pipe()
    perf = subprocess.Popen(
        ['perf', 'record', '-qaBN', '--no-bpf-event', '--synth=no', '--overwrite',
         '-o', '/dev/null', '-e', f'{{sched:sched_switch,{COUNTERS}}}:S',
         f'--control=fd:{control[0]},{ack[1]}'],
        pass_fds=(control[0], ack[1]))
    try:
        os.close(ack[1])
        os.write(control[1], b'ping\n')
        assert os.read(ack[0], 8), 'perf did not start'
        yield
    finally:
        perf.kill()
        perf.wait()
        for fd in *control, ack[0]:
            os.close(fd)


def measure():
    peer = cost(SWITCH, ftrace('sched/sched_switch'))
    few = cost(SWITCH, ours('oncpu'))
    row('oncpu: a switch', few, 'ftrace sched_switch', peer, '1/2')
    row('oncpu: the same among 2,000 tasks', cost(CROWD, ours('oncpu')), 'ours among 2', few, '1.1')
    row('oncpu: a switch with four counters', cost(SWITCH, ours('oncpu', counters=COUNTERS)),
        'perf record, same counters', cost(SWITCH, sampled()), '1/2')
