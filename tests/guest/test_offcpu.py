# SPDX-License-Identifier: GPL-2.0
"""offcpu: sleeps of known length, state, place and waker."""
import os
import signal
import time

from disk import NullDisk
from harness import SMP, GuestTest
from scene import program
from system import MS, S, US, parse_events, where, write


class Sleeps(GuestTest):
    def test_length_task_waker_and_stacks(self):
        self.load('offcpu', threshold='10ms')
        trace, scene = self.trace(), self.scene()
        take, give = scene.pipe()
        reader = scene.add('reader', f'fifo=10 go read={take}')
        writer = scene.add('writer', f'fifo=5 go sleep=300ms write={give}')
        scene.play()

        event = self.one(trace.events(comm='reader'), waker_comm='writer')
        self.assertNear(event.delay_ns, 300 * MS)
        self.assertNear(event.delay_ns, reader.timed('read')[0].ns)
        self.assertEqual(event.blocked_ns + event.runnable_ns, event.delay_ns)
        self.assertEqual((event.pid, event.tgid, event.waker_pid, event.waker_context, event.state),
                         (reader.pid, reader.pid, writer.pid, 'task', 'sleeping'))
        self.assertEqual(event.cgroup, os.stat('/sys/fs/cgroup').st_ino)
        self.assertCalls(event, 'pipe_read', 'vfs_read')
        self.assertCalls(event, 'try_to_wake_up', 'pipe_write', field='waker_stack')
        self.assertEqual(event.frames('waker_stack')[0], 'try_to_wake_up')
        self.assertEqual(event.user_stack, '')

    def test_trace_cmd_shows_the_same(self):
        tracker = self.load('offcpu', threshold='10ms', comm='sleeper')
        report = self.record(program('actor'), 'sleeper', 'fifo=10', f'sleep={200 * MS}')
        event = self.one(parse_events(report), state='sleeping')
        self.assertNear(event.delay_ns, 200 * MS)
        self.assertCalls(event, 'hrtimer_nanosleep')
        self.assertCalls(event, 'hrtimer_wakeup', field='waker_stack')
        kept = self.one(tracker.records('worst'), state='sleeping')
        self.assertAlmostEqual(kept.pop('time_ns'), time.time_ns(), delta=600 * S)
        self.assertEqual(kept, {name: event[name] for name in kept})

    def test_wrong_task(self):
        """A wakes B while C holds the CPU."""
        self.load('offcpu', threshold='10ms')
        self.load('wakeup')
        trace, scene = self.trace(), self.scene()
        take, give = scene.pipe()
        a = scene.add('alice', f'fifo=30 go at=50ms write={give} sleep=100ms')
        b = scene.add('bob', f'fifo=10 go read={take}')
        c = scene.add('carol', 'fifo=20 go at=40ms until=80ms sleep=50ms')
        scene.play()

        event = self.one(trace.events('offcpu_latency', comm='bob'), waker_comm='alice')
        self.assertEqual((event.pid, event.waker_pid), (b.pid, a.pid))
        self.assertNear(event.blocked_ns, 50 * MS, self.jitter)
        self.assertNear(event.runnable_ns, 30 * MS, self.jitter)
        self.assertCalls(event, 'pipe_read')
        event = self.one(trace.events('wakeup_latency', comm='bob'))
        self.assertEqual((event.pid, event.waker_comm, event.waker_pid, event.culprit_comm,
                          event.culprit_pid), (b.pid, 'alice', a.pid, 'carol', c.pid))

    def test_states(self):
        self.load('offcpu', threshold='200ms')
        trace, scene = self.trace(), self.scene()
        scene.add('napper', 'fifo=10 go sleep=300ms')
        parent = scene.add('parent', 'go vfork=300ms')
        stopped = scene.add('stopped', 'go sleep=20ms')
        scene.start()
        scene.sleep_until(10 * MS)
        os.kill(stopped.pid, signal.SIGSTOP)
        time.sleep(0.3)
        os.kill(stopped.pid, signal.SIGCONT)
        scene.finish()

        events = trace.events()
        self.one(self.during(events, scene.actors[0].timed('sleep')[0]), comm='napper',
                 state='sleeping', waker_context='hardirq', waker_comm='', chain='hardirq')
        self.assertNear(self.one(events, pid=parent.pid, state='uninterruptible').delay_ns,
                        300 * MS, 10 * self.jitter)
        self.one(events, comm='stopped', state='stopped')
        self.assertEqual([e for e in events if 'worker_thread' in e.frames()[:2]], [])

    def test_idle_threads_are_parked_and_the_idle_task_never_waits(self):
        tracker = self.load('offcpu', threshold='1ms')
        self.load('wakeup', threshold=0)
        self.assertEqual(tracker['states'], 'sleeping,uninterruptible,io,preempted,stopped')
        tracker['states'] = 'all'
        trace = self.trace()
        time.sleep(30)
        events = trace.events()
        workers = [e for e in events if e.event == 'offcpu_latency' and
                   'worker_thread' in e.frames()[:2]]
        self.assertEqual({e.state for e in workers}, {'parked'})
        self.assertEqual(where(events, pid=0), [])

    def test_each_wait_has_its_own_stack(self):
        self.load('offcpu', threshold='40ms', comm='blocker')
        trace, scene = self.trace(), self.scene()
        take, give = scene.pipe()
        rounds = 250
        scene.add('blocker', f'fifo=10 go repeat={rounds} write={give} read={take} '
                             f'read={scene.pipe()[0]} sleep=50ms futex=50ms poll=50ms end')
        scene.add('feeder', f'fifo=20 go at=50ms repeat={rounds} write={scene.fds[-1]} '
                            'sleep=201ms end')
        scene.add('noise', 'go repeat=1500 sleep=33ms end')
        scene.start()
        scene.sleep_until(10 * MS)
        trace.clear()
        scene.finish()

        events = trace.events(comm='blocker')
        places = ('pipe_read', 'nanosleep', 'futex', 'poll')
        self.assertEqual([[p for p in places if p in e.stack] for e in events],
                         [[p] for p in places] * rounds)

    def test_pid_reuse(self):
        self.load('offcpu', threshold='10ms')
        self.load('wakeup', threshold='500ms')
        scene = self.scene()
        old = scene.add('old', 'go sleep=50ms')
        scene.play()
        time.sleep(5)
        trace = self.trace()
        write('/proc/sys/kernel/ns_last_pid', old.pid - 1)
        new = scene.add('new', 'go futex=100ms')
        scene.play()

        self.assertEqual(new.pid, old.pid)
        events = trace.events(pid=new.pid)
        self.assertNear(self.one([e for e in events if 'futex' in e.stack]).delay_ns, 100 * MS)
        self.assertEqual([e for e in events if e.delay_ns > 4 * S or e.comm == 'old'], [])

    def test_a_disk_wait_leads_its_kind_among_sleepers(self):
        device = NullDisk(300 * MS)
        self.addCleanup(device.close)
        scene = self.scene()
        disk = scene.open(device.path, os.O_RDONLY | os.O_DIRECT)
        scene.add('daemons', 'go threads=100 repeat=3 sleep=1s end end')
        reader = scene.add('reader', f'go at=1500ms disk={disk}')
        tracker = self.load('offcpu', max_rate=10)
        scene.play()

        worst = tracker.records('worst')
        first = where(worst, state='io')[0]
        self.assertEqual(first.pid, reader.pid)
        self.assertNear(first.delay_ns, 300 * MS)
        self.assertCalls(first, 'io_schedule', 'blkdev')
        sleeps = [event.delay_ns for event in where(worst, state='sleeping')]
        self.assertEqual((len(sleeps), sleeps), (5, sorted(sleeps, reverse=True)))
        self.assertGreater(tracker.stats().rate_limited, 200)

    def test_chain(self):
        self.load('offcpu', threshold='50ms')
        trace, scene = self.trace(), self.scene()
        pipes = [scene.pipe() for _ in range(5)]
        actors = [scene.add('p0', f'fifo=10 go sleep=200ms write={pipes[0][1]}')]
        for n in range(1, 5):
            actors.append(scene.add(f'p{n}', f'fifo=10 go read={pipes[n - 1][0]} spin=1ms '
                                             f'write={pipes[n][1]}'))
        scene.play()

        links = [f'{actor.name}:{actor.pid}' for actor in reversed(actors)]
        events = trace.events()
        self.assertEqual(self.one(events, comm='p2', waker_comm='p1').frames('chain'),
                         links[3:] + ['hardirq'])
        self.assertEqual(self.one(events, comm='p4', waker_comm='p3').frames('chain'), links[1:])

    def test_chain_stops_at_a_waker_that_was_busy(self):
        self.load('offcpu', threshold='20ms')
        trace, scene = self.trace(), self.scene()
        take, give = scene.pipe()
        scene.add('reader', f'fifo=20 go read={take}')
        worker = scene.add('worker', f'fifo=10 go sleep=30ms spin=70ms write={give}')
        scene.play()
        self.assertEqual(self.one(trace.events(), comm='reader', waker_comm='worker').chain,
                         f'worker:{worker.pid}')

    def test_user_stack(self):
        tracker = self.load('offcpu', threshold='50ms', user_stacks=1)
        trace, scene = self.trace(), self.scene()
        actor = scene.add('nested', 'go nested=100ms')
        scene.play()

        event = self.one(self.during(trace.events(comm='nested'), actor.timed('nested')[0]))
        addresses = [frame for frame in event.frames('user_stack') if frame.startswith('0x')]
        symbols = sorted((int(line[:16], 16), line.split()[-1]) for line in
                         program('actor.symbols').read_text().splitlines() if line[0] != ' ')
        names = [max(s for s in symbols if s[0] < int(a, 16))[1] for a in addresses]
        self.assertIn('middle_frame step_nested play main', ' '.join(names))
        self.assertCalls(event, 'hrtimer_nanosleep')
        self.assertEqual(self.one(tracker.records('worst'), delay_ns=event.delay_ns).user_stack,
                         event.user_stack)

    def test_a_user_stack_that_cannot_be_walked_says_so(self):
        tracker = self.load('offcpu', threshold='50ms', user_stacks=1, comm='frameless')
        trace, scene = self.trace(), self.scene()
        actor = scene.add('frameless', 'go frameless=100ms')
        scene.play()
        event = self.one(self.during(trace.events(), actor.timed('frameless')[0]))
        self.assertRegex(event.user_stack, '^0x[0-9a-f]+<-<lost>$')
        self.assertGreaterEqual(tracker.stats().stacks_lost, 1)

    def test_an_interrupts_waker_stack_has_no_bystander(self):
        self.load('stall')
        self.load('offcpu', threshold='10ms')
        scene, trace = self.scene(), self.trace()
        sleeper = scene.add('sleeper', 'fifo=10 go futex=20ms')
        scene.add('bystander', f"go {scene.stall('in_kernel', 30 * MS)}")
        scene.play()
        event = self.one(self.during(trace.events(pid=sleeper.pid), *sleeper.timed('futex')),
                         waker_context='hardirq')
        self.assertCalls(event, 'hrtimer_wakeup', 'hrtimer_interrupt', field='waker_stack')
        self.assertRegex(event.frames('waker_stack')[-1], 'sysvec|irq')
        self.assertNotIn('write', event.waker_stack)

    def test_a_short_sleep_has_no_waker_stack(self):
        self.load('offcpu', threshold='20ms')
        trace, scene = self.trace(), self.scene()
        scene.add('victim', 'fifo=10 go at=5ms')
        scene.add('hog', 'fifo=20 go at=2ms spin=30ms')
        scene.play()
        event = trace.events(comm='victim')[-1]
        self.assertNear(event.blocked_ns, 5 * MS, self.jitter)
        self.assertEqual((event.waker_context, event.waker_stack), ('hardirq', ''))


class Unfinished(GuestTest):
    def test_wait_in_progress(self):
        scene = self.scene()
        early = scene.add('early', 'go sleep=5s')
        scene.start()
        scene.sleep_until(2 * S)
        tracker = self.load('offcpu', timeout='8s')
        loaded = time.monotonic_ns()
        trace = self.trace()
        record = self.one(tracker.records('pending', comm='early') or
                          time.sleep(0.2) or tracker.records('pending', comm='early'))
        self.assertEqual(record.partial, 1)
        self.assertLess(record.age_ns, time.monotonic_ns() - loaded + S)
        self.assertCalls(record, 'nanosleep')

        late = scene.add('late', 'go sleep=60s')
        scene.add('stuck', 'go at=1s vfork=30s')
        scene.start()
        scene.sleep_until(12 * S)
        pending = tracker.records('pending')
        record = self.one(pending, pid=late.pid)
        self.assertNear(record.age_ns, 12 * S)
        self.assertEqual((record.partial, record.state), (0, 'sleeping'))
        self.assertCalls(record, 'nanosleep')
        order = [(r.state == 'sleeping', -r.age_ns // (100 * MS)) for r in pending]
        self.assertEqual(order, sorted(order))
        self.assertEqual(pending[0].comm, 'stuck')
        scene.finish()

        timeout, final = self.during(trace.events(pid=late.pid), late.timed('sleep')[0])
        self.assertEqual((timeout.event, final.event), ('offcpu_timeout', 'offcpu_latency'))
        self.assertTrue(8 * S <= timeout.delay_ns <= 12 * S, timeout)
        self.assertCalls(timeout, 'nanosleep')
        self.assertNear(final.delay_ns, 60 * S)
        self.assertEqual(trace.events(pid=early.pid, state='sleeping'), [])
        self.assertGreaterEqual(tracker.stats().dropped_unpaired, 1)

    def test_the_least_timeout_is_on_time(self):
        tracker = self.load('offcpu', timeout='10ms', comm='sleeper')
        trace, scene = self.trace(), self.scene()
        actor = scene.add('sleeper', 'go repeat=20 sleep=23ms end')
        scene.play()
        events = trace.events('offcpu_timeout')
        for sleep in actor.timed('sleep'):
            self.assertTrue(10 * MS <= self.one(self.during(events, sleep)).delay_ns <= 15 * MS)
        self.assertEqual(tracker.stats().timeouts, len(events))


class AcrossCpus(GuestTest):
    machine = SMP

    def test_waker_on_another_cpu(self):
        self.load('offcpu', threshold='20ms')
        trace, scene = self.trace(), self.scene()
        take, give = scene.pipe()
        scene.add('reader', f'cpu=1 go read={take}')
        scene.add('writer', f'cpu=2 go sleep=100ms write={give}')
        scene.play()
        event = self.one(trace.events(comm='reader'), waker_comm='writer')
        self.assertEqual((event.cpu, event.on_cpu), (1, 1))
        self.assertNear(event.delay_ns, 100 * MS, 500 * US + self.jitter)
        self.assertCalls(event, 'pipe_write', field='waker_stack')
