# SPDX-License-Identifier: GPL-2.0
"""Time the command's report against trace-cmd's on made-up stalls. It needs no guest."""
import random
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
sys.path += [str(TOP / 'tests/guest'), str(TOP / 'tests/host')]
DISTINCT = 10000


def make(path, count):
    """Stalls of 200 tasks, on 500 stacks."""
    from recording import offcpu, wakeup, write_dat

    chance, events = random.Random(1), []
    for n in range(DISTINCT):
        pid = chance.randrange(100, 300)
        stall = chance.choice((offcpu, wakeup))(n / 10, chance.uniform(0.01, 9), f'task{pid % 20}',
                                                pid, cpu=n % 2)
        stall['stack'][1] += str(chance.randrange(250))
        events.append(stall)
    write_dat(path, events, repeat=count // DISTINCT, period_ns=10**9)


def measure(*command):
    """The least CPU seconds of three runs, and the peak resident MiB."""
    from system import run

    runs = [run('sh', '-c', 'exec time -f "%U %S %M" "$@" >/dev/null', 'sh',
                *command).stderr.split()[-3:] for _ in range(3)]
    return min(float(user) + float(system) for user, system, _ in runs), int(runs[0][2]) / 1024


def main():
    with tempfile.TemporaryDirectory(dir=TOP / 'build') as folder:
        small, large = Path(folder, 'small.dat'), Path(folder, 'large.dat')
        make(small, 10**5)
        make(large, 10**6)
        print(f'{"A million events":34} CPU s  share    MiB  MiB for a tenth as many')
        theirs, memory = measure('trace-cmd', 'report', large)
        print(f'{"trace-cmd report":34} {theirs:5.2f} {"":6} {memory:6.1f}', flush=True)
        for name in 'text', 'json', 'folded', 'perfetto':
            command = TOP / 'cli/latency-tracker', 'report', '-f', name
            ours, memory = measure(*command, large)
            print(f'{"latency-tracker report -f " + name:34} {ours:5.2f} {ours / theirs:6.2f} '
                  f'{memory:6.1f} {measure(*command, small)[1]:6.1f}  '
                  f'target 0.50: {"met" if ours <= theirs / 2 else "MISSED"}', flush=True)


if __name__ == '__main__':
    main()
