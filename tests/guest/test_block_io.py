# SPDX-License-Identifier: GPL-2.0
"""block_io, against disks with a set delay."""
import errno
import mmap
import os
import threading
import time
from pathlib import Path

from disk import NullDisk
from harness import GuestTest, only_on
from system import MS, S, KernelLog, rmmod, run, where

BLOCK = 4096
SLACK = 3 * MS


class BlockIo(GuestTest):
    def setUp(self):
        super().setUp()
        self.events = self.trace().events
        self.block = mmap.mmap(-1, BLOCK)

    def disk(self, *arguments, **options):
        disk = NullDisk(*arguments, **options)
        self.addCleanup(disk.close)
        return disk

    def open(self, path, flags=os.O_DIRECT):
        fd = os.open(path, os.O_RDWR | flags)
        self.addCleanup(os.close, fd)
        return fd

    def read(self, fd, block=0):
        os.preadv(fd, [self.block], block * BLOCK)

    def write(self, fd, block=0):
        os.pwritev(fd, [self.block], block * BLOCK)

    def in_turn(self, *jobs):
        """Start a thread for each (function, arguments...), 5 ms apart."""
        threads = [threading.Thread(target=job[0], args=job[1:]) for job in jobs]
        for thread in threads:
            thread.start()
            self.addCleanup(thread.join)
            time.sleep(0.005)
        return threads

    def finish(self, threads):
        for thread in threads:
            thread.join()
        return [thread.native_id for thread in threads]

    def test_each_request_once_against_its_submitter(self):
        """The same sector, and so the same request, is used again 5 s later."""
        disk = self.disk(50 * MS, hw_queue_depth=1)
        tracker = self.load('block_io', threshold='10ms')
        self.write(self.open(disk.path), 3)
        time.sleep(5)
        scene = self.scene()
        reader = scene.add('reader', f'go disk={scene.open(disk.path, os.O_DIRECT)}')
        scene.play()
        written, read = self.events()
        self.assertEqual((written.pid, written.op, written.sector, written.bytes, written.error),
                         (os.getpid(), 'write', 24, BLOCK, 0))
        self.assertEqual((read.comm, read.pid, read.op, read.device),
                         ('reader', reader.pid, 'read', disk.name))
        self.assertCalls(read, 'blkdev_read_iter', 'vfs_read')
        for event in written, read:
            self.assertNear(event.device_ns, 50 * MS, context=event)
            self.assertLess(event.queued_ns, MS)
            self.assertEqual(event.queued_ns + event.device_ns, event.delay_ns)
        self.assertEqual((tracker.stats().measured, tracker.dropped()), (2, {}))

    def test_adjacent_writes_are_one_request(self):
        disk = self.disk(50 * MS)
        self.load('block_io', threshold=0)
        fd = self.open(disk.path, 0)
        os.pwrite(fd, bytes(8 * BLOCK), 0)
        os.fsync(fd)
        event = self.one(self.events(), op='write')
        self.assertEqual((event.pid, event.sector, event.bytes), (os.getpid(), 0, 8 * BLOCK))
        self.assertNear(event.delay_ns, 50 * MS, SLACK)

    def test_merged_requests_keep_the_oldest_and_leave_no_timeout(self):
        """Five writes fill the driver. Behind them, block 1 joins block 0 to the older block 2."""
        disk = self.disk(S, 'mq-deadline', hw_queue_depth=4)
        tracker = self.load('block_io', threshold=0, timeout='2500ms')
        fd = self.open(disk.path)
        blocks = 10, 20, 30, 40, 50, 2, 0, 1
        pids = self.finish(self.in_turn(*((self.write, fd, block) for block in blocks)))
        time.sleep(3)
        merged = self.events()[-1]
        self.assertEqual([(e.pid, e.sector, e.bytes) for e in self.events()],
                         [*((pids[n], 8 * blocks[n], BLOCK) for n in range(5)),
                          (pids[5], 0, 3 * BLOCK)])
        self.assertNear(merged.device_ns, S)
        # It was made after the fifth write, and issued once the second was done.
        second, fifth = self.events()[1], self.events()[4]
        self.assertNear(merged.queued_ns, second.time - (fifth.time - fifth.delay_ns), 20 * MS)
        self.assertEqual((tracker['pending'], tracker.dropped()), ('', {}))

    def test_request_that_a_worker_issues(self):
        """A throttled disk refuses requests, which a kernel worker then brings again."""
        disk = self.disk(irqmode=0, mbps=1)
        tracker = self.load('block_io', threshold='5ms')
        fd = self.open(disk.path)
        for block in range(20):
            self.read(fd, block)
        events = self.events()
        self.assertGreaterEqual(len(events), 2)
        self.assertEqual(events, where(events, pid=os.getpid()))
        for event in events:
            self.assertLess(event.device_ns, MS)
        self.assertEqual(tracker.stats().measured, 20)

    def test_partial_completion_and_requeue(self):
        self.load('awkward_disk')
        tracker = self.load('block_io')
        self.read(self.open('/dev/awkward'), 1)
        event = self.one(self.events())
        self.assertEqual((event.pid, event.sector, event.bytes), (os.getpid(), 8, BLOCK))
        self.assertNear(event.device_ns, 40 * MS, SLACK)
        self.assertAlmostEqual(event.queued_ns, 103 * MS, delta=8 * MS)
        self.assertEqual((tracker.stats().measured, tracker.dropped()), (1, {}))

    def test_flush(self):
        disk = self.disk(50 * MS, memory_backed=1, cache_size=1)
        tracker = self.load('block_io', threshold=0)
        os.fsync(self.open(disk.path))
        event = self.one(self.events())
        self.assertEqual((event.pid, event.op, event.bytes), (os.getpid(), 'flush', 0))
        self.assertNear(event.device_ns, 50 * MS)
        self.assertLess(event.queued_ns, 10 * MS)
        self.assertEqual(tracker.dropped(), {})

    @only_on('6.12', 'debug')
    def test_write_that_ends_in_a_flush(self):
        """Only with 6.12's null_blk does a synchronous write need a flush of its own."""
        disk = self.disk(50 * MS, memory_backed=1, cache_size=1, fua=0)
        self.load('block_io', threshold=0)
        self.write(self.open(disk.path, os.O_DIRECT | os.O_DSYNC))
        event = self.one(self.events(), op='write')
        self.assertEqual((event.pid, event.bytes), (os.getpid(), BLOCK))
        self.assertNear(event.device_ns, 100 * MS, 10 * MS)

    def test_error(self):
        disk = self.disk(50 * MS, badblocks='+80-87')
        self.load('block_io', threshold=0)
        self.assertRaises(OSError, self.read, self.open(disk.path), 10)
        self.assertEqual(self.one(self.events()).error, -errno.EIO)

    def test_timeout_and_pending(self):
        disk = self.disk(3 * S)
        tracker = self.load('block_io')
        threads = self.in_turn((self.read, self.open(disk.path), 2))
        time.sleep(2.5)
        timeout = self.one(self.events(), event='block_io_timeout', sector=16, op='read')
        self.assertTrue(S <= timeout.delay_ns <= 1.5 * S, timeout)
        self.assertNear(timeout.device_ns, timeout.delay_ns)
        self.assertCalls(timeout, 'blkdev_read_iter')
        self.assertNear(self.one(tracker.records('pending')).age_ns, 2500 * MS, 20 * MS)
        self.assertEqual([timeout.pid], self.finish(threads))
        self.assertNear(self.one(self.events('block_io_latency')).delay_ns, 3 * S)

    def test_request_older_than_the_tracker(self):
        disk = self.disk(3 * S)
        threads = self.in_turn((self.read, self.open(disk.path)))
        tracker = self.load('block_io')
        self.finish(threads)
        self.assertEqual((self.events(), tracker.dropped()), ([], {'dropped_unpaired': 1}))

    def test_abandoned_request_and_its_disk_leave_nothing(self):
        self.load('awkward_disk')
        tracker = self.load('block_io')
        with open('/dev/awkward', 'r+b', 0, opener=lambda p, f: os.open(p, f | os.O_DIRECT)) as f:
            self.write(f.fileno())
            time.sleep(2)
        self.assertEqual((tracker.stats().entries, tracker['pending']), (1, ''))
        rmmod('awkward_disk')
        # Entries go after a grace period, and an idle guest starts none.
        for _ in range(4):
            time.sleep(11)
            tracker['comm'] = '*'
        self.assertEqual((self.events(), tracker.stats().entries, tracker.dropped()),
                         ([], 0, {'dropped_stale': 1}))

    def test_filters(self):
        disks = self.disk(MS), self.disk(MS)
        fds = [self.open(disk.path) for disk in disks]
        tracker = self.load('block_io', threshold=0, group_by='device')

        def measured(**knobs):
            tracker.set(**knobs, reset=1)
            self.read(fds[0])
            self.read(fds[1])
            self.write(fds[1])
            return {line.device: line.count for line in tracker.records('summary')}

        self.assertEqual(measured(devices=' /dev/Scratch1, sd*,'), {'scratch1': 2})
        self.assertEqual(measured(devices='scr*', ops='read'), {'scratch0': 1, 'scratch1': 1})
        self.assertEqual(measured(comm='someone-else'), {})
        with KernelLog() as log:
            self.assertRaises(OSError, tracker.set, devices='/dev/disk/by-id/x')
        self.assertIn('devices accepts names of disks', log.lines[0])
        self.assertEqual(tracker['devices'], 'scr*')

    @only_on('6.1', '6.12')
    def test_agrees_with_fio(self):
        """Four requests at a time, of which the disk takes two."""
        disk = self.disk(20 * MS, 'mq-deadline', hw_queue_depth=2)
        self.load('block_io', comm='fio', threshold=0)
        run('fio', '--name=job', '--thread', f'--filename={disk.path}', '--direct=1',
            '--rw=randread', '--ioengine=libaio', '--iodepth=4', '--number_ios=100',
            '--write_lat_log=/run/fio', '--log_offset=1')
        log = [line.split(', ') for line in Path('/run/fio_lat.1.log').read_text().splitlines()]
        ours = {event.sector * 512: event.delay_ns for event in self.events()}
        self.assertEqual((len(ours), len(log)), (100, 100))
        # fio collects its last four together, so it sees some of them late.
        for _, latency, _, _, offset, _ in log[:-4]:
            self.assertNear(ours[int(offset)], int(latency))
