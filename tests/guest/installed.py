# SPDX-License-Identifier: GPL-2.0
"""A guest that looks like a machine on which its kernel has been installed."""
import os
import re
import shutil
from pathlib import Path

from system import require_guest, run


class Changes:
    """Hides the host's kernels, adds the running one, and knows each file that is added."""

    LAYERED = ('/etc', '/usr', '/var')
    EMPTIED = ('/boot', '/usr/lib/modules', '/var/lib/dkms')
    # What dpkg, depmod and DKMS keep for themselves.
    NOT_OURS = re.compile(r'/var/(log|cache|lib/dpkg)/|/modules\.[a-z.]+$|/mok\.(key|pub)$')

    def __init__(self):
        require_guest()
        for folder in self.LAYERED:
            lower, upper, work = (Path(f'/run/{part}{folder}') for part in ('old', 'new', 'work'))
            for part in lower, upper, work:
                part.mkdir(parents=True)
            run('mount', '--bind', folder, lower)
            run('mount', '-t', 'overlay', 'overlay', folder,
                '-o', f'lowerdir={lower},upperdir={upper},workdir={work}')
        for folder in self.EMPTIED:
            run('mount', '--mkdir', '-t', 'tmpfs', 'tmpfs', folder)
        add_kernel(Path(os.environ['KERNEL_DIR']))

    def added(self):
        paths = {str(path).removeprefix('/run/new') for path in Path('/run/new').rglob('*')}
        paths = {path for path in paths if not os.path.lexists('/run/old' + path)}
        paths |= {str(path) for folder in self.EMPTIED for path in Path(folder).rglob('*')}
        return {path for path in paths if not self.NOT_OURS.search(path)}


def add_kernel(folder):
    """Make a cached kernel look installed, but for its modules, which depmod would all read."""
    release, = os.listdir(folder / 'lib/modules')
    modules = Path('/lib/modules', release)
    modules.mkdir()
    (modules / 'build').symlink_to((folder / 'build').resolve())
    for name in 'order', 'builtin', 'builtin.modinfo':
        shutil.copy(folder / f'lib/modules/{release}/modules.{name}', modules)
    shutil.copy(folder / 'build/.config', f'/boot/config-{release}')
    return release
