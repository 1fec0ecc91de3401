# SPDX-License-Identifier: GPL-2.0
"""A function call to another CPU, with ipi. The figures are the sum for both CPUs."""
import contextlib
from pathlib import Path

from measure import bare, cost, ftrace, ours, row
from system import TRACEFS, insmod, rmmod, write

CPUS = 2


def call():
    return float(Path('/sys/module/ipi_calls/parameters/ns').read_text())


@contextlib.contextmanager
def same_events():
    """ftrace, on the hooks that ipi has on this path."""
    if (TRACEFS / 'events/csd').exists():
        arrival = 'irq_vectors/call_function_single_entry'
        with ftrace('csd/csd_queue_cpu', 'ipi/ipi_send_cpu', arrival, 'csd/csd_function_entry'):
            yield
        return
    write(TRACEFS / 'kprobe_events', 'p:bench/send native_send_call_func_single_ipi cpu=$arg1:u32')
    with ftrace('bench/send', 'irq_vectors/call_function_single_entry'):
        yield
    write(TRACEFS / 'kprobe_events', '')


def measure():
    insmod('ipi_calls')
    row('(a call to another CPU with nothing attached)', bare(call))
    row('ipi: a call to another CPU', cost(call, ours('ipi')),
        'ftrace, the same events', cost(call, same_events()), '1/2')
    rmmod('ipi_calls')
