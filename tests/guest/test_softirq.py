# SPDX-License-Identifier: GPL-2.0
"""softirq: tasklets that are slow or late by a known time, and real network traffic."""
import re
import socket
import subprocess
import time

from harness import SMP, GuestTest
from system import MS, US, kernel_has, where


class SoftirqTest(GuestTest):
    def start(self, **knobs):
        self.load('stall')
        self.tracker = self.load('softirq', **knobs)
        self.tracing = self.trace()
        return self.scene()


class Tasklets(SoftirqTest):
    def test_a_slow_tasklet(self):
        scene = self.start(threshold='5ms')
        actor = scene.add('runner', f"fifo=50 go {scene.stall('slow_tasklet', 30 * MS)}")
        scene.play()
        event = self.one(self.tracing.events(vector='TASKLET'), phase='run', pid=actor.pid)
        self.assertNear(event.delay_ns, 30 * MS)
        self.assertCalls(event, 'local_bh_enable', 'action_write')
        self.assertEqual(self.tracing.events(vector='TASKLET', phase='wait'), [])

    def test_a_late_tasklet_is_timed_from_its_first_raise(self):
        scene = self.start(threshold='5ms', vectors='tasklet', group_by='vector')
        scene.add('blocker', f"fifo=50 go {scene.stall('late_tasklet', 30 * MS)}")
        scene.play()
        event = self.one(self.tracing.events(), phase='wait', vector='TASKLET', comm='blocker')
        self.assertNear(event.delay_ns, 30 * MS)
        self.assertCalls(event, 'stall_late_tasklet')
        self.assertEqual(len(self.tracing.events()), 1)
        self.one(self.tracker.records('summary'), vector='TASKLET', phase='wait', count=1)

    def test_a_preempted_run_stays_with_its_task(self):
        if not kernel_has('PREEMPT_RT'):
            self.skipTest('only PREEMPT_RT preempts a softirq')
        scene = self.start(threshold='5ms', vectors='TASKLET')
        self.load('wakeup', comm='victim')
        runner = scene.add('runner', f"fifo=20 go {scene.stall('slow_tasklet', 30 * MS)}")
        scene.add('intruder', 'fifo=50 go at=20ms until=60ms')
        scene.add('victim', 'fifo=10 go at=1ms')
        scene.play()
        event = self.one(self.tracing.events('softirq_latency'), phase='run', pid=runner.pid)
        self.assertNear(event.delay_ns, 60 * MS, 10 * self.jitter)
        event = self.tracing.events('wakeup_latency')[-1]
        self.assertEqual(event.culprit_comm, 'intruder')
        self.assertAlmostEqual(event.culprit_ns, 40 * MS, delta=MS + 10 * self.jitter)

    def test_every_run_is_counted(self):
        scene = self.start(vectors='TASKLET')
        scene.add('runner', f"go repeat=500 {scene.stall('slow_tasklet')} end")
        kernel = self.trace('irq/softirq_exit')
        kernel.filter('irq/softirq_exit', 'vec == 6')
        kernel.clear()
        self.tracker.reset()
        scene.play()
        counts = {kind: sum(row[2] for row in self.tracker.histogram() if row[3] == kind)
                  for kind in ('wait', 'run')}
        self.assertGreaterEqual(kernel.written(), 500)
        self.assertEqual(counts, dict.fromkeys(counts, kernel.written()))


class AcrossCpus(SoftirqTest):
    machine = SMP

    def test_ksoftirqd_is_named_where_it_took_over(self):
        """It runs once the task that raised the tasklet sleeps, unless a tick gets there first."""
        scene = self.start(threshold='100us', vectors='TASKLET', phases='wait')
        scene.add('hog', f"cpu=1 fifo=50 go repeat=10 {scene.stall('starved_tasklet', 200 * US)} "
                         'sleep=21ms end')
        scene.play()
        events = self.tracing.events()
        self.assertEqual(len(events), 10)
        self.assertGreaterEqual(min(event.delay_ns for event in events), 200 * US)
        taken_over = where(events, comm='ksoftirqd/1', cpu=1)
        self.assertTrue(taken_over, events)
        self.assertCalls(taken_over[0], 'run_ksoftirqd')

    def test_the_wait_and_the_run_of_network_traffic_are_apart(self):
        scene = self.start(threshold=0, vectors='NET_RX', cpus=1, max_rate=0)
        with socket.socket(type=socket.SOCK_DGRAM) as server, \
                socket.socket(type=socket.SOCK_DGRAM) as client:
            server.bind(('127.0.0.1', 0))
            client.connect(server.getsockname())
            scene.fds.append(client.detach())
            scene.add('sender', f'cpu=1 fifo=60 go at=5ms repeat=50 write={scene.fds[-1]} end')
            scene.add('spinner', 'cpu=1 fifo=50 go spin=30ms')
            kernel = self.trace('irq/softirq_entry')
            scene.play()
            time.sleep(0.05)
        events = self.tracing.events()
        runs = len(re.findall(r'\[001\].*action=NET_RX', kernel.text()))
        self.assertEqual([(e.vector, e.cpu, e.phase) for e in events],
                         [('NET_RX', 1, 'wait'), ('NET_RX', 1, 'run')] * runs)
        # Once anything has woken ksoftirqd, Linux 6.1 leaves all the rest to it.
        own, left = where(events, comm='sender'), where(events, comm='ksoftirqd/1')
        self.assertEqual((len(own) + len(left), bool(left)), (len(events), len(own) < 100))
        self.assertLess(max(e.delay_ns for e in own + where(left, phase='run')), 10 * MS)

    def test_softirqs_on_idle_cpus_keep_their_own_stamps(self):
        self.start(threshold=0, max_rate=0, stacks=0)
        pings = [subprocess.Popen(['taskset', '-c', cpu, 'ping', '-qfc50', '127.0.0.1'],
                                  stdout=subprocess.DEVNULL) for cpu in '12']
        self.assertEqual([ping.wait() for ping in pings], [0, 0])
        events = self.tracing.events()
        self.assertEqual({e.cpu for e in where(events, vector='NET_RX')}, {1, 2})
        self.assertEqual([e for e in events if e.cpu != e.on_cpu or e.delay_ns > 100 * MS], [])
        if not kernel_has('PREEMPT_RT'):
            self.assertTrue(where(events, pid=0, phase='run'))
        self.assertEqual(self.tracker.stats().dropped_negative, 0)
