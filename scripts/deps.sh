#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install whatever is missing for some of the jobs in scripts/packages.
#
# usage: deps.sh JOB...
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

lock "$CACHE/deps.lock"
missing=()
for job in "$@"; do
	packages=$(job_packages "$job")
	for package in $packages; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1)" = installed ] ||
			missing+=("$package")
	done
done

# Kernels are fetched through apt too, so a new machine needs its lists in any case.
if [ ${#missing[@]} != 0 ] || [ ! -d "$CACHE/kernels" ]; then
	as_root apt-get -qq update || say "some package lists are out of date"
fi
if [ ${#missing[@]} != 0 ]; then
	say "installing ${missing[*]}"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
		"${missing[@]}" >/dev/null
fi
