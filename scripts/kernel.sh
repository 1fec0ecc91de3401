#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fetch or build a kernel of tests/kernels/list, unless it is cached, and print
# its folder. Nothing is installed. The folder holds:
#
#   vmlinuz  the image             build  what to pass as KDIR
#   initrd   mounts the host's /   lib    its own modules, for "modprobe -d"
#
# usage: kernel.sh NAME
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

name=${1:?usage: kernel.sh NAME}
arch=$(kernel_field "$name" 2)
suite=$(kernel_field "$name" 3)
package=$(kernel_field "$name" 4)
IFS=, read -ra fragments <<<"$(kernel_field "$name" 6)"
fragments=("${fragments[@]/#/$TOP/tests/kernels/}")
fragments=("${fragments[@]/%/.config}")

fetch_image() {
	local image headers release tools

	image=$(depends "$package" linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	# Kbuild's tools run on this machine, whatever they build for.
	tools=$(depends "$headers" linux-kbuild)
	unpack "$dir" "$image" "$headers" "$(depends "$headers" linux-headers)" "${tools%:*}:amd64"
	ln -s "boot/vmlinuz-$release" "$dir/vmlinuz"
	ln -s "usr/src/$headers" "$dir/build"
	sed -i "s| /usr/src/| $dir/usr/src/|" "$dir/build/Makefile"
	[ -d "$dir/lib" ] || ln -s usr/lib "$dir/lib"
	depmod -b "$dir" "$release"
}

build_source() {
	local tarball missing

	unpack "$dir" "$package"
	tarball=$(echo "$dir"/usr/src/linux-source-*.tar.xz)
	mkdir "$dir/build"
	xz -T0 -dc "$tarball" | tar -x -C "$dir/build" --strip-components=1
	rm -r "${dir:?}/usr"
	cd "$dir/build"
	make -s tinyconfig >/dev/null
	scripts/kconfig/merge_config.sh -m .config "${fragments[@]}" >/dev/null
	make -s olddefconfig
	# Unless a later fragment has turned it off again.
	missing=$(grep -h '^CONFIG' "${fragments[@]}" | grep -vxFf .config |
		grep -vwFf <(sed -n 's/^# \(CONFIG[^ ]*\) is not set/\1/p' "${fragments[@]}") || true)
	[ -z "$missing" ] || say "$name: this kernel does not offer" "$missing"
	make -s -j"$(nproc)" bzImage modules
	make -s modules_install INSTALL_MOD_PATH="$dir"
	cp "$(make -s image_name)" "$dir/vmlinuz"
	find . -name '*.o' ! -path './tools/*' ! -path './scripts/*' -delete
}

make_initrd() {
	local root=$dir/initrd.d usr='' release module n=10

	release=$(ls "$dir/lib/modules")
	rm -rf "$root"
	mkdir -p "$root/modules"
	[ "$arch" = amd64 ] || usr=$("$TOP/scripts/userspace.sh" "$arch")/usr
	cp "$usr/bin/busybox" "$root"
	cp "$TOP/tests/guest/init" "$root"
	while read -r module; do
		n=$((n + 1))
		xz -dcf "$module" >"$root/modules/$n.ko"
	done < <(modprobe -d "$dir" -S "$release" -a --show-depends \
		virtio_pci 9pnet_virtio 9p overlay | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	(cd "$root" && find . | cpio --quiet -o -H newc) >"$dir/initrd.new"
	mv "$dir/initrd.new" "$dir/initrd"
	rm -r "$root"
}

obtain() {
	[ "$suite $arch" = "bookworm amd64" ] || use_suite "$suite" "$dir/apt" "$arch"
	if [ ${#fragments[@]} = 0 ]; then
		say "fetching kernel $name"
		fetch_image
	else
		say "building kernel $name, which takes several minutes"
		build_source
	fi
}

# A changed configuration is another kernel.
cached "kernels/$name-$(echo "$package" | cat - "${fragments[@]}" | sed '/^# [^C]/d' | digest)" obtain
[ "$dir/initrd" -nt "$TOP/tests/guest/init" ] || make_initrd
echo "$dir"
