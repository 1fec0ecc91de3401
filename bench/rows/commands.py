# SPDX-License-Identifier: GPL-2.0
"""The commands that trace, on few stalls and on ten times as many. All their processes count."""
import os
import resource

from measure import MAIN_TRACKERS, ours, row
from scene import program
from system import MODULES, S, TOP, run

EXTRA = True
COMMAND = TOP / 'cli/latency-tracker'
EVERY_WAIT = ('offcpu', '-t', '1ns', '--set', 'offcpu.max_rate=0', '--set', 'offcpu.user_stacks=0')
FEW, MANY = 1000, 10000


def instructions(*command):
    def so_far():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * S

    before = so_far()
    run('sh', '-c', 'exec "$@" >/dev/null', 'sh', *command,
        env=dict(os.environ, LATENCY_TRACKER_MODULES=str(MODULES)))
    return so_far() - before


def traced(*command):
    """What it adds to FEW naps and to MANY. The workload warms up with an eighth more."""
    instructions(*command, '--', 'true')
    for count in FEW, MANY:
        naps = program('churn'), 'idle', count * 8 // 9
        yield instructions(*command, '--', *naps) - instructions(*naps)


def stalls(name, few, many):
    each = (many - few) / (MANY - FEW)
    row(f'{name}: to start and end', few - FEW * each)
    row(f'{name}: each stall, in the kernel too', each)


def measure():
    for name, more in (('watch', ''), ('watch --json', ''), ('top', '-d 100s'),
                       ('record', '-o /run/bench.dat')):
        stalls(name, *traced(COMMAND, *name.split(), *EVERY_WAIT, *more.split()))
    with ours('offcpu', threshold=1, max_rate=0, comm='churn'):
        stalls('trace-cmd record', *traced('trace-cmd', 'record', '-o', '/run/bench.dat', '-e',
                                           'latency_tracker'))
    row('locks: to start and end', instructions(COMMAND, 'locks', '-d', '10ms'))
    row('check', instructions(COMMAND, 'check'))
    with ours(*MAIN_TRACKERS):
        row('metrics, with all five', instructions(COMMAND, 'metrics'))
