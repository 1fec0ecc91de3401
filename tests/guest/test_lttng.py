# SPDX-License-Identifier: GPL-2.0
"""Our events in a real LTTng kernel session, read back by babeltrace2."""
import os
import re
import shutil
import signal
from pathlib import Path

from harness import PARALLEL, GuestTest, only_on, slow
from installed import Changes
from system import MODULES, TOP, TRACEFS, run

LTTNG = TOP / 'build/lttng'


def install():
    """Put LTTng and our probe where packages would, in a guest that has no other modules."""
    Changes()
    modules = Path('/lib/modules', os.uname().release)
    for module in [*(LTTNG / 'modules/src').rglob('*.ko'), *MODULES.glob('wrapper/lttng/*.ko')]:
        shutil.copy(module, modules)
    run('depmod')
    run('cp', '-a', LTTNG / 'usr/bin', LTTNG / 'usr/lib', '/usr')
    run('cp', '-a', LTTNG / 'usr/share/xml', '/usr/share')


def parse(line):
    """The fields of an event as babeltrace2 prints it, in order, without the texts' lengths."""
    pairs = re.findall(r'(\w+) = ("(?:[^"\\]|\\.)*"|[-\w]+)', line.split('}, {', 1)[1])
    return {name: value[1:-1].replace('\\\\', '\\') if value[0] == '"' else int(value, 0)
            for name, value in pairs if not name.startswith('_')}


@slow
@only_on('6.12')
class Session(GuestTest):
    machine = PARALLEL._replace(name='lttng')
    needs = ('scripts/lttng.sh', '6.12')

    def record(self):
        install()
        run('lttng-sessiond', '--daemonize', '--extra-kmod-probes=latency_tracker',
            '--pidfile=/run/sessiond.pid')
        self.addCleanup(os.kill, int(Path('/run/sessiond.pid').read_text()), signal.SIGTERM)
        run('lttng', 'create', '--output=/run/recording')
        run('lttng', 'enable-event', '--kernel', 'latency_tracker_*',
            '--filter', 'comm == "the*"')
        run('lttng', 'enable-event', '--kernel', 'sched_switch',
            '--filter', 'next_comm == "the*"')
        run('lttng', 'start')
        scene = self.scene()
        out, into = scene.pipe()
        reader = scene.add('the reader', f'go read={out}')
        scene.add('writer', f'go sleep=500ms write={into}')
        scene.play()
        run('lttng', 'destroy')
        return reader

    def test_the_events_are_those_of_ftrace(self):
        self.load('offcpu', threshold='100ms')
        trace = self.trace()
        reader = self.record()

        offered = re.findall(r'latency_tracker_(\w+)', run('lttng', 'list', '--kernel').stdout)
        self.assertCountEqual(offered, [path.name for path in
                                        (TRACEFS / 'events/latency_tracker').iterdir()
                                        if path.is_dir()])

        lines = run('babeltrace2', '/run/recording').stdout.splitlines()
        place, = (n for n, line in enumerate(lines)
                  if 'latency_tracker_offcpu_latency:' in line and 'waker_comm = "writer"' in line)
        wanted = self.one(trace.events('offcpu_latency'), pid=reader.pid, waker_comm='writer')
        self.assertCalls(wanted, 'pipe_read', 'vfs_read')
        self.assertCalls(wanted, 'pipe_write', 'vfs_write', field='waker_stack')
        self.assertEqual(list(parse(lines[place]).items()),
                         [item for item in wanted.items()
                          if item[0] not in ('event', 'on_cpu', 'time')])
        # It stands beside the switch that ended the wait, and the filter has let no other by.
        self.assertRegex(lines[place - 1] + ''.join(lines[place + 1:place + 2]),
                         f'sched_switch: .* next_tid = {reader.pid},')
        self.assertEqual({parse(line)['pid'] for line in lines if 'latency_tracker_' in line},
                         {reader.pid})
