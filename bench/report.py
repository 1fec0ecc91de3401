# SPDX-License-Identifier: GPL-2.0
"""Time the command's report against trace-cmd's on made-up stalls. It needs no guest."""
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
sys.path += [str(TOP / 'tests/guest'), str(TOP / 'tests/host')]
DISTINCT = 10000

COMMAND = TOP / 'cli/latency-tracker'
FORMATS = ('text', 'json', 'folded', 'perfetto')
READERS = {
    'trace-cmd report': ('trace-cmd', 'report', '{}'),
    **{name: (COMMAND, 'report', '-f', name, '{}') for name in FORMATS},
    'text, filtered by name': (COMMAND, 'report', '--comm', 'task1*', '{}'),
    'text, from lines of JSON': (COMMAND, 'report', '{}.json'),
    '--diff of two': (COMMAND, 'report', '--diff', '{}', '{}'),
}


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
        sizes = small, large = Path(folder, 'small.dat'), Path(folder, 'large.dat')
        make(small, 10**5)
        make(large, 10**6)
        for path in sizes:
            subprocess.run([COMMAND, 'report', '-f', 'json', '-o', f'{path}.json', path],
                           check=True)
        print(f'{"A million events":26} CPU s  share    MiB    a tenth: CPU s    MiB')
        theirs = None
        for name, command in READERS.items():
            (few, little), (many, much) = (
                measure(*(str(word).format(path) for word in command)) for path in sizes)
            theirs = theirs or many
            verdict = 'met' if many <= theirs / 2 else 'MISSED'
            print(f'{name:26} {many:5.2f} {many / theirs:6.2f} {much:6.1f} {few:17.2f} '
                  f'{little:6.1f}', f' target 0.50: {verdict}' * (name in FORMATS), flush=True)


if __name__ == '__main__':
    main()
