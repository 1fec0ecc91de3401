#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the trackers that can work on a kernel, and say why any other is left out.
# If nothing can, say why and fail. Kbuild and dkms.conf both go by this.
#
# usage: supported.sh KDIR
set -euo pipefail
shopt -s nullglob

# What the kernel must have been configured with.
core_needs='MODULES SMP CGROUPS KALLSYMS EVENT_TRACING'
declare -A needs=(
	[block_io]=BLOCK
	[load_balance]=KRETPROBES
	[oncpu]=PERF_EVENTS
)

kdir=${1:?usage: supported.sh KDIR}
version=$kdir/include/generated/uapi/linux/version.h

say() {
	echo "latency-tracker: $*" >&2
}

refuse() {
	say "$@"
	exit 1
}

# Those of the options in the list $1 that are off.
lacking() {
	local option found=()

	for option in $1; do
		[[ $config == *$'\n'CONFIG_$option=y* ]] || found+=("CONFIG_$option")
	done
	echo "${found[*]}"
}

if [ ! -r "$version" ] || [ ! -r "$kdir/.config" ]; then
	refuse "no kernel headers in $kdir: install linux-headers-$(uname -r), or set KDIR"
fi
config=$'\n'$(grep '=y' "$kdir/.config")
code=$(sed -n 's/^#define LINUX_VERSION_CODE //p' "$version")
linux="Linux $((code >> 16)).$((code >> 8 & 255)).$((code & 255))"

# 6.1.79 brought <linux/cleanup.h>, which the versions from 6.2 to 6.4 lack.
((code >= 0x060500 || (code >> 8 == 0x0601 && (code & 255) >= 79))) ||
	refuse "$linux is not supported: it takes 6.1.79 or a later 6.1.y, or else 6.5 or later"
[ -z "$(lacking X86_64)" ] || [ -z "$(lacking ARM64)" ] ||
	refuse "this architecture is not supported: it takes x86-64 or arm64"
off=$(lacking "$core_needs")
[ -z "$off" ] || refuse "this build of $linux is not supported: it lacks $off"

# Each C file there is a tracker, and so is each folder of them.
cd "$(dirname "$0")/../trackers"
for name in $(printf '%s\n' *.c */*.c | sed '/\.mod\.c$/d; s|[./].*||' | sort -u); do
	off=$(lacking "${needs[$name]:-}")
	if [ -z "$off" ]; then
		echo "$name"
	else
		say "leaving out $name: this build of $linux lacks $off"
	fi
done
