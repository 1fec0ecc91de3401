# SPDX-License-Identifier: GPL-2.0
"""Installing as a user does, outside the checkout, and removing it all again."""
import os
import re
import shutil
from pathlib import Path

from harness import PARALLEL, GuestTest, only_on, slow
from installed import Changes, add_kernel
from system import MS, TOP, Tracker, require_guest, run, write

KIT = TOP / 'build/kit'
VERSION = re.search('PACKAGE_VERSION=(.*)', (TOP / 'dkms.conf').read_text())[1]
RUNNING = os.uname().release


def installed_modules(release):
    return {path.name.split('.')[0]: path
            for path in Path('/lib/modules', release, 'updates/dkms').iterdir()}


class Stall(GuestTest):
    machine = PARALLEL

    def setUp(self):
        require_guest()

    def catch_a_stall(self):
        self.assertEqual(Tracker('offcpu')['threshold'], str(10 * MS))
        trace, scene = self.trace(), self.scene()
        sleeper = scene.add('sleeper', 'go sleep=300ms')
        scene.play()
        stall = max(trace.events('offcpu_latency', pid=sleeper.pid, state='sleeping'),
                    key=lambda event: 'do_nanosleep' in event.stack and event.delay_ns)
        self.assertGreater(stall.delay_ns, 200 * MS)
        self.assertCalls(stall, 'do_nanosleep')
        self.doCleanups()


class Installation(Stall):
    limit = 9000

    def prepare(self, kit):
        self.changes = Changes()
        # Or dpkg would index all the host's manual pages.
        Path('/var/lib/man-db/auto-update').unlink(missing_ok=True)
        run('dpkg', '-i', *kit.glob('dkms_*.deb'))

    def use(self, prefix, source):
        trackers = {path.name.removesuffix('.c') for path in (source / 'trackers').iterdir()
                    if path.is_dir() or path.suffixes == ['.c']}
        modules = installed_modules(RUNNING)
        self.assertEqual(set(modules), trackers | {'latency-tracker'})
        for path in modules.values():
            self.assertIn('DKMS', run('modinfo', '-F', 'signer', path).stdout)
        for path in ('share/man/man*/latency-tracker.*',
                     'share/bash-completion/completions/latency-tracker'):
            self.assertTrue(list(Path(prefix).glob(path)), path)
        self.assertIn(VERSION, run(f'{prefix}/bin/latency-tracker', '--version').stdout)

        run('modprobe', 'offcpu', 'threshold=10ms')
        self.catch_a_stall()
        self.build_the_example()
        run('modprobe', '-r', 'offcpu')

        options = Path('/etc/modprobe.d/latency-tracker.conf')
        options.write_text('options offcpu threshold=25ms\n')
        run('modprobe', 'offcpu')
        self.assertEqual(Tracker('offcpu')['threshold'], str(25 * MS))
        run('modprobe', '-r', 'offcpu')
        options.unlink()

        # The command loads what it needs.
        watched = run(f'{prefix}/bin/latency-tracker', 'watch', 'offcpu', '-t', '200ms', '--',
                      'sleep', '1')
        self.assertIn('sleep', watched.stdout)

    def build_the_example(self):
        folder = shutil.copytree('/usr/src/latency-tracker/examples', '/run/example')
        built = run('make', '-C', f'/lib/modules/{RUNNING}/build', f'M={folder}')
        self.assertNotIn('warning', built.stderr.lower())
        run('insmod', f'{folder}/example.ko')
        write('/sys/module/example/parameters/work', 50)
        self.assertGreaterEqual(self.one(Tracker('example').records('worst')).delay_ns, 50 * MS)
        run('rmmod', 'example')


@slow
@only_on('6.1')
class Packages(Installation):
    machine = PARALLEL._replace(name='packages', memory='4G')
    needs = ('tests/kit.sh', 'packages')

    def test_install_use_and_remove(self):
        self.prepare(KIT / 'packages')
        before = self.changes.added()
        run('dpkg', '-i', *(KIT / 'packages').glob('latency-tracker*.deb'))
        self.use('/usr', TOP)
        refused = run(TOP / 'scripts/install.sh', 'uninstall', check=False)
        self.assertIn('the package latency-tracker-dkms owns these files', refused.stderr)
        run('dpkg', '--purge', 'latency-tracker', 'latency-tracker-dkms')
        self.assertEqual(self.changes.added() - before, set())


@slow
@only_on('6.1')
class Clone(Installation):
    machine = PARALLEL._replace(name='clone', memory='4G')
    needs = ('tests/kit.sh', 'repository')
    sequel = ('7.3', 'test_install.Upgraded.test_what_was_built_for_it_works')

    def add_an_old_kernel(self):
        headers = Path('/lib/modules/5.10.0/build')
        (headers / 'include/generated/uapi/linux').mkdir(parents=True)
        (headers / 'include/generated/uapi/linux/version.h').write_text(
            f'#define LINUX_VERSION_CODE {0x050a00}\n')
        shutil.copy(f'/boot/config-{RUNNING}', headers / '.config')

    def upgrade_the_kernel(self):
        """To one whose configuration says that it lacks what a tracker needs."""
        kernel = KIT / 'repository/next-kernel'
        run('sed', '-i', '/^CONFIG_KRETPROBES=/d', kernel / 'build/.config')
        before = self.changes.added()
        release = add_kernel(kernel)
        added = self.changes.added() - before
        hook = run('/etc/kernel/postinst.d/dkms', release)
        self.assertRegex(hook.stderr, 'leaving out load_balance: .* lacks CONFIG_KRETPROBES')
        modules = installed_modules(release)
        self.assertEqual(set(modules), {'latency-tracker', 'offcpu', 'wakeup'})
        shutil.rmtree('/out/upgraded', ignore_errors=True)
        shutil.copytree(modules['offcpu'].parent, '/out/upgraded')
        # Its headers may well be removed before we are.
        Path('/lib/modules', release, 'build').unlink()
        return added

    def test_install_use_upgrade_and_remove(self):
        self.prepare(KIT / 'repository')
        self.add_an_old_kernel()
        before = self.changes.added()
        clone = Path('/run/clone')
        run('git', '-c', 'safe.directory=*', 'clone', f'file://{KIT}/repository/origin', clone)
        said = run('make', '-j4', '-C', clone, 'install', 'CFLAGS=-O0').stderr
        self.assertIn('Linux 5.10.0 is not supported', said)
        self.assertIn('Linux 5.10.0 is not supported',
                      run('dkms', 'build', f'latency-tracker/{VERSION}', '-k', '5.10.0',
                          check=False).stderr)

        clone = clone.rename('/run/moved')
        self.use('/usr/local', clone)
        before |= self.upgrade_the_kernel()
        run('make', '-C', clone, 'uninstall')
        # Other programs share these folders.
        shared = re.compile(r'/usr/local/(share/)?(man(/man8)?|bash-completion(/completions)?|'
                            r'lib/systemd(/system)?)')
        self.assertEqual({p for p in self.changes.added() - before if not shared.fullmatch(p)},
                         set())


@only_on()
class Upgraded(Stall):
    """The sequel to Clone."""

    def test_what_was_built_for_it_works(self):
        built = TOP / 'build/logs/6.1-clone/upgraded'
        run('insmod', built / 'latency-tracker.ko')
        run('insmod', built / 'offcpu.ko', 'threshold=10ms')
        run('insmod', built / 'wakeup.ko')
        self.catch_a_stall()
