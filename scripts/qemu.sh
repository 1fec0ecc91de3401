#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpack the QEMU of Debian 12's backports, unless it is cached, and print its
# folder. Debian 12's own starves all CPUs but the first when it counts
# instructions; it is installed only for the libraries that it brings.
#
# usage: qemu.sh [amd64|arm64]
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

case ${1:-amd64} in
amd64) packages=(qemu-system-x86 qemu-system-data seabios) ;;
arm64) packages=(qemu-system-arm qemu-system-data) ;;
*) die "usage: qemu.sh [amd64|arm64]" ;;
esac

fetch() {
	say "fetching QEMU"
	use_suite bookworm-backports "$dir/apt"
	unpack "$dir" "${packages[@]}"
}

cached "qemu-$(digest <<<"${packages[*]}")" fetch
echo "$dir"
