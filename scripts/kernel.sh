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
suite=$(kernel_field "$name" 3)
package=$(kernel_field "$name" 4)
IFS=, read -ra fragments <<<"$(kernel_field "$name" 6)"
fragments=("${fragments[@]/#/$TOP/tests/kernels/}")
fragments=("${fragments[@]/%/.config}")

fetch_image() {
	local image headers release

	image=$(depends "$package" linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	# shellcheck disable=SC2046
	unpack "$dir" "$image" "$headers" $(depends "$headers" 'linux-(headers|kbuild)')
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
	missing=$(grep -h '^CONFIG' "${fragments[@]}" | grep -vxFf .config || true)
	[ -z "$missing" ] || say "$name: this kernel does not offer" "$missing"
	make -s -j"$(nproc)" bzImage modules
	make -s modules_install INSTALL_MOD_PATH="$dir"
	cp "$(make -s image_name)" "$dir/vmlinuz"
	find . -name '*.o' ! -path './tools/*' ! -path './scripts/*' -delete
}

make_initrd() {
	local root=$dir/initrd.d release module n=10

	release=$(ls "$dir/lib/modules")
	rm -rf "$root"
	mkdir -p "$root/modules"
	cp /bin/busybox "$root"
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

# A changed configuration is another kernel.
dir=$CACHE/kernels/$name-$(echo "$package" | cat - "${fragments[@]}" | sed '/^# [^C]/d' | cksum | cut -d' ' -f1)
lock "$dir.lock"
if [ ! -e "$dir/ready" ]; then
	rm -rf "$dir"
	mkdir -p "$dir"
	[ "$suite" = bookworm ] || use_suite "$suite" "$dir/apt" >&2
	if [ ${#fragments[@]} = 0 ]; then
		say "fetching kernel $name"
		fetch_image >&2
	else
		say "building kernel $name, which takes several minutes"
		build_source >&2
	fi
	touch "$dir/ready"
fi
[ "$dir/initrd" -nt "$TOP/tests/guest/init" ] || make_initrd
echo "$dir"
