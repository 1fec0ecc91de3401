#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpack Debian's programs for a guest of another architecture, unless they are
# cached, and print the folder that holds their usr.
#
# usage: userspace.sh ARCH
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

arch=${1:?usage: userspace.sh ARCH}
read -ra packages < <({ job_packages foreign; job_packages test; } | xargs)

fetch() {
	local all folder

	say "fetching programs for $arch"
	use_suite bookworm "$dir/apt" "$arch"
	mapfile -t all < <(closure "${packages[@]}")
	unpack "$dir" "${all[@]}"
	rm -r "$dir/apt"
	# What installing them would have done.
	for folder in bin sbin lib; do
		rsync -a "$dir/$folder" "$dir/usr"
		rm -r "${dir:?}/$folder"
	done
	ln -s mawk "$dir/usr/bin/awk"
	/usr/bin/python3 -m compileall -q -s "$dir" -p / "$dir"/usr/lib/python3.*
}

cached "userspace-$arch-$(digest <<<"${packages[*]}")" fetch
echo "$dir"
