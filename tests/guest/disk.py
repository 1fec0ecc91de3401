# SPDX-License-Identifier: GPL-2.0
"""Scratch disks with a set delay, from null_blk."""
import os
from pathlib import Path

from system import loaded, modprobe, run, write

CONFIGFS = Path('/sys/kernel/config')


class NullDisk:
    """A disk that takes delay nanoseconds over each request. Options are null_blk's."""

    def __init__(self, delay=0, scheduler='none', **options):
        if not loaded('null_blk'):
            modprobe('null_blk', nr_devices=0)
        if not os.path.ismount(CONFIGFS):
            run('mount', '-t', 'configfs', 'configfs', CONFIGFS)
        self.name = f"scratch{sum(p.is_dir() for p in (CONFIGFS / 'nullb').iterdir())}"
        self.config = CONFIGFS / 'nullb' / self.name
        self.config.mkdir()
        for name, value in {'size': 64, 'irqmode': 2, 'completion_nsec': delay, **options,
                            'power': 1}.items():
            write(self.config / name, value)
        self.path = Path('/dev', self.name)
        write(f'/sys/block/{self.name}/queue/scheduler', scheduler)

    def close(self):
        if self.config.exists():
            self.config.rmdir()
