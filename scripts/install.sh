#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install the modules' source and the command, and have DKMS build for every
# kernel that has its headers; or remove all that. With $DESTDIR, only copy files.
#
# usage: install.sh install|uninstall
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
shopt -s nullglob
umask 022

name=latency-tracker
version=$(project_version)
: "${DESTDIR:=}" "${PREFIX:=/usr/local}" "${MAKE:=make}"
# DKMS looks nowhere else, whatever the prefix.
src=$DESTDIR/usr/src

check_system() {
	[ "$(id -u)" = 0 ] || die "this takes root: sudo make $1"
	[ "$(dpkg-query -Wf '${db:Status-Status}' $name-dkms 2>&1)" != installed ] ||
		die "the package $name-dkms owns these files: apt remove $name-dkms $name"
}

cli() {
	"$MAKE" -C "$TOP/cli" DESTDIR="$DESTDIR" PREFIX="$PREFIX" "$@"
}

copy_source() {
	local to=$src/$name-$version file

	while read -r file; do
		install -Dpm "$([ -x "$TOP/$file" ] && echo 755 || echo 644)" "$TOP/$file" "$to/$file"
	done < <(cd "$TOP" && find Kbuild dkms.conf tracker.mk latency_tracker.[ch] \
		scripts/dkms-built.sh core examples include trackers wrapper -type f ! -name '*.mod.c' \
		\( -name '*.[ch]' -o -name '*.sh' -o -name '*.mk' -o -name '*.conf' -o -name Kbuild \))
	ln -sfn "$name-$version" "$src/$name"
}

# Of any version, or DKMS would go on building the old one too.
remove_source() {
	local folder

	for folder in "$src/$name"-[0-9]*; do
		[ -e "$folder/dkms.conf" ] || continue
		if [ -z "$DESTDIR" ] && [ -d "/var/lib/dkms/$name/${folder##*/"$name"-}" ]; then
			dkms remove "$name/${folder##*/"$name"-}" --all
		fi
		rm -r "$folder"
	done
	[ ! -L "$src/$name" ] || rm "$src/$name"
}

# The installed kernels that can be built for. Each other one gets a line that says why not.
usable_kernels() {
	local build

	for build in /lib/modules/*/build/; do
		"$TOP/wrapper/supported.sh" "$build" >/dev/null || continue
		basename "$(dirname "$build")"
	done
}

install_all() {
	local kernel kernels=()

	if [ -z "$DESTDIR" ]; then
		check_system install
		command -v dkms >/dev/null || die "DKMS is missing: apt install dkms"
		mapfile -t kernels < <(usable_kernels)
		[ ${#kernels[@]} != 0 ] ||
			die "no supported kernel has its headers here: apt install linux-headers-$(uname -r)"
	fi
	# What can fail early does so before an older installation is touched.
	cli
	remove_source
	copy_source
	cli install
	for kernel in "${kernels[@]}"; do
		dkms install "$name/$version" -k "$kernel"
	done
	if [ -z "$DESTDIR" ] && [[ " ${kernels[*]} " != *" $(uname -r) "* ]]; then
		say "installed for ${kernels[*]}, but not for the running kernel, $(uname -r)"
	fi
}

uninstall_all() {
	[ -n "$DESTDIR" ] || check_system uninstall
	remove_source
	cli uninstall
}

case ${1:-} in
install) install_all ;;
uninstall) uninstall_all ;;
*) die "usage: install.sh install|uninstall" ;;
esac
