# SPDX-License-Identifier: GPL-2.0
"""A switch with each filter set, when it matches and when it does not."""
import contextlib
import os
from pathlib import Path

from measure import SWITCH, cost, ours, row
from scene import Scene
from system import CGROUPS, write

EXTRA = True
PODS = 'kubepods.slice', 'kubepods.slice/kubepods-burstable.slice'
OTHER, OWN = (f'{PODS[-1]}/kubepods-burstable-pod{uid}.slice' for uid in ('3f2a9c1e', '7be04d55'))


@contextlib.contextmanager
def own_pids(others=()):
    """offcpu with a filter that ends in the next two pids, which will be the ring's."""
    with ours('offcpu') as tracker:
        last = int(Path('/proc/sys/kernel/ns_last_pid').read_text())
        tracker['pid'] = ','.join(map(str, (*others, last + 1, last + 2)))
        yield
        assert tracker.stats().measured > 20000


def in_a_cgroup():
    """The kernel's own work differs there, so this has a bare time of its own."""
    return SWITCH()


def pair(name, matching, other):
    tracked = cost(in_a_cgroup, matching)
    row(f'offcpu: {name}, tracked', tracked)
    if other:
        row(f'offcpu: {name}, filtered out', cost(in_a_cgroup, other), 'tracked', tracked, '1')


def measure():
    with contextlib.closing(Scene()) as scene:
        *_, own = map(scene.cgroup, (*PODS, OTHER, OWN))
        write(own / 'cgroup.procs', os.getpid())
        pair('no filter', ours('offcpu'), None)
        pair('two pids', own_pids(), ours('offcpu', pid='1,2'))
        pair('twenty pids', own_pids(range(1, 19)),
             ours('offcpu', pid=','.join(map(str, range(1, 21)))))
        nine = ''.join(f'other-{n},' for n in range(9))
        for name, knob, matching, other in (
                ('a name', 'comm', 'ring', 'other'), ('a glob', 'comm', 'ri*', 'oth*'),
                ('ten names', 'comm', nine + 'ring', nine + 'other'),
                ('a cgroup', 'cgroup', f'/{OWN}', f'/{OTHER}'),
                ('a state', 'states', 'sleeping', 'io'), ('a CPU', 'cpus', '0', None)):
            pair(name, ours('offcpu', **{knob: matching}),
                 other and ours('offcpu', **{knob: other}))
        write(CGROUPS / 'cgroup.procs', os.getpid())
