# SPDX-License-Identifier: GPL-2.0
"""Run the named tests of this folder. They load no module, and so need no guest."""
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / 'guest'))


def main():
    from harness import Result

    unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(Result())


if __name__ == '__main__':
    main()
