#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the Debian packages into build/deb. This works in a copy of the tree, and
# writes debian/changelog there, so that the version stands only in dkms.conf.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
umask 022

version=$(project_version)
out=$BUILD/deb
tree=$out/latency-tracker-$version

lock "$out.lock"
rm -rf "$out"
mkdir -p "$out"
rsync -rlt --executability --exclude='.*' --exclude-from="$TOP/.gitignore" "$TOP/" "$tree"
cat >"$tree/debian/changelog" <<END
latency-tracker ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' "$TOP/debian/control")  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
(cd "$tree" && env -u MAKEFLAGS dpkg-buildpackage --no-sign) >"$out/log" 2>&1 ||
	{ tail -n 40 "$out/log" >&2; die "the build failed; its log is $out/log"; }
rm -r "$tree"
ls "$out"/*.deb
