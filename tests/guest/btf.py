# SPDX-License-Identifier: GPL-2.0
"""A kernel that seems to have no BTF."""
from system import insmod, rmmod, run


def reload_core_without_btf(test):
    """The next test loads the core afresh."""
    rmmod('latency-tracker')
    run('mount', '-t', 'tmpfs', 'none', '/sys/kernel/btf')
    try:
        insmod('latency-tracker')
    finally:
        run('umount', '/sys/kernel/btf')
    test.addCleanup(rmmod, 'latency-tracker')
