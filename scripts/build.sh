#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build every module, those of the tests too, for a kernel of tests/kernels/list.
# Kbuild writes beside the sources, so each kernel gets a copy of them, in
# build/NAME. A warning fails the build.
#
# usage: build.sh NAME [MAKE-ARGUMENT...]
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

name=${1:?usage: build.sh NAME [MAKE-ARGUMENT...]}
kernel=$("$TOP/scripts/kernel.sh" "$name")
out=$BUILD/$name

lock "$out.lock"
rsync -rtm --delete --exclude=/build --exclude=/cli --exclude='.*' --exclude='*.mod.c' \
	--include='*/' --include='*.[ch]' --include=Kbuild --include='/wrapper/*.sh' --exclude='*' \
	"$TOP/" "$out"
if [ "$(kernel_field "$name" 2)" = arm64 ]; then
	make -s -C "$TOP" programs BIN=build/bin/arm64 CC=aarch64-linux-gnu-gcc
fi
make -s -j"$(nproc)" -C "$kernel/build" M="$out" LT_TESTS=m W=1 KCFLAGS='-Werror -g0' \
	CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}" modules
