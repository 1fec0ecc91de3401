# SPDX-License-Identifier: GPL-2.0
"""Print the table of costs: that of each file in rows/, or of those named.

A file's rows are measured on one CPU, unless it has a line such as "CPUS = 2". One with
"EXTRA = True" takes long, and is measured only when it is named or "all" is.
"""
import argparse
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / 'tests/guest'))

MISSED = 'targets missed'


def cpus_for(name):
    """Read from the file's text, because only a guest may import it."""
    line = re.search(r'^CPUS = (\d+)', (HERE / f'rows/{name}.py').read_text(), re.M)
    return int(line[1]) if line else 1


def extra(name):
    return '\nEXTRA = True\n' in (HERE / f'rows/{name}.py').read_text()


def measure_here(names):
    import harness
    import measure

    for name in names:
        if cpus_for(name) != os.cpu_count():
            sys.exit(f'the rows of {name} need a guest with {cpus_for(name)} CPUs')
    harness.prepare()
    harness.insmod('latency-tracker')
    print('Linux', os.uname().release)
    measure.heading()
    for name in names:
        importlib.import_module(f'rows.{name}').measure()
    print(len(measure.missed), MISSED)


def measure_in_guests(kernel, names):
    """Boot once for each number of CPUs, and join the tables."""
    heading, missed = [], 0
    for cpus in sorted(set(map(cpus_for, names))):
        command = [HERE.parent / 'scripts/guest.sh', '-i', '-c', str(cpus), '-t', '3600', kernel,
                   'python3', '-B', __file__, *(n for n in names if cpus_for(n) == cpus)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as guest:
            for line in guest.stdout:
                if line.endswith(f' {MISSED}\n'):
                    missed += int(line.split()[0])
                elif line not in heading:
                    print(line, end='', flush=True)
                    heading = [*heading, line][:2]
        if guest.returncode:
            sys.exit(guest.returncode)
    print(missed, MISSED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--boot', metavar='KERNEL', help='start the guests; else this is one')
    parser.add_argument('rows', nargs='*')
    args = parser.parse_args()

    known = sorted(path.stem for path in HERE.glob('rows/*.py'))
    known.sort(key=lambda name: name != 'switch')
    if args.rows == ['all']:
        args.rows = known
    usual = [name for name in known if not extra(name)]
    for name in set(args.rows) - set(known):
        sys.exit(f'no rows named {name}; choose from: {" ".join(known)}')
    if args.boot:
        measure_in_guests(args.boot, args.rows or usual)
    else:
        measure_here(args.rows or [name for name in usual if cpus_for(name) == os.cpu_count()])


if __name__ == '__main__':
    main()
