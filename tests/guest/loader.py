# SPDX-License-Identifier: GPL-2.0
"""Loading and unloading by system call, for tests that do it hundreds of times."""
import ctypes
import functools

from system import module_path, require_guest

libc = ctypes.CDLL(None, use_errno=True)
O_NONBLOCK = 0o4000


@functools.cache
def image(name):
    require_guest()
    return module_path(name).read_bytes()


def load(name, parameters=''):
    """Returns 0 or the errno, as does unload()."""
    data = image(name)
    failed = libc.init_module(data, ctypes.c_ulong(len(data)), parameters.encode())
    return ctypes.get_errno() if failed else 0


def unload(name):
    failed = libc.delete_module(name.replace('-', '_').encode(), O_NONBLOCK)
    return ctypes.get_errno() if failed else 0
