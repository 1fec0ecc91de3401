# SPDX-License-Identifier: GPL-2.0
"""ftrace's dynamic events, as a peer."""
import contextlib
import os

from measure import ftrace
from system import TRACEFS


def define(line):
    """Opening the file to truncate it would remove every event."""
    fd = os.open(TRACEFS / 'dynamic_events', os.O_WRONLY | os.O_APPEND)
    try:
        os.write(fd, f'{line}\n'.encode())
    finally:
        os.close(fd)


@contextlib.contextmanager
def dynamic_events(*definitions):
    """Events such as "p:bench/entry schedule", all in the group "bench", being recorded."""
    with contextlib.ExitStack() as stack:
        for line in definitions:
            define(line)
            stack.callback(define, '-:' + line.split()[0].split(':')[1])
        yield stack.enter_context(ftrace('bench'))
