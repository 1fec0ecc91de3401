# SPDX-License-Identifier: GPL-2.0
"""The command's report, which needs neither root nor modules, on made-up events."""
import json
import os
import pty
import random
import re
import subprocess
import tempfile
import time
import unittest
from collections import defaultdict
from pathlib import Path

from command import ENVIRONMENT, PROGRAM, command, objects
from recording import EPOCH, event, lines, note, offcpu, recorded, wait, wakeup, write_dat
from system import MS, run, where

FORMATS = ('text', 'json', 'folded', 'perfetto')


class ReportTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def dat(self, events, name='a.dat'):
        return write_dat(self.folder / name, events)

    def report(self, events, *words):
        return command('report', *words, '-', input=lines(events)).stdout

    def perfetto(self, path, *words):
        return json.loads(command('report', '-f', 'perfetto', *words, path).stdout)['traceEvents']


class Text(ReportTest):
    def test_the_worst_cause_leads_and_sleep_comes_last(self):
        text = self.report([offcpu(1, 9000, state='sleeping'), wakeup(2, 30), wakeup(3, 40),
                            wakeup(4, 50, cause='throttled', cgroup_path='/batch'), offcpu(5, 20)])
        causes = text.split('\n\n')[1].splitlines()
        self.assertEqual([line.split(None, 6)[6] for line in causes[1:]], [
            'waiting for a CPU behind hog',
            'waiting for a CPU, throttled by the CPU limit on cgroup /batch',
            'waiting for I/O in pipe_read', 'sleeping in pipe_read'])
        self.assertEqual(causes[1].split()[:6], ['70.0', 'ms', '2', '40.0', 'ms', 'wakeup'])
        self.assertRegex(text, r'Culprits\n +70.0 ms +2 .* hog\[20\]\n\n')
        self.assertRegex(text, r'Longest stalls\n08:00:00.004000  victim\[10\]  50.0 ms')

    def test_a_timeout_counts_only_if_its_wait_never_ends(self):
        stuck = [wait('offcpu_timeout', ms, 1000, 'stuck', pid, state='io', stack=['nfs_wait'])
                 for ms, pid in ((1, 11), (2, 12))]
        text = self.report([*stuck, offcpu(3, 1500)])
        self.assertIn('2 stalls (1 not seen to end)', text)
        self.assertIn('stuck[12]  1.00 s so far', text)
        self.assertNotIn('stuck[11]', text)

    def test_a_hang_of_many_threads_loses_none_in_silence(self):
        for threads, left_out in (20000, ''), (33000, '232 waits timed out while'):
            done = command('report', self.dat(
                wait('offcpu_timeout', 1, 1000, 'stuck', pid, state='io', stack=['nfs_wait'])
                for pid in range(1, threads + 1)))
            self.assertIn(f'({min(threads, 32768)} not seen to end)', done.stdout)
            self.assertRegex(done.stderr, left_out or '^$')

    def test_a_tracker_that_is_not_known(self):
        text = self.report([wait('gpu_latency', 1, 8, 'game', 5, fence_ns=6 * MS, ring='gfx',
                                 stack=['schedule', 'fence_wait'], signal_stack=['irq'])])
        for part in ('gpu in fence_wait', 'fence 6.00 ms (75%)', 'ring gfx', 'signal at   irq'):
            self.assertIn(part, text)

    def test_residency_and_idle_misses(self):
        def power(name, ms, state, **more):
            return event(name, ms, state=state, cpu_id=1, **more)

        path = self.dat(recorded([
            note(0, 'initial_frequency cpu_id=1 state=800000'), power('cpu_idle', 100, 2),
            power('cpu_frequency', 250, 2400000), power('cpu_idle', 600, 2**32 - 1),
            *(power('cpu_idle_miss', 600, 2, below=below) for below in (0, 0, 1))]))
        text = command('report', path).stdout
        self.assertIn('800 MHz 25.0%, 2400 MHz 75.0%\n', text)
        self.assertIn('state 2 50.0%, awake 40.0%, unknown 10.0%\n', text)
        self.assertIn('2 too deep, 1 too shallow\n', text)
        self.assertIn('2400 MHz 100.0%\n', command('report', '--since', '500ms', path).stdout)
        counters = where(self.perfetto(path), ph='C')
        self.assertEqual([(e['name'], e['args']['value']) for e in counters], [
            ('CPU 1 frequency (kHz)', 800000), ('CPU 1 idle state + 1', 3),
            ('CPU 1 frequency (kHz)', 2400000), ('CPU 1 idle state + 1', 0)])

    def test_diff_compares_what_was_measured_between_start_and_end(self):
        def measured(name, **counts):
            return self.dat(recorded([
                note(0, f'histogram at={at} tracker=wakeup kind=woken low_ns={low} count={count}')
                for at, rows in counts.items() for low, count in rows]), name)

        before = measured('before', start=[(2**30, 500)], end=[(1024, 1000), (2**30, 500)])
        after = measured('after', end=[(1024, 1960), (2**20, 40)])
        text = command('report', '--diff', before, after).stdout
        self.assertRegex(text, r'count +1000 +2000 +\+100%\n +p50 +1.15 us +1.15 us +\+0%\n'
                               r' +p99 +1.15 us +1.18 ms +1025x\n')

    def test_percentiles_are_at_most_a_bucket_high(self):
        chance = random.Random(1)
        delays = [round(chance.lognormvariate(1, 2), 3) + 0.001 for _ in range(3000)]
        text = self.report([wakeup(n, delay) for n, delay in enumerate(delays)])
        row = re.search(r'wakeup woken +3000 (.*)', text)[1].split()
        delays.sort()
        for rank, number, unit in zip((1500, 2970, 2997, 3000), row[::2], row[1::2]):
            ratio = float(number) * {'us': 0.001, 'ms': 1, 's': 1000}[unit] / delays[rank - 1]
            self.assertTrue(0.995 <= ratio <= 1.13, (rank, row))

    def test_a_terminal_gets_progress_and_colour(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        batch = lines([wait('ipi_latency', 1, 1, 'a', 1)] * 17000).encode()
        terminal = dict(ENVIRONMENT, TERM='xterm', NO_COLOR='')
        with subprocess.Popen([PROGRAM, 'report', '-'], stdin=subprocess.PIPE, stdout=theirs,
                              stderr=theirs, env=terminal) as slow:
            os.close(theirs)
            for pause in 1.2, 0:
                slow.stdin.write(batch * 2)
                slow.stdin.flush()
                time.sleep(pause)
        seen = b''
        while b'\033[33m1.00 ms' not in seen:
            seen += os.read(ours, 65536)
        self.assertRegex(seen, rb'standard input: \d+ events(?s:.*)68000 stalls')


class Filters(ReportTest):
    EVENTS = [wakeup(0, 10, 'nginx', 1, cgroup_path='/kubepods/pod-7f3a/web'),
              wakeup(60000, 20, 'postgres: write', 2, tgid=1, cpu=3, cgroup_path='/kubepods2'),
              offcpu(120000, 30, '007', 3, cgroup=77)]

    def test_each_filter(self):
        for words, pids in (
                (('-t', '20ms'), [2, 3]), (('-p', '1'), [1, 2]), (('-p', ' 2, 3,'), [2, 3]),
                (('--comm', 'ng*,007'), [1, 3]), (('--comm', 'postgres: writer process'), [2]),
                (('--comm', 'postgres:\\x20write'), [2]), (('--comm', 'ngin'), []),
                (('--cgroup', '/kubepods'), [1]), (('--cgroup', '/sys/fs/cgroup/kubepods/'), [1]),
                (('--cgroup', '7f3a'), [1]), (('--cgroup', '77'), [3]), (('-c', '1-3'), [2]),
                (('--tracker', 'OffCPU'), [3]), (('--since', '08:01'), [2, 3]),
                (('--until', '2027-01-15 08:01:30'), [1, 2]), (('--since', '61s'), [3]),
                (('--since', '08:00:00.5', '-d', '1m'), [2]), (('--since', '03:10'), [1, 2, 3]),
                (('--until', f'@{EPOCH // 10**9}'), [1])):
            with self.subTest(words):
                kept = objects(self.report(self.EVENTS, '-f', 'json', *words))
                self.assertEqual([e.pid for e in kept], pids)

    def test_a_journal_has_other_lines_too(self):
        journal = ('\ufeffStarted latency-tracker.service.\r\nlatency-tracker: watching\n\n' +
                   lines(self.EVENTS).replace('\n', '\r\n') + '-- Boot 1234 --\n')
        self.assertIn('3 stalls', command('report', '-', input=journal).stdout)
        self.assertIn('0 stalls', command('report', '-', input='-- No entries --\n').stdout)


class Formats(ReportTest):
    def test_a_recording_and_its_json_give_the_same_reports(self):
        path = self.dat(recorded([
            note(1, 'name of=cgroup id=1 within=0 text=/a\\x20b'),
            note(1, 'name of=symbol id=4095 within=11 text=main'),
            wakeup(20, 10), offcpu(50, 30, user_stack=['0x500', '0x1000', '<lost>']),
            note(60, 'lost reason=overflow count=4 cpu=1')]))
        text = command('report', '-f', 'json', path).stdout
        stall, = where(objects(text), event='offcpu_latency')
        self.assertEqual((stall.time_ns, stall.cgroup_path, stall.user_stack),
                         (EPOCH + 50 * MS, '/a b', ['0x500', 'main', '<lost>']))
        for name in FORMATS[:3]:
            self.assertEqual(command('report', '-f', name, '-', input=text).stdout,
                             command('report', '-f', name, path).stdout)
        piped = subprocess.run([PROGRAM, 'report', '-f', 'json', '-'], input=path.read_bytes(),
                               capture_output=True, env=ENVIRONMENT, check=True)
        self.assertEqual(piped.stdout.decode(), text)

    def test_folded_stacks_weigh_microseconds(self):
        stack = ['schedule', 'pipe_read']
        text = self.report([offcpu(1, 10, stack=stack, user_stack=['read', '0x1', '<lost>']),
                            offcpu(2, 5.5, stack=stack, user_stack=['read', '0x2']),
                            wakeup(3, 2, stack=[])], '-f', 'folded')
        self.assertEqual(text, 'offcpu;reader;[unknown];read;pipe_read;schedule;woken_by:writer '
                               '15500\nwakeup;victim;behind:hog 2000\n')

    def test_perfetto_has_slices_that_never_overlap_and_paired_arrows(self):
        chance = random.Random(2)
        stalls = [chance.choice((wakeup, offcpu))(100 + n, chance.uniform(1, 20))
                  for n in range(99)]
        trace = self.perfetto(self.dat(recorded([
            *(event('sched_switch', ms, next_comm='hog', next_pid=pid)
              for ms, pid in ((1, 20), (8, 0))),
            wait('softirq_latency', 9, 2, 'hog', 20, vector='NET_RX', phase='run'),
            event('load_balance_latency', 10, delay_ns=MS, cpu=1, phase='newidle'),
            event('cpu_nr_running', 11, cpu=1, nr_running=4, skipped=0),
            event('cpu_load', 12, cpu=1, util_avg=512, load_avg=-1, skipped=0, **{'class': 'rt'}),
            *stalls])))
        names = {e['tid']: e['args']['name'] for e in where(trace, name='thread_name')}
        tracks = defaultdict(list)
        for e in where(trace, ph='X'):
            tracks[e['tid']].append((round(e['ts'] * 1000), round((e['ts'] + e['dur']) * 1000)))
        for slices in tracks.values():
            slices.sort()
            self.assertTrue(all(a[1] <= b[0] for a, b in zip(slices, slices[1:])))
        first = where(trace, ph='X')[:3]
        self.assertEqual([(names[e['tid']], e['name'], e['dur']) for e in first], [
            ('CPU 0', 'hog[20]', 7000), ('CPU 0 softirq', 'softirq NET_RX running', 2000),
            ('CPU 1 load_balance', 'balancing load, phase newidle', 1000)])
        self.assertEqual([(e['name'], e['args']['value']) for e in where(trace, ph='C')],
                         [('CPU 1 nr_running', 4), ('CPU 1 rt util_avg', 512)])
        starts, ends = where(trace, ph='s'), where(trace, ph='f')
        self.assertEqual((len(starts), len({e['id'] for e in ends})), (99, 99))
        for start, end in zip(starts, ends):
            self.assertTrue(start['id'] == end['id'] and start['ts'] <= end['ts'])
            self.assertIn('wakes', names[start['tid']])
            for e in start, end:
                self.assertTrue(any(a <= round(e['ts'] * 1000) < b for a, b in tracks[e['tid']]))

    def test_losses_show_in_every_format_even_if_their_event_is_filtered_out(self):
        path = self.dat([wakeup(1, 10), wakeup(2, 10, 'other', skipped=3),
                         wakeup(3, 10, missed=40)])
        shown = {name: command('report', '--comm', 'victim', '-f', name, path).stdout
                 for name in FORMATS}
        self.assertIn('1000.002000  lost 3 wakeup events on CPU 0 to the rate limit', shown['text'])
        self.assertEqual([e.get('count') for e in objects(shown['json'])], [None, 3, 40, None])
        self.assertIn('[lost 43 events] 0\n', shown['folded'])
        self.assertEqual([(e['ts'], e['args']['count']) for e in
                          where(json.loads(shown['perfetto'])['traceEvents'], cat='lost')],
                         [(1000002000, 3), (1000003000, 40)])
        self.assertIn('lost 43 events', command('report', '--diff', path, path).stdout)

    def test_any_name_stays_data(self):
        chance = random.Random(3)
        odd = [b'\033[2J', b'\n', b';', b' 12', b'"', b'\\', b'\\x41', b'<-', b'=', b'\xff', b'%n',
               b'\xc2\x9b', '\u202e'.encode(), 'é'.encode(), b'\xe2\x82', b'\xed\xa0\x80', b'\x7f']
        names = sorted({b''.join(chance.choices(odd, k=3)) for _ in range(300)})
        escaped = [''.join(f'\\x{byte:02x}' for byte in name) for name in names]
        path = self.dat([wakeup(n, 1, name, culprit=name) for n, name in enumerate(escaped)])
        shown = {name: command('report', '-n', '999', '-f', name, path).stdout for name in FORMATS}
        for text in shown.values():
            self.assertNotRegex(text, '[\0-\t\v-\x1f\x7f-\x9f\u202e\ud800-\udfff]')
        self.assertEqual([re.sub(rb'\\x(..)', lambda m: bytes([int(m[1], 16)]), e.comm.encode())
                          for e in objects(shown['json'])], names)
        again = command('report', '-f', 'folded', '-', input=shown['json']).stdout
        self.assertCountEqual(again.splitlines(), shown['folded'].splitlines())
        for line in shown['folded'].splitlines():
            self.assertEqual(line.count(';'), 8)
            self.assertNotRegex(line, r' \d+ \d+$')
        trace = json.loads(shown['perfetto'])['traceEvents']
        self.assertEqual(len(where(trace, ph='s')), len(names))


class BadInput(ReportTest):
    def test_a_misspelling_gets_the_choices(self):
        for words, hint in ((('wach',), 'watch, top'), (('watch', '--treshold=1ms'), '--threshold'),
                            (('top', '--json'), '--rows'), (('report', '-f', 'svg', '-'), 'folded'),
                            (('locks', '--by', 'lok'), 'owner'), (('watch', '-t', '10'), 'unit'),
                            (('report', '--since', 'teatime', '-'), '03:10'), (('report',), 'file'),
                            (('report', '-c', '3-1', '-'), '0-3,8'), (('watch', '-d'), 'TIME'),
                            (('report', '--cgroup', '', '-'), 'needs a value'),
                            (('record', '-b', '4'), '4M'), (('report', '-p', '1x', '-'), 'ids')):
            with self.subTest(words):
                self.assertIn(hint, command(*words, status=2).stderr)

    def test_foreign_files(self):
        for data, hint in ((b'', 'is empty'), (b'\x7fELF' + bytes(99), 'neither'),
                           (b'{"a": 1}\n', 'neither'), (b'\x17 no', 'neither'),
                           (bytes(9), 'neither'), (b'{"event":' + b'[' * 9999, 'neither')):
            (self.folder / 'x').write_bytes(data)
            self.assertIn(hint, command('report', self.folder / 'x', status=1).stderr)
        self.assertIn('Is a directory', command('report', self.folder, status=1).stderr)
        self.assertIn('No such file', command('report', self.folder / 'y', status=1).stderr)

    def recordings(self):
        """The same events in both versions of the file format."""
        path = self.dat(recorded([wakeup(n, 10, cpu=n % 2) for n in range(1, 60)]))
        run('trace-cmd', 'convert', '-i', path, '-o', self.folder / '7', '--file-version', '7',
            '--compression', 'none')
        self.assertIn('59 stalls', command('report', self.folder / '7').stdout)
        return path.read_bytes(), (self.folder / '7').read_bytes()

    def test_a_cut_file_is_refused_and_replaces_nothing(self):
        chance, cut, kept = random.Random(4), self.folder / 'cut', self.folder / 'out/kept'
        kept.parent.mkdir()
        kept.write_text('precious')
        whole = [*self.recordings(), lines([wakeup(1, 10)] * 9).encode()]
        for data in whole:
            for size in (1, 11, len(data) - 200, *chance.sample(range(1, len(data) - 200), 12)):
                cut.write_bytes(data[:size].rstrip(b'}\n'))
                done = command('report', '-f', 'json', '-o', kept, cut, status=1)
                self.assertIn('cut short', done.stderr)
        self.assertEqual((os.listdir(kept.parent), kept.read_text()), (['kept'], 'precious'))

    def test_a_damaged_file_never_crashes_it(self):
        chance, path = random.Random(5), self.folder / 'damaged'
        for data in self.recordings():
            for turn in range(24):
                damaged = bytearray(data)
                for place in chance.sample(range(4096, len(data) - 200), 6):
                    damaged[place] = chance.randrange(256)
                path.write_bytes(damaged)
                done = run(PROGRAM, 'report', '-f', FORMATS[turn % 4], path, check=False,
                           env=ENVIRONMENT, timeout=60)
                self.assertIn(done.returncode, (0, 1), done.stderr)

    def test_a_new_report_is_its_owners_alone(self):
        command('report', '-o', self.folder / 'new', self.dat([wakeup(1, 10)]), umask=0)
        self.assertEqual((self.folder / 'new').stat().st_mode & 0o777, 0o600)

    def test_a_full_disk_is_an_error(self):
        error = command('report', '-o', '/dev/full', self.dat([wakeup(1, 10)]), status=1).stderr
        self.assertIn('No space left', error)
