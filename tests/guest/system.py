# SPDX-License-Identifier: GPL-2.0
"""The guest as a user handles it: modules, knobs, status files and the trace buffer."""
import itertools
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

US, MS, S = 10**3, 10**6, 10**9

TOP = Path(__file__).resolve().parents[2]
MODULES = Path(os.environ.get('MODULES', '/nonexistent'))
KERNEL = os.environ.get('KERNEL', '')
TRACKERS = sorted(path.stem for path in MODULES.glob('trackers/*.ko'))
DEBUGFS = Path('/sys/kernel/debug/latency_tracker')
TRACEFS = Path('/sys/kernel/tracing')
CGROUPS = Path('/sys/fs/cgroup')


def run(*command, check=True, **options):
    """Run a command to its end. A failure raises an error that shows what it printed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors='surrogateescape', **options)
    if check and done.returncode:
        raise AssertionError(f'{command} gave {done.returncode}: {done.stdout}{done.stderr}')
    return done


def require_guest():
    if 'latency_tracker_guest=1' not in Path('/proc/cmdline').read_text():
        raise SystemExit('this loads modules, so it runs only through scripts/guest.sh')


def module_path(name):
    """One of our modules, wherever in the tree it was built."""
    folders = ('.', 'trackers', 'examples', 'tests/modules', 'tests/kunit', 'bench/modules')
    return next(p for p in (MODULES / f / f'{name}.ko' for f in folders) if p.exists())


def insmod(name, check=True, **parameters):
    require_guest()
    return run('insmod', module_path(name), *(f'{k}="{v}"' for k, v in parameters.items()),
               check=check)


def modprobe(name, **parameters):
    """Load one of the kernel's own modules."""
    require_guest()
    run('modprobe', '-d', os.environ['KERNEL_DIR'], name,
        *(f'{k}={v}' for k, v in parameters.items()))


def rmmod(name):
    run('rmmod', name)


def loaded(name):
    return Path('/sys/module', name.replace('-', '_')).exists()


def kernel_has(option):
    """Whether the guest's kernel was built with CONFIG_<option>."""
    config = Path(os.environ['KERNEL_DIR'], 'build/.config').read_text()
    return f'\nCONFIG_{option}=y\n' in config


def write(path, value):
    """One write(2), as echo makes it."""
    fd = os.open(path, os.O_WRONLY | os.O_TRUNC)
    try:
        os.write(fd, value if isinstance(value, bytes) else f'{value}\n'.encode())
    finally:
        os.close(fd)


class KernelLog:
    """What the kernel logs from now on."""

    def __enter__(self):
        self.fd = os.open('/dev/kmsg', os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self.fd, 0, os.SEEK_END)
        self.lines = []
        return self

    def __exit__(self, *error):
        try:
            while True:
                self.lines.append(os.read(self.fd, 8192).decode().split(';', 1)[1].rstrip())
        except BlockingIOError:
            os.close(self.fd)


class Record(dict):
    """A line of field=value, whose fields are attributes too. Numbers are ints."""

    def __init__(self, line, **more):
        for word in line.split():
            name, value = word.split('=')
            text = name.endswith('comm') or not value.lstrip('-').isdigit()
            self[name] = value if text else int(value)
        self.update(more)

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def frames(self, field='stack'):
        return self[field].split('<-') if self[field] else []


def where(records, **wanted):
    return [r for r in records if all(r.get(k) == v for k, v in wanted.items())]


EVENT = re.compile(r'\[(\d+)\].*? (\d+\.\d+): (\w+): +(.*)')


def parse_events(text):
    """Events as the trace file or trace-cmd prints them; adds event, on_cpu and time."""
    return [Record(m[4], event=m[3], on_cpu=int(m[1]), time=int(float(m[2]) * S))
            for m in map(EVENT.search, text.splitlines()) if m]


class Trace:
    """An ftrace instance, with all of our events enabled unless others are named."""

    # Making an instance takes the debug kernel longer than most tests, so they are used again.
    spare = defaultdict(list)
    numbers = itertools.count()

    def __init__(self, *events, size_kb=2048, record_cmd=True):
        self.shelf, self.filtered = self.spare[size_kb, record_cmd], []
        if self.shelf:
            self.path = self.shelf.pop()
        else:
            self.path = TRACEFS / 'instances' / f'test-{next(self.numbers)}'
            self.path.mkdir()
            write(self.path / 'trace_clock', 'mono')
            write(self.path / 'buffer_size_kb', size_kb)
        if not record_cmd:
            write(self.path / 'trace_options', 'norecord-cmd')
        for event in events or ('latency_tracker',):
            write(self.path / 'events' / event / 'enable', 1)

    def filter(self, event, expression):
        self.filtered.append(event)
        write(self.path / 'events' / event / 'filter', expression)

    def clear(self):
        write(self.path / 'trace', '')

    def text(self):
        """What is in the buffer. Tracing pauses meanwhile, or reading could feed itself."""
        write(self.path / 'tracing_on', 0)
        text = (self.path / 'trace').read_text(errors='surrogateescape')
        write(self.path / 'tracing_on', 1)
        return text

    def events(self, event=None, **wanted):
        """The events so far, or those with this name and these values."""
        # Parsing is slow in a guest, so first drop the lines that cannot match.
        needles = [f' {k}={v}' for k, v in wanted.items()] + [f' {event}:'] * bool(event)
        lines = [x for x in self.text().splitlines() if all(n in x for n in needles)]
        return where(parse_events('\n'.join(lines)), **wanted)

    def written(self):
        """How many events were recorded, whether or not the buffer still holds them."""
        stats = ''.join(path.read_text() for path in self.path.glob('per_cpu/*/stats'))
        return sum(map(int, re.findall(r'^(?:entries|overrun): (\d+)', stats, re.M)))

    def close(self):
        write(self.path / 'events/enable', 0)
        for event in self.filtered:
            write(self.path / 'events' / event / 'filter', 0)
        self.clear()
        self.shelf.append(self.path)


class Tracker:
    """A loaded tracker's folder in debugfs. tracker['threshold'] is a knob or file."""

    def __init__(self, name):
        self.name = name
        self.path = DEBUGFS / name

    def __getitem__(self, name):
        return (self.path / name).read_text().rstrip('\n')

    def __setitem__(self, name, value):
        write(self.path / name, value)

    def set(self, **knobs):
        for name, value in knobs.items():
            self[name] = value

    def reset(self):
        self['reset'] = 1

    def stats(self):
        return Record(self['stats'].replace(' ', '='))

    def dropped(self):
        """The dropped_ counts that are not 0."""
        return {k: v for k, v in self.stats().items() if k.startswith('dropped_') and v}

    def histogram(self):
        """Rows of (low_ns, high_ns, count, kind)."""
        rows = map(str.split, self['histogram'].splitlines())
        return [(int(low), int(high), int(count), kind) for low, high, count, kind in rows]

    def records(self, file, **wanted):
        """The lines of worst, summary or pending, or those with these values."""
        needles = [f'{k}={v}' for k, v in wanted.items()]
        lines = (x for x in self[file].splitlines() if all(n in x for n in needles))
        return where(map(Record, lines), **wanted)
