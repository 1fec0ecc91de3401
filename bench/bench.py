# SPDX-License-Identifier: GPL-2.0
"""Print the table of costs, in a guest: that of each file in rows/, or of those named."""
import importlib
import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / 'tests/guest'))


def main():
    import harness
    import measure

    known = sorted(path.stem for path in HERE.glob('rows/*.py'))
    known.sort(key=lambda name: name != 'switch')
    for name in set(sys.argv[1:]) - set(known):
        sys.exit(f'no rows named {name}; choose from: {" ".join(known)}')
    harness.prepare()
    harness.insmod('latency-tracker')
    print('Linux', os.uname().release)
    measure.heading()
    for name in sys.argv[1:] or known:
        importlib.import_module(f'rows.{name}').measure()
    print(f'{len(measure.missed)} targets missed')


if __name__ == '__main__':
    main()
