# SPDX-License-Identifier: GPL-2.0
"""Each tracker's memory in bytes: for a CPU from the kernel's own events, the rest from stats."""
from measure import ftrace, row
from scene import crowd
from system import S, TRACKERS, Tracker, insmod, rmmod

EXTRA = True
# With more, the default max_entries of so small a guest would cut the reserve short.
FEW, MANY = 1200, 12000


def for_each_cpu(name):
    """Load a module, and add up what it takes of the per-CPU allocator."""
    with ftrace('percpu/percpu_alloc_percpu') as trace:
        insmod(name)
        return sum(int(line.split(' size=')[1].split()[0])
                   for line in trace.text().splitlines() if ' size=' in line)


def among(tasks):
    found = {}
    with crowd(tasks, 10 * S):
        for name in TRACKERS:
            cpu = for_each_cpu(name)
            found[name] = cpu, Tracker(name).stats().memory_bytes
            rmmod(name)
    return found


def measure():
    rmmod('latency-tracker')
    row('the core: bytes for each CPU', for_each_cpu('latency-tracker'))
    few, many = among(FEW), among(MANY)
    for name, (cpu, total) in few.items():
        # The pool grows by 512 entries, and an entry is a number of cache lines.
        task = round((many[name][1] - total) / (MANY - FEW) / 64) * 64
        row(f'{name}: bytes for each task', task, limit=128)
        row(f'{name}: bytes for each CPU', cpu, limit=64 << 10)
        row(f'{name}: bytes besides', total - FEW * task - cpu, limit=4 << 20)
