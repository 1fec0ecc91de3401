# SPDX-License-Identifier: GPL-2.0
"""What the build says about kernels that it cannot serve."""
import re
import tempfile
import unittest
from pathlib import Path

from system import TOP, run


class Build(unittest.TestCase):
    def kernel(self, version=(6, 1, 100), without=()):
        """As much of a kernel's headers as is looked at before anything is compiled."""
        real = Path(run(TOP / 'scripts/kernel.sh', '6.1').stdout.strip(), 'build')
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / 'include/generated/uapi/linux').mkdir(parents=True)
        (folder / 'include/generated/uapi/linux/version.h').write_text(
            f'#define LINUX_VERSION_CODE {int.from_bytes(bytes(version), "big")}\n')
        (folder / '.config').write_text(re.sub(f'CONFIG_({"|".join(without)})=y', '',
                                               (real / '.config').read_text()))
        return folder

    def dkms(self, kernel):
        """The modules that dkms.conf names, and whether it excludes the kernel."""
        words = run('bash', '-c', 'kernel_source_dir=$1; . "$2"; '
                    'echo "${BUILD_EXCLUSIVE_KERNEL:-any}" "${BUILT_MODULE_NAME[@]}"',
                    'bash', kernel, TOP / 'dkms.conf').stdout.split()
        return set(words[1:]), words[0] != 'any'

    def assertRefused(self, kernel, reason):
        made = run('make', '-s', '-C', TOP, 'modules', f'KDIR={kernel}', check=False)
        self.assertNotEqual(made.returncode, 0)
        self.assertRegex(made.stderr, rf'(?m)^latency-tracker: .*{reason}.*\nmake.*\n\Z')

    def test_old_versions_are_refused(self):
        for version in (4, 19, 255), (5, 15, 200), (6, 0, 99), (6, 1, 78), (6, 2, 0), (6, 4, 99):
            kernel = self.kernel(version)
            self.assertRefused(kernel, 'Linux %d.%d.%d is not supported' % version)
            self.assertTrue(self.dkms(kernel)[1])

    def test_later_versions_get_every_tracker(self):
        trackers = {path.relative_to(TOP).parts[1].split('.')[0]
                    for path in (TOP / 'trackers').rglob('*.c')}
        for version in (6, 1, 79), (6, 1, 255), (6, 5, 0), (7, 0, 0):
            self.assertEqual(self.dkms(self.kernel(version)),
                             (trackers | {'latency-tracker'}, False))

    def test_missing_headers(self):
        self.assertRefused('/nonexistent', 'no kernel headers in /nonexistent')

    def test_another_architecture(self):
        self.assertRefused(self.kernel(without=['X86_64']), 'it takes x86-64 or arm64')

    def test_the_core_names_each_option_that_it_lacks(self):
        self.assertRefused(self.kernel(without=['CGROUPS', 'EVENT_TRACING']),
                           'lacks CONFIG_CGROUPS CONFIG_EVENT_TRACING')

    def test_a_tracker_is_left_out_alone(self):
        kernel = self.kernel(without=['KRETPROBES'])
        self.assertEqual(self.dkms(self.kernel())[0] - self.dkms(kernel)[0], {'load_balance'})
        self.assertRegex(run(TOP / 'wrapper/supported.sh', kernel).stderr,
                         'leaving out load_balance: .* lacks CONFIG_KRETPROBES')
