#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Get LTTng ready for a guest: unpack its tools, build its modules unless they are
# cached, and build our probe against them. build/lttng then links to the lot.
#
# usage: lttng.sh KERNEL
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

name=${1:?usage: lttng.sh KERNEL}
kernel=$("$TOP/scripts/kernel.sh" "$name")

fetch() {
	say "building LTTng for kernel $name"
	unpack "$dir" lttng-tools liblttng-ctl0 liblttng-ust-common1 liblttng-ust-ctl5 liburcu8
	# Debian 12's modules are older than its kernels.
	use_suite trixie "$dir/apt"
	unpack "$dir" lttng-modules-dkms
	mv "$dir"/usr/src/lttng-modules-* "$dir/modules"
	rm -r "$dir/apt"
	# The probes of the kernel's own events take minutes, and break with stable updates.
	sed -i -E '/lttng-probe-sched/! s/lttng-probe-[a-z0-9_-]+\.o//' "$dir/modules/src/probes/Kbuild"
	(cd "$dir/modules" && make -s -j"$(nproc)" KERNELDIR="$kernel/build" CONFIG_DEBUG_INFO_BTF_MODULES=)
}

cached "lttng-${kernel##*/}" fetch
"$TOP/scripts/build.sh" "$name" LTTNG="$dir/modules"
ln -sfn "$dir" "$BUILD/lttng"
