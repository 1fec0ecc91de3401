# SPDX-License-Identifier: GPL-2.0
"""The books: every wait is measured or counted, and every loss shows."""
import os
import time

from harness import PARALLEL, GuestTest, only_on, slow
from system import DEBUGFS, MS, S, US, parse_events, rmmod, where, write


class Counts(GuestTest):
    def test_histogram_and_reset(self):
        tracker, scene = self.load('offcpu', comm='sleeper', states='sleeping'), self.scene()
        scene.add('sleeper', 'fifo=10 go sleep=500ms repeat=7 sleep=3ms end '
                             'repeat=2 sleep=200ms end')
        scene.start()
        scene.sleep_until(MS)
        tracker.reset()
        scene.finish()

        rows, stats = tracker.histogram(), tracker.stats()
        for ns, count in (3 * MS, 7), (200 * MS, 2), (500 * MS, 1):
            self.assertEqual(sum(row[2] for row in rows if row[1] >= ns and row[0] <= ns * 1.2),
                             count, rows)
        self.assertTrue(all(high - low <= low / 8 for low, high, _, _ in rows), rows)
        self.assertEqual((stats.measured, stats.over_threshold, stats.reported), (10, 3, 3))
        self.assertNear(stats.total_ns, 921 * MS)
        self.assertNear(stats.max_ns, 500 * MS)
        self.assertEqual(len(tracker.records('worst')), 3)

        tracker.reset()
        self.assertEqual([tracker[file] for file in ('histogram', 'summary', 'worst')], [''] * 3)
        self.assertEqual({k for k, v in tracker.stats().items() if v}, {'entries', 'memory_bytes'})

    def test_the_rate_limit_thins_only_events(self):
        tracker = self.load('offcpu', comm='sleeper', threshold=0, max_rate=100, group_by='task')
        scene, trace = self.scene(), self.trace()
        scene.add('sleeper', 'fifo=10 go repeat=1000 sleep=1ms end sleep=2s')
        scene.play()

        stats, events = tracker.stats(), trace.events()
        self.assertEqual((stats.reported, stats.rate_limited),
                         (len(events), sum(event.skipped for event in events)))
        self.assertEqual(stats.reported + stats.rate_limited, stats.over_threshold)
        self.assertEqual(self.one(tracker.records('summary')).count, stats.measured)
        # A second's burst, and then a second's worth.
        self.assertAlmostEqual(len(where(events, state='sleeping')), 200,
                               delta=60 if self.slow_kernel else 10)
        self.assertEqual(stats.stacks_lost, 0)

    def test_silent_loss(self):
        tracker = self.load('offcpu', comm='sleeper', threshold=0, max_rate=0, stacks=0,
                            states='sleeping')
        scene, trace = self.scene(), self.trace(size_kb=8)
        waits = 1000 if self.slow_kernel else 10000
        scene.add('sleeper', f'fifo=10 go repeat={waits} sleep=2ms end')
        scene.play()
        self.assertLess(len(trace.events()), 100)
        self.assertEqual(trace.written(), tracker.stats().reported)
        self.assertAlmostEqual(trace.written(), waits, delta=10)

    @only_on('6.1', '6.12')
    def test_a_full_summary_is_counted(self):
        tracker = self.load('offcpu', comm='forker', threshold=0, group_by='task', max_rate=1)
        scene = self.scene()
        scene.add('forker', 'go repeat=2100 threads=1 sleep=2ms end end')
        scene.play()
        tracker['tracking_on'] = 0
        stats, rows = tracker.stats(), tracker['summary'].splitlines()
        self.assertEqual(len(rows), 2049)
        self.assertEqual(self.one(tracker.records('summary', other=1)).count, stats.summary_full)
        self.assertEqual(sum(int(row.split()[0][6:]) for row in rows), stats.over_threshold)

    def test_tracking_off_detaches_and_forgets(self):
        tracker, scene = self.load('offcpu', comm='sleeper'), self.scene()
        scene.add('sleeper', 'go futex=2s futex=200ms')
        scene.start()
        scene.sleep_until(100 * MS)
        tracker.set(tracking_on=0, reset=1)
        self.assertEqual((tracker.stats().entries, tracker['pending']), (0, ''))
        tracker['tracking_on'] = 1
        scene.finish()
        self.assertNear(self.one(tracker.records('worst')).delay_ns, 200 * MS)

    def test_events_outlive_their_tracker(self):
        self.load('offcpu')
        scene, trace = self.scene(), self.trace()
        scene.add('sleeper', 'go futex=200ms')
        scene.play()
        with open(DEBUGFS / 'offcpu/pending') as held:
            rmmod('offcpu')
            self.assertRaises(OSError, held.read)
        self.assertCalls(trace.events(comm='sleeper')[-1], 'futex')

    def test_names_are_forgotten_with_their_module(self):
        """Two modules are loaded in turn, and are likely to get the same addresses."""
        self.load('offcpu', threshold='10ms')
        trace = self.trace()
        for module, file, value, frame in (
                ('stall', '/sys/kernel/debug/stall/mutex', 20 * MS, 'stall_mutex'),
                ('example', '/sys/module/example/parameters/work', 20, 'example_work')) * 2:
            self.load(module)
            trace.clear()
            write(file, value)
            event = self.one([e for e in trace.events('offcpu_latency', pid=os.getpid())
                              if 'hrtimeout' in e.stack])
            self.assertCalls(event, frame)
            rmmod(module)

    @only_on('6.1', '6.12-rt')
    def test_self_feedback(self):
        """Reading the events makes events, but fewer and fewer."""
        trackers = [self.load(name, threshold=0) for name in ('offcpu', 'wakeup', 'softirq',
                                                              'lock_contention')]
        began, before = time.monotonic_ns(), sum(t.stats().reported for t in trackers)
        self.assertTrue(parse_events(self.record('sleep', 2)))
        seconds = (time.monotonic_ns() - began) / S
        self.assertLess(sum(t.stats().reported for t in trackers) - before, 1000 * seconds)


class Example(GuestTest):
    def test_it_times_its_own_operation(self):
        tracker, trace = self.load('example'), self.trace()
        for ms in 2, 50:
            write('/sys/module/example/parameters/work', ms)
        event = self.one(trace.events(), event='custom_latency', tracker='example', id=2,
                         pid=os.getpid())
        self.assertNear(event.delay_ns, 50 * MS, self.jitter)
        self.assertEqual(event.frames()[0], 'example_work')
        self.assertEqual((tracker.stats().measured, tracker.stats().entries), (2, 0))


class Room(GuestTest):
    def overflow(self, programs):
        tracker, scene = self.load('offcpu', max_entries=100), self.scene()
        crowd = scene.add('crowd', 'go threads=200 sleep=100s end')
        scene.start()
        scene.sleep_until(2 * S)
        stats = tracker.stats()
        self.assertEqual(stats.entries, 100)
        self.assertGreaterEqual(stats.dropped_full, 100)
        crowd.kill()

        scene.add('forker', f'go repeat={programs} fork=1 end')
        scene.play()
        self.assertLess(tracker.stats().entries, 50)
        tracker.set(comm='last', reset=1)
        scene.add('last', 'go futex=300ms')
        scene.play()
        self.assertNear(self.one([e for e in tracker.records('worst')
                                  if 'futex' in e.stack]).delay_ns, 300 * MS)
        self.assertEqual(tracker.dropped(), {})

    def test_table_full(self):
        self.overflow(200)

    @slow
    @only_on('6.1')
    def test_table_full_and_then_50000_programs(self):
        self.overflow(50000)

    @slow
    def test_20000_threads_lose_nothing(self):
        threads = 3000 if self.slow_kernel else 20000
        write('/proc/sys/kernel/threads-max', 100000)
        trackers, scene = [self.load('offcpu'), self.load('wakeup')], self.scene()
        memory = []
        for _ in range(2):
            for tracker in trackers:
                tracker.set(comm='crowd', reset=1)
            # They are made by a real-time task, which leaves the refill no time.
            scene.add('crowd', f'fifo=10 go threads={threads} futex=30s end')
            scene.play()
            self.assertEqual([tracker.dropped() for tracker in trackers], [{}, {}])
            self.assertGreaterEqual(trackers[0].stats().over_threshold, threads)
            self.assertGreaterEqual(trackers[1].stats().measured, 2 * threads)
            self.assertEqual(trackers[0].stats().stacks_lost, 0)
            memory.append([tracker.stats().memory_bytes for tracker in trackers])
        self.assertEqual(memory[0], memory[1])
        self.assertLess(max(memory[0]), 128 * threads + (4 << 20) + (64 << 10))


class Races(GuestTest):
    machine = PARALLEL

    def bounce(self, scene, first, second):
        (ping, to_ping), (pong, to_pong) = scene.pipe(), scene.pipe()
        return (scene.add('bouncer', first.format(f'write={to_pong} read={ping}')),
                scene.add('bouncer', second.format(f'read={pong} write={to_ping}')))

    def test_no_negative_interval_while_cpus_change(self):
        trackers = [self.load(name, comm='bouncer') for name in ('offcpu', 'wakeup')]
        scene, began = self.scene(), time.monotonic_ns()
        pair = self.bounce(scene, *['go repeat=1000000000 {} end'] * 2)
        scene.start()
        for turn in range(10**6):
            os.sched_setaffinity(pair[turn % 2].pid, {turn % 3, turn % 4})
            if (turn % 100 == 99 and time.monotonic_ns() > began + 3 * S and
                    trackers[0].stats().measured > 100):
                break
        for tracker in trackers:
            stats = tracker.stats()
            self.assertGreater(stats.measured, 100)
            self.assertLess(stats.max_ns, time.monotonic_ns() - began)
            self.assertLess(stats.total_ns, 2 * (time.monotonic_ns() - began))

    def phantoms(self, rounds, passes, sleep):
        offcpu = self.load('offcpu', comm='bouncer', threshold=sleep // 2)
        self.load('wakeup', comm='bouncer', threshold=sleep // 2, timeout=sleep // 2)
        scene, trace = self.scene(), self.trace()
        script = 'cpu=%d fifo=10 go repeat=%d repeat=%d {} end %s end'
        sleeper, _ = self.bounce(scene, script % (1, rounds, passes, f'futex={sleep}'),
                                 script % (2, rounds, passes, ''))
        scene.play()
        self.assertEqual(len([e for e in trace.events('offcpu_latency', pid=sleeper.pid)
                              if 'futex' in e.stack]), rounds)
        # A host that is busy can hold a CPU back for long, but then offcpu sees it too.
        late = [e for e in trace.events('offcpu_latency') if e.runnable_ns > sleep // 4]
        self.assertLessEqual(len(trace.events('wakeup_latency')), len(late), trace.events())
        self.assertLessEqual(len(trace.events('wakeup_timeout')), len(late), trace.events())
        self.assertEqual(offcpu.stats().dropped_unpaired, 0)

    def test_no_phantom_run_queue_delay(self):
        self.phantoms(2, 100, S)

    @slow
    @only_on('6.12', '7.3')
    def test_no_phantom_run_queue_delay_in_20_rounds(self):
        self.phantoms(20, 5000, 2 * S)

    def test_the_books_balance_with_the_kernels(self):
        names = ('offcpu', 'wakeup')
        scene = self.scene()
        self.bounce(scene, *['go repeat=200 {} sleep=100us yield end'] * 2)
        scene.add('bouncer', 'go threads=6 repeat=40 spin=200us sleep=1ms end end')
        trackers = [self.load(name, comm='bouncer', threshold=300 * US, max_rate=1)
                    for name in names]
        kernel, ours = self.trace('sched/sched_switch', size_kb=8), self.trace(size_kb=8)
        kernel.filter('sched/sched_switch', 'next_comm == "bouncer"')
        kernel.clear()
        scene.play()

        stats = [tracker.stats() for tracker in trackers]
        seen = [s.measured + sum(t.dropped().values()) for s, t in zip(stats, trackers)]
        # A new thread's first turn ends a wait for the CPU, but no time off it.
        self.assertEqual(seen, [kernel.written() - 6, kernel.written()], stats)
        self.assertEqual(ours.written(), sum(s.reported + s.timeouts for s in stats))
        self.assertGreater(stats[0].rate_limited, 0)
