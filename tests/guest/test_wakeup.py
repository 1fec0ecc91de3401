# SPDX-License-Identifier: GPL-2.0
"""wakeup: runnable waits of known length and cause."""
import os
import re
import subprocess
import time
from pathlib import Path

from harness import SMP, TURN, GuestTest
from system import MS, kernel_has

PARTS = ('tasks_ns', 'throttled_ns', 'irq_ns', 'idle_ns', 'unknown_ns')
QUOTA = '10000 100000'


class WakeupTest(GuestTest):
    def start(self, **knobs):
        self.tracker = self.load('wakeup', **knobs)
        self.tracing = self.trace()
        return self.scene()

    def waits(self, actor, event='wakeup_latency'):
        """An actor's events since its scene began. The parts of each add up."""
        events = [e for e in self.tracing.events(event, pid=actor.pid)
                  if e.time > actor.timed('go')[0].end]
        for e in events:
            self.assertEqual(sum(e[part] for part in PARTS), e.delay_ns, e)
            self.assertLessEqual(e.culprit_ns, e.tasks_ns, e)
        return events


class Reasons(WakeupTest):
    def test_woken(self):
        scene = self.start()
        take, give = scene.pipe()
        victim = scene.add('victim', f'fifo=10 go read={take}')
        hog = scene.add('hog', f'fifo=50 go at=5ms write={give} spin=100ms sleep=20ms')
        scene.play()
        event = self.one(self.waits(victim), reason='woken', prio=89, cause='task', idle_cpu=-1,
                         waker_comm='hog', waker_pid=hog.pid, culprit_pid=hog.pid, unknown_ns=0)
        self.assertNear(event.delay_ns, 100 * MS)
        self.assertCalls(event, 'pipe_read')
        self.assertCalls(event, 'nanosleep', field='culprit_stack')

    def test_new(self):
        scene = self.start()
        parent = scene.add('parent', 'fifo=10 go fork=0 spin=50ms sleep=20ms')
        scene.play()
        event = self.one(self.tracing.events(comm='parent'), reason='new', waker_pid=parent.pid,
                         culprit_pid=parent.pid)
        self.assertNotEqual(event.pid, parent.pid)
        self.assertNear(event.delay_ns, 50 * MS, 3 * self.jitter)

    def test_preempted_never_asleep(self):
        self.load('offcpu')
        scene = self.start(threshold='100ms')
        loop = scene.add('loop', 'go until=220ms')
        scene.add('spinner', 'fifo=50 go at=10ms spin=200ms sleep=50ms')
        scene.play()
        event = self.one(self.waits(loop), reason='preempted', culprit_comm='spinner', waker_pid=0)
        self.assertNear(event.delay_ns, 200 * MS, 10 * self.jitter)
        event = self.one(self.tracing.events('offcpu_latency', comm='loop'), state='preempted')
        self.assertEqual((event.blocked_ns, event.waker_context, event.chain), (0, 'none', ''))
        self.assertNear(event.runnable_ns, 200 * MS, 10 * self.jitter)

    def test_cyclictest_agrees(self):
        scene = self.start(threshold='1ms', comm='cyclictest', prio='rt')
        spinner = scene.add('spinner', 'fifo=90 go repeat=2 sleep=200ms spin=30ms end')
        with subprocess.Popen(['cyclictest', '-q', '-N', '-p80', '-i1000', '-l1000'],
                              stdout=subprocess.PIPE, text=True) as cyclictest:
            while self.tracker.stats().measured < 50:
                time.sleep(0.02)
            scene.play()
            theirs = int(re.search(r'Max: *(\d+)', cyclictest.communicate()[0])[1])
        self.assertGreater(theirs, 28 * MS)
        self.assertNear(self.tracker.stats().max_ns, theirs, self.jitter)
        self.assertEqual(self.tracker.records('worst')[0].culprit_pid, spinner.pid)

    def test_prio_and_reasons(self):
        scene = self.start()
        for knobs, wanted in (({'prio': 'RT'}, {'high', 'low'}), ({'prio': '0 - 79'}, {'high'}),
                              ({'prio': '', 'reasons': 'new'}, set())):
            self.tracker.set(**knobs)
            scene.add('high', 'fifo=30 go at=2ms')
            scene.add('low', 'fifo=10 go at=2ms')
            scene.add('fair', 'go at=2ms')
            scene.add('hog', 'fifo=50 go at=1ms spin=15ms')
            self.tracing.clear()
            scene.play()
            self.assertEqual({e.comm for e in self.tracing.events(culprit_comm='hog')} &
                             {'high', 'low', 'fair'}, wanted, knobs)


class Causes(WakeupTest):
    def test_the_culprit_is_the_longest_not_the_last(self):
        scene = self.start(group_by='culprit')
        noisy = scene.cgroup('noisy')
        victim = scene.add('victim', 'fifo=10 go at=5ms')
        long = scene.add('long', 'fifo=50 go at=4ms until=45ms sleep=5ms until=80ms', noisy)
        scene.add('short', 'fifo=40 go at=4ms until=100ms sleep=10ms')
        scene.play()
        event = self.one(self.waits(victim), cause='task', culprit_comm='long',
                         culprit_pid=long.pid, culprit_cgroup=noisy.stat().st_ino)
        self.assertNear(event.delay_ns, 95 * MS, self.jitter)
        self.assertAlmostEqual(event.culprit_ns + event.irq_ns / 2, 70 * MS,
                               delta=event.irq_ns + MS + 10 * self.jitter)
        row = self.tracker.records('summary')[0]
        self.assertEqual((row.cause, row.culprit_comm, row.culprit_pid), ('task', 'long', long.pid))

    def test_a_culprit_whose_turns_lie_among_hundreds(self):
        """No turn of the culprit's is the longest, and each other task has two."""
        scene = self.start()
        victim = scene.add('victim', 'fifo=10 go at=400ms')
        scene.add('crowd', 'fifo=40 go threads=150 at=399ms repeat=2 spin=100us yield end end')
        scene.add('long', 'fifo=40 go at=399ms spin=8ms')
        often = scene.add('often', 'fifo=50 go at=402ms repeat=6 spin=3ms sleep=3ms end')
        scene.play()
        event = self.one(self.waits(victim), cause='task', culprit_pid=often.pid, unknown_ns=0)
        self.assertAlmostEqual(event.culprit_ns, 18 * MS, delta=event.irq_ns + 6 * self.jitter)

    def test_a_quota_alone(self):
        scene = self.start(threshold='50ms')
        loop = scene.add('loop', 'go until=500ms', scene.cgroup('limited', QUOTA))
        scene.play()
        events = self.waits(loop)[1:]
        self.assertGreaterEqual(len(events), 3)
        for event in events:
            self.assertEqual(event.cause, 'throttled', event)
            self.assertAlmostEqual(event.delay_ns, 90 * MS, delta=8 * MS)
            self.assertGreater(event.throttled_ns, event.delay_ns * 0.95, event)

    def test_the_quota_of_an_ancestor(self):
        scene = self.start(threshold='50ms')
        scene.cgroup('limited', QUOTA)
        loop = scene.add('loop', 'go until=400ms', scene.cgroup('limited/inner'))
        scene.play()
        self.assertEqual({event.cause for event in self.waits(loop)}, {'throttled'})

    def test_a_neighbour_is_not_a_quota(self):
        scene = self.start(threshold='50ms')
        loop = scene.add('loop', 'go until=200ms', scene.cgroup('roomy', '90000 100000'))
        scene.add('neighbour', 'fifo=50 go repeat=2 sleep=10ms spin=90ms end')
        scene.play()
        events = self.waits(loop)
        self.assertEqual([(e.cause, e.culprit_comm, e.throttled_ns) for e in events],
                         [('task', 'neighbour', 0)] * 2)
        self.assertNear(events[0].delay_ns, 90 * MS, 10 * self.jitter)

    def test_a_quota_and_a_hog_together(self):
        """Where they overlap the quota counts. The hog has the rest, up to its end."""
        # PREEMPT_RT ends a period from this thread, which the hog must not keep waiting.
        for comm in Path('/proc').glob('[0-9]*/comm') if kernel_has('PREEMPT_RT') else ():
            if comm.read_text() == 'ktimers/0\n':
                os.sched_setparam(int(comm.parent.name), os.sched_param(60))
                self.addCleanup(os.sched_setparam, int(comm.parent.name), os.sched_param(1))
        scene = self.start(threshold='50ms')
        loop = scene.add('loop', 'go until=1400ms', scene.cgroup('limited', '10000 300000'))
        scene.start()
        # An unthrottle gives away where the periods lie.
        scene.sleep_until(650 * MS)
        period = self.tracing.events('wakeup_latency', comm='loop')[-1].time + 300 * MS
        period += 300 * MS * (period < time.monotonic_ns() + 120 * MS)
        offset = period - scene.start_ns
        hog = scene.add('hog', f'fifo=50 go at={offset - 40 * MS} until={offset + 30 * MS}')
        scene.start(at=scene.start_ns)
        scene.finish()

        event = self.one(self.waits(loop), culprit_pid=hog.pid, cause='throttled')
        self.assertAlmostEqual(event.culprit_ns, 30 * MS, delta=2 * MS + 5 * self.jitter)
        self.assertAlmostEqual(event.throttled_ns, 290 * MS, delta=8 * MS)

    def test_a_softirq_storm(self):
        self.load('stall')
        scene = self.start()
        victim = scene.add('victim', 'fifo=10 go at=2ms')
        scene.add('host', f"fifo=50 go at=1ms {scene.stall('tasklet_storm', 60 * MS)} sleep=9ms")
        scene.play()
        event = self.one(self.waits(victim), cause='irq')
        self.assertGreater(event.irq_ns, event.delay_ns * (0.5 if self.slow_kernel else 0.9))

    def test_what_the_history_has_lost_is_unknown(self):
        scene = self.start()
        victim = scene.add('victim', 'fifo=10 go at=2ms')
        scene.add('first', 'fifo=50 go at=1ms spin=40ms')
        for name in 'ping', 'pong':
            scene.add(name, 'fifo=40 go at=3ms repeat=1500 yield end')
        scene.play()
        event = self.one(self.waits(victim), cause='unknown')
        self.assertGreater(event.unknown_ns, 38 * MS)
        self.assertIn(event.culprit_comm, ('ping', 'pong'))

    def test_interrupts_are_known_beyond_the_history(self):
        self.load('stall')
        scene = self.start()
        victim = scene.add('victim', 'go until=5ms', scene.cgroup('roomy', '90000 100000'))
        scene.add('host', f"fifo=50 go at=1ms spin=2ms {scene.stall('slow_tasklet', 40 * MS)}")
        for name in 'ping', 'pong':
            scene.add(name, 'fifo=40 go at=2ms repeat=600 yield end')
        scene.play()
        event = max(self.waits(victim), key=lambda event: event.delay_ns)
        self.assertGreaterEqual(event.irq_ns, 40 * MS)
        self.assertGreater(event.unknown_ns, MS // 2)

    def test_a_task_that_is_starved_times_out_once(self):
        scene = self.start(timeout='40ms')
        victim = scene.add('victim', 'fifo=10 go at=2ms')
        hog = scene.add('hog', 'fifo=50 go at=1ms spin=150ms')
        scene.play()
        event = self.one(self.waits(victim, 'wakeup_timeout'), cause='task', culprit_pid=hog.pid)
        self.assertTrue(40 * MS <= event.delay_ns <= 60 * MS, event)
        self.assertNear(self.one(self.waits(victim)).delay_ns, 149 * MS, 10 * self.jitter)


class WithoutBtf(WakeupTest):
    def test_a_quota_is_not_blamed_on_anyone(self):
        self.hide_btf()
        scene = self.start(threshold='50ms')
        loop = scene.add('loop', 'go until=300ms', scene.cgroup('limited', QUOTA))
        scene.play()
        self.assertEqual({event.cause for event in self.waits(loop)}, {'unknown'})
        victim = scene.add('victim', 'go until=20ms', scene.cgroup('free'))
        scene.add('hog', 'fifo=50 go at=5ms spin=60ms')
        scene.play()
        self.one(self.waits(victim), cause='task', culprit_comm='hog')


class AcrossCpus(WakeupTest):
    machine = SMP

    def test_migration_during_a_wait(self):
        scene = self.start()
        victim = scene.add('victim', 'cpu=1 fifo=10 go at=20ms')
        scene.add('first', 'cpu=1 fifo=50 go at=10ms until=160ms')
        scene.add('second', 'cpu=2 fifo=50 go at=130ms until=220ms')
        scene.add('mover', f'cpu=3 fifo=50 go at=140ms cpus={victim.pid << 32 | 1 << 2}')
        scene.play()
        event = self.one(self.waits(victim), cpu=2, on_cpu=2, cause='task', culprit_comm='first')
        self.assertNear(event.delay_ns, 200 * MS, TURN)
        self.assertAlmostEqual(event.culprit_ns, 120 * MS, delta=TURN + event.irq_ns)
        self.assertLess(event.unknown_ns, MS)

    def test_a_pinned_victim_wastes_no_cpu(self):
        scene = self.start()
        victim = scene.add('victim', 'cpu=1 fifo=10 go at=20ms')
        scene.add('hog', 'cpu=1 fifo=50 go at=10ms until=80ms')
        scene.play()
        self.one(self.waits(victim), idle_cpu=-1)

    def idle_cpu_beside(self, script):
        """The victim is allowed on CPU 3 only once it is queued, which the scheduler leaves be."""
        self.pin(0)
        scene = self.start()
        victim = scene.add('victim', 'cpu=1 fifo=10 go at=20ms')
        scene.add('hog', f'cpu=1 fifo=50 go at=10ms until=160ms cpus={victim.pid << 32 | 0b1010}')
        scene.add('other', f'cpu=3 fifo=50 go {script}')
        scene.play()
        return self.one(self.waits(victim), cause='task').idle_cpu

    def test_an_unpinned_victim_names_the_idle_cpu(self):
        self.assertEqual(self.idle_cpu_beside('at=300ms'), 3)

    def test_brief_tasks_do_not_hide_an_idle_cpu(self):
        self.assertEqual(self.idle_cpu_beside('repeat=200 sleep=1ms end'), 3)

    def test_a_cpu_that_was_idle_only_at_the_end_is_not_named(self):
        self.assertEqual(self.idle_cpu_beside('until=120ms at=300ms'), -1)

    def test_pending_shows_a_starved_task_from_before_the_load(self):
        scene = self.scene()
        victim = scene.add('victim', 'cpu=1 fifo=10 go at=10ms')
        tracker = self.load('wakeup', tracking_on=0)
        hog = scene.add('hog', 'cpu=1 fifo=50 go at=8ms until=400ms')
        late = scene.add('late', 'cpu=1 fifo=10 go at=200ms')
        self.pin(0)
        scene.start()
        scene.sleep_until(20 * MS)
        tracker['tracking_on'] = 1
        scene.sleep_until(300 * MS)
        pending = tracker.records('pending')
        hog.kill()
        self.one(pending, pid=victim.pid, partial=1, cause='unknown', cpu=1)
        record = self.one(pending, pid=late.pid, partial=0, cause='task', culprit_comm='hog')
        self.assertAlmostEqual(record.age_ns, 110 * MS, delta=60 * MS)
        self.assertLess([r.pid for r in pending].index(victim.pid),
                        [r.pid for r in pending].index(late.pid))
