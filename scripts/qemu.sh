#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpack the QEMU of Debian 12's backports, unless it is cached, and print its
# folder. Debian 12's own starves all CPUs but the first when it counts
# instructions; it is installed only for the libraries that it brings.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

packages=(qemu-system-x86 qemu-system-data seabios)
dir=$CACHE/qemu-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)
lock "$dir.lock"
if [ ! -e "$dir/ready" ]; then
	say "fetching QEMU"
	rm -rf "$dir"
	use_suite bookworm-backports "$dir/apt" >&2
	unpack "$dir" "${packages[@]}" >&2
	touch "$dir/ready"
fi
echo "$dir"
