# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and helpers for the other scripts, which source this file.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${LT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/latency-tracker}
BUILD=$TOP/build
export TOP CACHE BUILD
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Wait until no other process holds the lock file $1, then hold it until exit.
lock() {
	mkdir -p "$(dirname "$1")"
	local fd
	exec {fd}>"$1"
	flock "$fd"
}

# Set $dir to folder $1 of the cache and, unless it is complete, fill it by running the rest.
cached() {
	dir=$CACHE/$1
	lock "$dir.lock"
	[ ! -e "$dir/ready" ] || return 0
	rm -rf "$dir"
	mkdir -p "$dir"
	"${@:2}" >&2
	touch "$dir/ready"
}

# A number that changes with the input, for naming what is cached.
digest() {
	cksum | cut -d' ' -f1
}

# The packages of job $1 in scripts/packages.
job_packages() {
	awk -v job="$1" '$1 == job { $1 = ""; print; found = 1 } END { exit !found }' \
		"$TOP/scripts/packages" || die "no job named '$1' in scripts/packages"
}

project_version() {
	sed -n 's/^PACKAGE_VERSION=//p' "$TOP/dkms.conf"
}

# The rows of the kernel list, without comments.
kernel_rows() {
	grep -Ev '^(#|$)' "$TOP/tests/kernels/list"
}

# Column $2 of the row for kernel $1.
kernel_field() {
	kernel_rows | awk -v name="$1" -v col="$2" '$1 == name { print $col; found = 1 }
		END { exit !found }' ||
		die "no kernel named '$1'; choose from: $(kernel_rows | cut -d' ' -f1 | xargs)"
}
