# SPDX-License-Identifier: GPL-2.0
"""A direct read from a null_blk disk that answers at once."""
import contextlib

from disk import NullDisk
from measure import bare, cost, ours, peer_cost, row, workload


def measure():
    with contextlib.closing(NullDisk(irqmode=0)) as disk:
        read = workload('calls', disk.path, 20000)
        row('(a block request with nothing attached)', bare(read))
        row('block_io: a request', cost(read, ours('block_io')),
            'biolatency', peer_cost(read, 'biolatency'), '1/2')
