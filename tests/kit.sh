#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put what tests/guest/test_install.py installs from into build/kit, for a guest
# has no network. DKMS itself is installed only there.
#
# usage: kit.sh packages|repository
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

kit=$BUILD/kit/${1:?usage: kit.sh packages|repository}

packages() {
	"$TOP/scripts/deb.sh" >/dev/null
	cp "$BUILD"/deb/latency-tracker{,-dkms}_*.deb "$kit"
	if lintian --allow-root --fail-on error,warning "$BUILD"/deb/*.changes; then
		echo "ok lint.lintian"
	else
		echo "FAIL lint.lintian"
	fi
}

# Compiling is slow in a guest, and the packages prove every tracker. Of these three, one
# is a file, one a folder, and one needs an option.
repository() {
	rsync -a --exclude='.git' --exclude-from="$TOP/.gitignore" \
		--include=/trackers/{Kbuild,offcpu.c,wakeup,load_balance.c} --exclude='/trackers/*' \
		"$TOP/" "$kit/origin"
	cd "$kit/origin"
	git init -q -b main
	git add .
	git -c user.name=test -c user.email=test@example.org commit -qm 'The tree under test'
	ln -s "$("$TOP/scripts/kernel.sh" 7.3)" "$kit/next-kernel"
}

rm -rf "$kit"
mkdir -p "$kit"
download "$kit" dkms
case $1 in
packages) packages ;;
repository) repository ;;
*) die "usage: kit.sh packages|repository" ;;
esac
