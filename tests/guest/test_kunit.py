# SPDX-License-Identifier: GPL-2.0
"""The KUnit suites of tests/kunit, judged by their KTAP."""
import re
from pathlib import Path

from harness import PARALLEL, GuestTest, only_on, torture


@only_on('debug')
class KUnit(GuestTest):
    machine = PARALLEL

    def check(self, suite):
        self.load(f'{suite}_kunit')
        ktap = Path(f'/sys/kernel/debug/kunit/latency_tracker_{suite}/results').read_text()
        planned = int(re.search(r'^ +1\.\.(\d+)', ktap, re.M)[1])
        self.assertGreater(planned, 0)
        self.assertEqual(len(re.findall(r'^    ok \d+ \w+$', ktap, re.M)), planned, ktap)

    def test_hash(self):
        self.check('hash')

    def test_callbacks(self):
        self.check('callbacks')

    def test_histogram(self):
        self.check('histogram')

    def test_parse(self):
        self.check('parse')

    def test_btf(self):
        self.check('btf')


@torture
@only_on('debug-rt', 'kcsan')
class OtherCheckers(KUnit):
    """The same on PREEMPT_RT, and under the data-race detector."""
