# SPDX-License-Identifier: GPL-2.0
"""Running the latency-tracker command, as built with ASan and UBSan."""
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import GuestTest, only_on
from system import MODULES, TOP, TRACEFS, Record, loaded, require_guest, rmmod, run

BUILD = ('flock', 'cli/Makefile', 'make', '-s', '-j2', '-C', 'cli', 'SANITIZE=1')
PROGRAM = TOP / 'build/cli-sanitized/latency-tracker'

# A sanitizer's finding must not pass for one of the command's own errors.
ENVIRONMENT = dict(os.environ, LATENCY_TRACKER_MODULES=str(MODULES), TZ='UTC',
                   ASAN_OPTIONS='exitcode=99', UBSAN_OPTIONS='exitcode=99')


def command(*words, status=0, wrapper=(), **options):
    """Run it to its end, which must have this status."""
    done = run(*wrapper, PROGRAM, *words, check=False, **{'env': ENVIRONMENT, **options})
    assert done.returncode == status, \
        f'{words} gave {done.returncode}: {done.stdout[-1500:]}{done.stderr[-3000:]}'
    return done


def objects(text):
    return [Record('', **json.loads(line)) for line in text.splitlines()]


def knob(tracker, name):
    return Path('/sys/module', tracker, 'parameters', name).read_text().strip()


class Running:
    """The command, from the moment when it says that it is tracing."""

    def __init__(self, *words, program=PROGRAM, **options):
        self.file = tempfile.TemporaryFile('w+', errors='surrogateescape')
        self.process = subprocess.Popen(
            [program, *map(str, words)], env=ENVIRONMENT, stderr=subprocess.PIPE, text=True,
            **{'stdout': self.file, **options})
        self.notices = ''
        for line in self.process.stderr:
            self.notices += line
            if line.split()[1:2] in (['watching'], ['recording'], ['waiting'], ['measuring'],
                                     ['counting']):
                return
        raise AssertionError(f'{words} gave {self.process.wait()}: {self.notices}')

    def wait(self, status=0):
        """Returns its output."""
        self.notices += self.process.stderr.read()
        assert self.process.wait() == status, f'it gave {self.process.returncode}: {self.notices}'
        self.file.seek(0)
        return self.file.read()

    def end(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.wait(-number if number == signal.SIGKILL else 0)

    def close(self):
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        self.process.wait()
        self.process.stderr.close()
        self.file.close()


@only_on('6.12')
class CommandTest(GuestTest):
    """The command is the same on every kernel, and slow to start under emulation."""

    needs = BUILD

    def setUp(self):
        super().setUp()
        self.folder = Path(tempfile.mkdtemp(dir='/run'))
        self.addCleanup(shutil.rmtree, self.folder)

    def start(self, *words, **options):
        running = Running(*words, **options)
        self.addCleanup(running.close)
        return running

    def unload_core(self):
        require_guest()
        rmmod('latency-tracker')

    def assertTidy(self, *unloaded):
        self.assertEqual(list(TRACEFS.glob('instances/latency-tracker-*')), [])
        self.assertEqual(os.listdir('/run/latency-tracker'), ['ledger'])
        self.assertEqual([name for name in unloaded if loaded(name)], [])
