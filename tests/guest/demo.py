# SPDX-License-Identifier: GPL-2.0
"""What "make demo" runs: a stall for each main tracker, in trace-cmd and in our command."""
import os
import re
import subprocess
from pathlib import Path

import harness
from command import Running
from scene import Scene
from system import MS, TOP, Tracker, insmod, run

RECORDING = '/out/demo.dat'
COMMAND = TOP / 'cli/latency-tracker'
ACTORS = 'server,audio,driver,reader,batch'
TRACKERS = {'offcpu': '10ms', 'wakeup': '10ms', 'softirq': '1ms', 'lock_contention': '1ms',
            'load_balance': '1us'}

# The caption, the event to show, and what marks it out.
STALLS = (
    ('A server waits for a client that dawdles', 'offcpu', 'comm=server .* waker_comm=client'),
    ('An audio thread is woken behind a real-time hog', 'wakeup', ' comm=audio .*comm=hog'),
    ('A batch job has used up its cpu.max', 'wakeup', ' comm=batch .*cause=throttled'),
    ('A driver keeps softirqs off', 'softirq', 'comm=driver .*vector=TASKLET'),
    ('A reader waits for a mutex whose owner is asleep', 'lock_contention', 'owner_comm=writer'),
    ('The load balancer at work', 'load_balance', ''),
)


def provoke():
    """One stall after another, each of a length that the events should show."""
    scene = Scene()
    take, give = scene.pipe()
    scene.add('server', f'go read={take}')
    scene.add('client', f'go sleep=120ms write={give}')
    scene.add('audio', 'cpu=1 fifo=10 go at=210ms')
    scene.add('hog', 'cpu=1 fifo=50 go at=200ms until=260ms sleep=10ms')
    scene.add('driver', f"cpu=1 go at=300ms {scene.stall('late_tasklet', 20 * MS)}")
    scene.add('writer', f"go at=400ms {scene.stall('mutex', 80 * MS)}")
    scene.add('reader', f"go at=410ms {scene.stall('mutex')} sleep=9ms")
    scene.add('batch', 'cpu=1 go at=500ms until=700ms', scene.cgroup('batch', '10000 100000'))
    scene.play()
    scene.close()


def load():
    print(f'Linux {os.uname().release}\n\n# insmod latency-tracker.ko')
    insmod('latency-tracker')
    insmod('stall')
    for name, threshold in TRACKERS.items():
        print(f'# insmod trackers/{name}.ko threshold={threshold}', flush=True)
        insmod(name, threshold=threshold)


def show_trace_cmd():
    print('# trace-cmd record -e latency_tracker ...; trace-cmd report', flush=True)
    with subprocess.Popen(['trace-cmd', 'record', '-o', '/run/demo.dat', '-e', 'latency_tracker',
                           'sh', '-c', 'echo recording; cat'], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        while recorder.stdout.readline() not in ('recording\n', ''):
            pass
        provoke()
        recorder.communicate()
    run('cp', '/run/demo.dat', RECORDING)
    report = run('trace-cmd', 'report', '/run/demo.dat').stdout
    for caption, tracker, mark in STALLS:
        line = re.search(f'^.* {tracker}_latency:.*{mark}.*', report, re.M)
        assert line, f'trace-cmd shows nothing for: {caption}'
        print(f'\n{caption}:\n{" ".join(line[0].split())}')
    print(f"\n# cat {Tracker('lock_contention').path}/summary")
    print(Tracker('lock_contention')['summary'])


def show_command():
    """Two commands share the trackers: one explains the stalls, and one records them."""
    print(f'\n# latency-tracker watch --comm {ACTORS}', flush=True)
    record = Running('record', 'offcpu', 'wakeup', 'softirq', 'lock_contention', '--history',
                     '--load', '--comm', ACTORS, '--set', 'offcpu.user_stacks=1',
                     '-o', '/run/stalls.dat', program=COMMAND)
    watch = Running('watch', '--comm', ACTORS, program=COMMAND)
    provoke()
    text = watch.end()
    record.end()
    for cause in 'behind hog', 'throttled by', 'softirq TASKLET', 'held by writer':
        assert cause in text, f'watch does not say "{cause}": {text}'
    print(text, end='', flush=True)

    run('cp', '/run/stalls.dat', '/out')
    run(COMMAND, 'report', '-f', 'perfetto', '-o', '/out/stalls.perfetto.json', '/run/stalls.dat')
    run(COMMAND, 'report', '-f', 'folded', '-o', '/out/stalls.folded', '/run/stalls.dat')
    script = re.search('.*/flamegraph.pl', run('dpkg', '-L', 'libdevel-nytprof-perl').stdout)[0]
    Path('/out/stalls.svg').write_text(run('perl', script, '--countname=us', '--title=Stalls',
                                           '/out/stalls.folded').stdout)


def main():
    harness.prepare()
    load()
    show_trace_cmd()
    show_command()
    print('In build/demo:\n'
          '  demo.dat              what trace-cmd recorded\n'
          '  stalls.dat            what latency-tracker recorded; try: latency-tracker report\n'
          '  stalls.svg            its flame graph\n'
          '  stalls.perfetto.json  its timeline, for ui.perfetto.dev')


if __name__ == '__main__':
    main()
