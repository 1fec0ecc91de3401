# SPDX-License-Identifier: GPL-2.0
"""Made-up events, as a trace.dat of version 6 or as lines of JSON."""
import json
import struct

PAGE = 4096
TRACE_CLOCK_OPTION = 4
EPOCH = 1800000000 * 10**9      # 2027-01-15 08:00:00 UTC
BOOT = EPOCH - 1000 * 10**9

COMMON = (('unsigned short common_type', 2), ('unsigned char common_flags', 1),
          ('unsigned char common_preempt_count', 1), ('int common_pid', 4))
HEADER_PAGE = (('u64 timestamp', 0, 8), ('local_t commit', 8, 8), ('int overwrite', 8, 1),
               ('char data', 16, PAGE - 16))
SYSTEMS = {'sched': 'sched', 'cpu_idle': 'power', 'cpu_frequency': 'power'}


def event(name, ms, **fields):
    """Stacks are lists. It happens this many milliseconds after EPOCH."""
    return dict(event=name, time_ns=EPOCH + round(ms * 10**6), **fields)


def wait(name, ms, delay_ms, comm, pid, **fields):
    return event(name, ms, **{'comm': comm, 'pid': pid, 'tgid': pid, 'cgroup': 1,
                              'delay_ns': round(delay_ms * 10**6), 'cpu': 0, 'skipped': 0,
                              **fields})


def wakeup(ms, delay_ms, comm='victim', pid=10, culprit='hog', **fields):
    ns = round(delay_ms * 10**6)
    return wait('wakeup_latency', ms, delay_ms, comm, pid, **{
        'prio': 120, 'reason': 'woken', 'waker_comm': 'waker', 'waker_pid': 30, 'cause': 'task',
        'tasks_ns': ns, 'throttled_ns': 0, 'irq_ns': 0, 'idle_ns': 0, 'unknown_ns': 0,
        'culprit_comm': culprit, 'culprit_pid': 20, 'culprit_cgroup': 1, 'culprit_ns': ns,
        'idle_cpu': -1, 'stack': ['schedule', 'futex_wait_queue', 'futex_wait', 'do_futex',
                                  '__x64_sys_futex', 'do_syscall_64'],
        'culprit_stack': ['schedule', 'irqentry_exit_to_user_mode'], **fields})


def offcpu(ms, delay_ms, comm='reader', pid=11, state='io', **fields):
    return wait('offcpu_latency', ms, delay_ms, comm, pid, **{
        'state': state, 'blocked_ns': round(delay_ms * 10**6) - 1000, 'runnable_ns': 1000,
        'waker_comm': 'writer', 'waker_pid': 31, 'waker_context': 'task', 'chain': ['writer:31'],
        'stack': ['schedule', 'pipe_read', 'vfs_read', 'ksys_read', 'do_syscall_64'],
        'waker_stack': ['try_to_wake_up', '__wake_up_common', 'pipe_write', 'vfs_write'],
        'user_stack': [], **fields})


def note(ms, text):
    return event('note', ms, text=text)


def recorded(events, end_ms=1000):
    """With the notes that begin and end one of the command's own recordings."""
    return [note(0, f'recording_start wall_offset_ns={BOOT} kernel=6.12 host=box'), *events,
            note(end_ms, 'recording_end')]


def lines(events):
    return ''.join(json.dumps(one) + '\n' for one in events)


def sized(code, data):
    return struct.pack(code, len(data)) + data


def describe(fields):
    return ''.join(f'\tfield:{what};\toffset:{offset};\tsize:{size};\tsigned:{what[0] in "is":d};\n'
                   for what, offset, size in fields)


class TraceDat:
    def __init__(self, cpus=2):
        self.formats = {}
        self.pages = [[] for _ in range(cpus)]

    def define(self, name, fields):
        offset, rows = 0, []
        for what, size in (*COMMON, *((f's64 {key}', 8) if isinstance(value, int) else
                                      (f'__data_loc char[] {key}', 4)
                                      for key, value in fields.items())):
            rows.append((what, offset, size))
            offset += size
        numbers = [isinstance(value, int) for value in fields.values()]
        pattern = ' '.join(f'{key}={"%lld" if n else "%s"}' for key, n in zip(fields, numbers))
        values = ', '.join(f'REC->{key}' if n else f'__get_str({key})'
                           for key, n in zip(fields, numbers))
        number = 100 + len(self.formats)
        self.formats[name] = number, offset, (
            f'name: {name}\nID: {number}\nformat:\n{describe(rows[:4])}\n{describe(rows[4:])}\n'
            f'print fmt: "{pattern}", {values}\n')

    def add(self, one):
        """An event with a "missed" count starts a page that says so."""
        fields = dict(one)
        name, stamp = fields.pop('event'), fields.pop('time_ns') - BOOT
        cpu, missed = fields.pop('common_cpu', fields.get('cpu', 0)), fields.pop('missed', 0)
        if name not in self.formats:
            self.define(name, fields)
        number, size, _ = self.formats[name]
        fixed, texts = struct.pack('HHi', number, 0, 1), b''
        for value in fields.values():
            if isinstance(value, int):
                fixed += struct.pack('q', value)
            else:
                text = ('<-'.join(value) if isinstance(value, list) else value).encode() + b'\0'
                fixed += struct.pack('HH', size + len(texts), len(text))
                texts += text
        data = fixed + texts + bytes(-len(texts) % 4)
        pages = self.pages[cpu]
        if (not pages or missed or stamp - pages[-1]['last'] >= 1 << 27 or
                len(pages[-1]['data']) + len(data) + 32 > PAGE):
            pages.append({'stamp': stamp, 'last': stamp, 'missed': missed, 'data': b''})
        page = pages[-1]
        page['data'] += struct.pack('II', stamp - page['last'] << 5, len(data) + 4) + data
        page['last'] = stamp

    def head(self):
        systems = {}
        for name, (_, _, text) in self.formats.items():
            system = next((v for k, v in SYSTEMS.items() if name.startswith(k)), 'latency_tracker')
            systems.setdefault(system, []).append(sized('Q', text.encode()))
        return b''.join((
            b'\x17\x08Dtracing6\0\0\x08', struct.pack('I', PAGE),
            b'header_page\0', sized('Q', describe(HEADER_PAGE).encode()),
            b'header_event\0', sized('Q', b'\n'), struct.pack('II', 0, len(systems)),
            *(name.encode() + b'\0' + struct.pack('I', len(texts)) + b''.join(texts)
              for name, texts in systems.items()),
            struct.pack('II', 0, 0), sized('Q', b'1 init\n'),
            struct.pack('I', len(self.pages)),
            b'options  \0', struct.pack('=HIH', TRACE_CLOCK_OPTION, 0, 0), b'flyrecord\0'))

    def write(self, path, repeat=1, period_ns=0):
        """The events can be repeated, each time a period later."""
        head, clock = self.head(), sized('Q', b'[mono]\n')
        offset = start = -(-(len(head) + 16 * len(self.pages) + len(clock)) // PAGE) * PAGE
        for pages in self.pages:
            head += struct.pack('QQ', offset, len(pages) * repeat * PAGE)
            offset += len(pages) * repeat * PAGE
        with open(path, 'wb') as file:
            file.write((head + clock).ljust(start, b'\0'))
            for pages in self.pages:
                for turn, page in ((n, page) for n in range(repeat) for page in pages):
                    commit = len(page['data']) | (3 << 30 if page['missed'] else 0)
                    file.write((struct.pack('QQ', page['stamp'] + turn * period_ns, commit) +
                                page['data'] + struct.pack('Q', page['missed'])).ljust(PAGE, b'\0'))


def write_dat(path, events, **repeats):
    dat = TraceDat()
    for one in events:
        dat.add(one)
    dat.write(path, **repeats)
    return path
