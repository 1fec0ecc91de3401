# SPDX-License-Identifier: GPL-2.0
"""lock_contention: waits of known length and owner, on each kind of lock."""
import os
import signal
import time

from harness import PARALLEL, SMP, TURN, GuestTest, only_on
from system import MS, S, US, KernelLog, insmod, kernel_has, rmmod, run, where, write


def on_rt(stock, rt):
    """PREEMPT_RT builds most locks from rt_mutexes."""
    return rt if kernel_has('PREEMPT_RT') else stock


class LockTest(GuestTest):
    def start(self, **knobs):
        self.load('stall')
        self.tracker = self.load('lock_contention', **knobs)
        self.tracing = self.trace()
        return self.scene()

    def contend(self, scene, hold, want=None, ns=50 * MS):
        """One task holds a lock, and another wants it for that long. Returns both."""
        owner = scene.add('owner', f'fifo=10 go {scene.stall(hold, ns + MS)} sleep=5ms')
        waiter = scene.add('waiter', f'fifo=20 go at=1ms {scene.stall(want or hold)}')
        self.tracing.clear()
        scene.play()
        return owner, waiter


class SleepingLocks(LockTest):
    def test_each_type_with_its_name_caller_and_owner(self):
        scene = self.start(threshold='10ms')
        for hold, want, lock, kind, owned in (
                ('mutex', 'mutex', 'test_mutex', on_rt('mutex', 'rt_mutex'), True),
                ('slab_mutex', 'slab_mutex', 'stall_cache', on_rt('mutex', 'rt_mutex'), True),
                ('rt_mutex', 'rt_mutex', 'test_rt_mutex', 'rt_mutex', True),
                ('rwsem_write', 'rwsem_read', 'test_rwsem',
                 on_rt('rwsem:read', 'rt_mutex:read'), True),
                ('rwsem_write', 'rwsem_write', 'test_rwsem',
                 on_rt('rwsem:write', 'rt_mutex'), True),
                ('rwsem_read', 'rwsem_write', 'test_rwsem',
                 on_rt('rwsem:write', 'rt_mutex:write'), False),
                ('semaphore', 'semaphore', 'test_semaphore', 'semaphore', False)):
            with self.subTest(hold=hold, want=want):
                owner, waiter = self.contend(scene, hold, want, 100 * MS)
                event = self.one(self.tracing.events(pid=waiter.pid), type=kind, lock=lock,
                                 acquired=1, caller=f'stall_{want}')
                self.assertNear(event.delay_ns, 100 * MS, self.jitter)
                self.assertEqual((event.owner_comm, event.owner_pid),
                                 ('owner', owner.pid) if owned else ('', 0))
                if owned:
                    self.assertCalls(event, f'stall_{hold}', field='owner_stack')
                else:
                    self.assertEqual(event.owner_stack, '')

    def test_a_percpu_rwsem(self):
        """Its writer first waits for a grace period, so the waiter comes late."""
        scene = self.start(threshold='10ms')
        for access in 'read', 'write':
            scene.add('owner', f"go {scene.stall('percpu_rwsem_write', 2 * S)}")
            waiter = scene.add('waiter',
                               'fifo=10 go at=1s ' + scene.stall(f'percpu_rwsem_{access}'))
            scene.play()
            event = self.one(self.tracing.events(pid=waiter.pid), type=f'percpu_rwsem:{access}',
                             lock='test_percpu_rwsem', caller=f'stall_percpu_rwsem_{access}')
            self.assertNear(event.delay_ns, waiter.timed('poke')[0].ns, self.jitter)

    def test_mmap_lock(self):
        scene = self.start(threshold='10ms')
        scene.add('mapper', f"go threads=2 at=20ms {scene.stall('mmap_lock', 30 * MS)} end")
        scene.play()
        # The second thread waits where it first needs the lock, which may be a page fault.
        self.assertEqual({e.lock for e in self.tracing.events(comm='mapper')}, {'mmap_lock'})

    def test_a_wait_that_gives_up(self):
        scene = self.start(threshold='10ms')
        scene.add('owner', f"go {scene.stall('semaphore', 200 * MS)}")
        scene.add('waiter', f"go at=5ms {scene.stall('semaphore_timeout', 40 * MS)}")
        scene.play()
        event = self.one(self.tracing.events(comm='waiter'), lock='test_semaphore', acquired=0)
        self.assertAlmostEqual(event.delay_ns, 44 * MS, delta=6 * MS)

    def test_a_stranger_who_wakes_the_waiter_is_not_the_owner(self):
        scene = self.start(threshold='10ms')
        owner = scene.add('owner', f"go {scene.stall('mutex', 200 * MS)}")
        waiter = scene.add('waiter', f"go at=5ms {scene.stall('mutex_interruptible')}")
        scene.start()
        scene.sleep_until(50 * MS)
        os.kill(waiter.pid, signal.SIGSTOP)
        scene.sleep_until(60 * MS)
        self.one(self.tracing.events(comm='waiter'), acquired=0, owner_pid=owner.pid,
                 owner_stack='')

    def test_the_release_that_ends_an_interruptible_wait(self):
        self.contend(self.start(), 'mutex', 'mutex_interruptible')
        self.assertCalls(self.one(self.tracing.events(comm='waiter', lock='test_mutex')),
                         'stall_mutex', field='owner_stack')

    def test_a_mutex_held_for_seconds(self):
        scene = self.start()
        owner = scene.add('owner', f"go {scene.stall('mutex', 4 * S)}")
        waiter = scene.add('waiter', f"go at=10ms {scene.stall('mutex')}")
        scene.start()
        scene.sleep_until(2 * S)
        pending = self.one(self.tracker.records('pending'), pid=waiter.pid)
        scene.finish()

        timeout, final = self.tracing.events(pid=waiter.pid, lock='test_mutex')
        self.assertEqual((timeout.event, final.event),
                         ('lock_contention_timeout', 'lock_contention_latency'))
        self.assertTrue(S <= timeout.delay_ns <= 1.5 * S, timeout)
        self.assertNear(pending.age_ns, 2 * S, 20 * MS)
        self.assertNear(final.delay_ns, 3990 * MS)
        for record in timeout, pending:
            self.assertEqual((record.lock, record.caller, record.owner_pid, record.acquired),
                             ('test_mutex', 'stall_mutex', owner.pid, 0))
            self.assertCalls(record, 'stall_mutex')
            self.assertCalls(record, 'hrtimeout', 'stall_mutex', field='owner_stack')

    def test_a_wait_from_before_the_load_is_not_guessed_at(self):
        self.load('stall')
        tracker = self.load('lock_contention', tracking_on=0, threshold=0, comm='waiter')
        scene = self.scene()
        scene.add('owner', f"go {scene.stall('mutex', S)}")
        scene.add('waiter', f"go at=10ms {scene.stall('mutex')}")
        scene.start()
        scene.sleep_until(100 * MS)
        tracker['tracking_on'] = 1
        scene.finish()
        self.assertEqual(tracker.records('worst', lock='test_mutex'), [])
        self.assertGreaterEqual(tracker.stats().dropped_unpaired, 1)

    def test_filters(self):
        scene = self.start(threshold='10ms')
        self.contend(scene, 'mutex')
        address = self.one(self.tracing.events(lock='test_mutex')).address
        for knobs, wanted in (({'types': 'Semaphore'}, {'test_semaphore'}),
                              ({'locks': 'TEST_MUTEX,'}, {'test_mutex'}),
                              ({'locks': address}, {'test_mutex'}),
                              ({'slabs': 'stall_cache'}, {'stall_cache'}),
                              ({'slabs': 'stall_cache', 'locks': 'test_semaphore'},
                               {'stall_cache', 'test_semaphore'})):
            self.tracker.set(**{'types': '', 'locks': '', 'slabs': '', **knobs}, reset=1)
            for lock in 'mutex', 'slab_mutex', 'semaphore':
                self.contend(scene, lock)
            self.assertEqual({e.lock for e in self.tracker.records('worst')}, wanted, knobs)
            self.assertEqual(sum(row[2] for row in self.tracker.histogram() if row[0] > MS),
                             len(wanted), knobs)

    def test_summary(self):
        scene = self.start(threshold='1ms', max_rate=1, locks='test_mutex,test_rt_mutex')
        for group, field in (('caller', 'caller'), ('lock', 'lock'), ('task', 'comm'),
                             ('cgroup', 'cgroup'), ('owner', 'owner_comm'), ('kind', 'kind')):
            self.tracker['group_by'] = group
            self.assertEqual(self.tracker['summary'], '')
            scene.add('owner', f"fifo=10 go {scene.stall('mutex', 11 * MS)} at=100ms "
                               f"{scene.stall('mutex', 31 * MS)} at=200ms "
                               f"{scene.stall('rt_mutex', 6 * MS)}")
            scene.add('waiter', f"fifo=20 go at=1ms {scene.stall('mutex')} at=101ms "
                                f"{scene.stall('mutex')} at=201ms {scene.stall('rt_mutex')}")
            scene.play()
            rows = self.tracker.records('summary')
            self.assertEqual(sum(row.count for row in rows), 3, rows)
            self.assertNear(sum(row.total_ns for row in rows), 45 * MS, 3 * self.jitter)
            self.assertIn(field, rows[0])
            if group in ('caller', 'lock', 'owner'):
                self.assertEqual([row.count for row in rows], [2, 1])
                for name, ms in ('min_ns', 10), ('max_ns', 30), ('mean_ns', 20):
                    self.assertNear(rows[0][name], ms * MS, self.jitter)
            if group == 'owner':
                self.assertCalls(rows[0], 'stall_mutex', field='owner_stack')


class Injection(LockTest):
    def extra_time(self, scene, lock):
        """How much longer than the wait the waiter took."""
        waiter = self.contend(scene, lock, ns=200 * MS)[1]
        return waiter.timed('poke')[0].ns - self.tracing.events(pid=waiter.pid)[-1].delay_ns

    def test_delays_only_the_named_lock_and_for_a_minute(self):
        scene = self.start(threshold='10ms')
        with KernelLog() as log:
            self.tracker['inject'] = 'test_rwsem @ 5ms, test_semaphore@10MS'
        self.assertEqual(len([line for line in log.lines if 'inject' in line]), 2)
        self.assertEqual(self.tracker['inject'], 'test_rwsem@5000000,test_semaphore@10000000')
        self.assertAlmostEqual(self.extra_time(scene, 'rwsem_write'), on_rt(5 * MS, 0),
                               delta=3 * self.jitter + 100 * US)
        # A semaphore's wait ends with interrupts off.
        self.assertLess(self.extra_time(scene, 'semaphore'), 3 * self.jitter + 100 * US)
        self.assertEqual(self.tracker.stats().injected, 2)
        self.extra_time(scene, 'mutex')
        self.assertEqual(self.tracker.stats().injected, 2)
        time.sleep(70)
        self.assertEqual(self.tracker['inject'], '')

    def test_the_log_gets_no_address(self):
        self.start()
        with KernelLog() as log:
            self.tracker['inject'] = '0xffff888012345678@1us'
        self.assertEqual(log.lines, ['lock_contention: inject: slowing down a lock@1000 ns for a '
                                     'minute'])

    def test_takes_a_tenth_of_the_cpu_at_most(self):
        scene = self.start(inject='test_semaphore@100us')
        began = time.monotonic_ns()
        scene.add('pair', f"go threads=2 repeat=300 {scene.stall('semaphore', 50 * US)} end end")
        scene.play()
        stats = self.tracker.stats()
        self.assertGreater(stats.injected, 10)
        self.assertLessEqual(stats.injected * 100 * US, (time.monotonic_ns() - began) / 10)
        if not self.slow_kernel:
            self.assertGreater(stats.injections_skipped, stats.injected)

    def test_refusals(self):
        self.start(inject='test_mutex@1ms')
        for value in 'rq_lock@1us', 'RQ_LOCK@1us', 'test_mutex@11ms', 'test_mutex', '@1ms', 'a@0':
            self.assertRefused(self.tracker, 'inject', value)
        for knob, value in ('locks', '0x12'), ('locks', 'two words'), ('types', 'futex'):
            self.assertRefused(self.tracker, knob, value)


class Spinning(LockTest):
    machine = SMP

    def queue(self, scene, hold, want):
        """The first waiter for a spinlock spins on a bit; the kernel reports only later ones."""
        scene.add('owner', f'cpu=1 fifo=10 go {scene.stall(hold, 100 * MS)}')
        scene.add('first', f'cpu=2 fifo=10 go at=30ms {scene.stall(want)}')

    def test_spinlock_and_rwlock(self):
        self.pin(0)
        scene = self.start(threshold='5ms')
        for hold, want, kind in (
                ('spinlock', 'spinlock', 'spinlock'),
                ('rwlock_write', 'rwlock_read', on_rt('rwlock:read', 'rt_mutex:read')),
                ('rwlock_read', 'rwlock_write', on_rt('rwlock:write', 'rt_mutex:write'))):
            with self.subTest(want=want):
                if hold == 'spinlock':
                    self.queue(scene, hold, want)
                else:
                    scene.add('owner', f'cpu=1 fifo=10 go {scene.stall(hold, 100 * MS)}')
                waiter = scene.add('waiter', f'cpu=3 fifo=10 go at=60ms {scene.stall(want)}')
                scene.play()
                event = self.one(self.tracing.events(pid=waiter.pid), type=kind, cpu=3,
                                 lock=f"test_{want.split('_')[0]}", caller=f'stall_{want}')
                self.assertAlmostEqual(event.delay_ns, 40 * MS, delta=TURN)

    def check_name(self, scene, lock):
        scene.add('trio', f'cpus=14 fifo=10 go threads=3 at=30ms {scene.stall(lock, 20 * MS)} end')
        scene.play()
        self.assertEqual({e.lock for e in self.tracing.events(caller=f'stall_{lock}')}, {lock})

    def test_locks_that_have_no_symbol(self):
        scene = self.start(threshold='5ms')
        for lock in 'siglock', 'zone_lock':
            self.check_name(scene, lock)

    @only_on('6.1', '6.12')
    def test_a_runqueues_lock(self):
        scene = self.start(threshold='5ms')
        address = run('grep', '-m1', ' runqueues$', '/proc/kallsyms').stdout.split()[0]
        write('/sys/module/stall/parameters/runqueues', f'0x{address}')
        self.check_name(scene, 'rq_lock')

    def test_spinning_then_sleeping_is_one_wait_and_an_interrupt_has_its_own(self):
        scene = self.start(threshold='5ms')
        owner = scene.add('holder', f"cpu=0 fifo=10 go {scene.stall('busy_mutex', 200 * MS)}")
        self.queue(scene, 'spinlock', 'spinlock')
        waiter = scene.add('waiter', f"cpu=3 fifo=10 go at=15ms {scene.stall('interrupt', 45 * MS)}"
                                     f" {scene.stall('mutex')}")
        scene.play()
        events = self.tracing.events(cpu=3)
        outer = self.one(events, lock='test_mutex', pid=waiter.pid, owner_pid=owner.pid)
        self.assertNear(outer.delay_ns, waiter.timed('poke')[1].ns, TURN)
        self.assertGreater(outer.delay_ns, 150 * MS)
        self.one(events, lock='test_spinlock', caller='lock_in_interrupt', pid=waiter.pid)


class UnderLoad(LockTest):
    machine = PARALLEL

    def test_the_count_is_the_kernels(self):
        scene = self.start(threshold=0, comm='mapper', group_by='lock')
        scene.add('mapper', 'go threads=4 repeat=150 mmap=65536 end end')
        kernel = self.trace('lock/contention_end', size_kb=8)
        kernel.filter('lock/contention_end', 'comm == "mapper"')
        kernel.clear()
        self.tracker.reset()
        scene.play()
        stats, rows = self.tracker.stats(), self.tracker.records('summary')
        self.assertGreater(stats.measured, 10)
        # Drops are counted before any filter, so they may be other tasks'.
        self.assertTrue(stats.measured <= kernel.written() <=
                        stats.measured + sum(self.tracker.dropped().values()),
                        (kernel.written(), stats))
        self.assertEqual(sum(row.count for row in rows), stats.measured)
        self.assertTrue(where(rows, lock='mmap_lock'))

    def test_unpaired_begins_and_ends(self):
        scene = self.scene()
        mapper = scene.add('mapper', 'go threads=4 repeat=100000000 mmap=65536 sleep=1ms end end')
        scene.start()
        insmod('lock_contention', threshold=0)
        rmmod('lock_contention')
        tracker = self.load('lock_contention', threshold=0, comm='mapper')
        began = time.monotonic_ns()
        time.sleep(0.5)
        mapper.kill()
        self.assertEqual(tracker['pending'], '')
        self.assertLess(0, tracker.stats().max_ns)
        self.assertLess(tracker.stats().max_ns, time.monotonic_ns() - began + 5 * S)
