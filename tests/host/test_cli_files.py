# SPDX-License-Identifier: GPL-2.0
"""What ships with the command: its help, man page, completion and units."""
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from command import ENVIRONMENT, PROGRAM, command
from system import TOP, run

COMMANDS = ('check', 'watch', 'top', 'locks', 'record', 'report', 'metrics')


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def test_the_version_is_the_packages(self):
        version = re.search('PACKAGE_VERSION=(.*)', (TOP / 'dkms.conf').read_text())[1]
        self.assertEqual(command('--version').stdout, f'latency-tracker {version}\n')

    def test_every_option_is_in_the_man_page_and_the_docs(self):
        run('mandoc', '-T', 'lint', '-W', 'warning', TOP / 'cli/latency-tracker.8')
        page = re.sub('.\b', '', run('mandoc', '-T', 'ascii', TOP / 'cli/latency-tracker.8').stdout)
        docs = (TOP / 'docs/command.md').read_text() + (TOP / 'docs/monitoring.md').read_text()
        for name in COMMANDS:
            text = command(name, '--help').stdout
            self.assertIn(f'Examples:\n  latency-tracker {name}', text)
            for option in set(re.findall(r'^ +(?:-\w, )?(--\w+)', text, re.M)) - {'--help'}:
                self.assertIn(option, page)
                self.assertIn(option, docs)

    def test_completion(self):
        (self.folder / 'trackers').mkdir()
        for name in 'latency-tracker', 'trackers/wakeup', 'trackers/offcpu':
            (self.folder / f'{name}.ko').touch()
        script = '''. cli/latency-tracker.bash; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                    _latency_tracker "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
                    echo "${COMPREPLY[@]}"'''
        for words, choices in ((['re'], 'record report'), (['watch', 'w'], 'wakeup'),
                               (['record', '--s'], '--set --snapshot'),
                               (['report', '-f', 'p'], 'perfetto'), (['report', 'w'], ''),
                               (['locks', '--by', 'o'], 'owner')):
            done = run('bash', '-c', script, 'bash', PROGRAM, *words, cwd=TOP,
                       env=dict(ENVIRONMENT, LATENCY_TRACKER_MODULES=str(self.folder)))
            self.assertEqual(done.stdout.strip(), choices)

    def test_install_and_uninstall(self):
        make = 'make', '-s', '-C', TOP / 'cli', 'SANITIZE=1', f'PREFIX={self.folder}'
        run(*make, 'install')
        units = sorted(self.folder.glob('lib/systemd/system/*'))
        self.assertEqual(len(units), 3)
        self.assertIn(f'ExecStart={self.folder}/bin/latency-tracker watch', units[2].read_text())
        done = run('systemd-analyze', 'verify', '--man=no', *units)
        self.assertNotIn('latency-tracker', done.stderr)
        run(*make, 'uninstall')
        self.assertEqual([path for path in self.folder.rglob('*') if path.is_file()], [])
