#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run a command as root in a QEMU guest that has no network and sees this
# machine's files through a scratch overlay. $MODULES there is what build.sh
# built, and /out is shared. Fails if the command does, or on a kernel warning,
# an oops, a leak or a hang. An arm64 guest has its own /usr and build/bin.
#
# usage: guest.sh [OPTION...] KERNEL COMMAND [ARGUMENT...]
#   -c CPUS     default 2
#   -i          count instructions: each takes one guest nanosecond, and idle
#               time is skipped
#   -m MEMORY   default 2G
#   -t SECONDS  call it a hang after this long; default 600. Booting gets a fifth of it
#   -a TEXT     add to the kernel's command line
#   -o FOLDER   the guest's /out, which is kept
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

cpus=2 memory=2G limit=600 append='' out='' clock=(-accel 'tcg,thread=multi')
while getopts c:im:t:a:o: option; do
	case $option in
	c) cpus=$OPTARG ;;
	i) clock=(-accel tcg -icount 'shift=0,sleep=off') ;;
	m) memory=$OPTARG ;;
	t) limit=$OPTARG ;;
	a) append=$OPTARG ;;
	o) out=$OPTARG ;;
	*) exit 2 ;;
	esac
done
shift $((OPTIND - 1))
[ $# -ge 2 ] || die "usage: guest.sh [OPTION...] KERNEL COMMAND [ARGUMENT...]"
name=$1
shift
kernel=$("$TOP/scripts/kernel.sh" "$name")
arch=$(kernel_field "$name" 2)
emulator=$("$TOP/scripts/qemu.sh" "$arch")/usr

if [ "$arch" = amd64 ]; then
	# Without the hypervisor bit the guest uses the same spinlocks as real hardware.
	machine=("$emulator/bin/qemu-system-x86_64" -L "$emulator/share/seabios"
		-cpu 'qemu64,-hypervisor')
	append="console=ttyS0 tsc=reliable no_timer_check $append"
else
	# Return addresses are signed, as on today's servers, but by a cheap algorithm.
	machine=("$emulator/bin/qemu-system-aarch64" -M 'virt,gic-version=3'
		-cpu 'max,pauth-impdef=on,sve=off,sme=off')
	append="console=ttyAMA0 userspace=\"$("$TOP/scripts/userspace.sh" "$arch")\" $append"
fi

if [ -z "$out" ]; then
	out=$(mktemp -d)
	trap 'rm -rf "$out"' EXIT
fi
mkdir -p "$out"
rm -f "$out"/{up,status,leaks}
: >"$out/output"
: >"$out/console"
{
	printf 'export %s=%q\n' PATH /usr/sbin:/usr/bin:/sbin:/bin HOME /root LC_ALL C.UTF-8 \
		TOP "$TOP" KERNEL "$name" KERNEL_DIR "$kernel" MODULES "$BUILD/$name"
	[ "$arch" = amd64 ] || printf 'mount --bind %q %q\n' "$BUILD/bin/$arch" "$BUILD/bin"
	printf 'cd %q && exec' "$TOP"
	printf ' %q' "$@"
} >"$out/command"

boot() {
	local share=local,security_model=none,multidevs=remap

	timeout --foreground -k 5 "$limit" "${machine[@]}" "${clock[@]}" \
		-smp "$cpus,cores=$cpus" -m "$memory" -nodefaults -nic none -display none -no-reboot \
		-serial "file:$out/console" -kernel "$kernel/vmlinuz" -initrd "$kernel/initrd" \
		-virtfs "$share,path=/,mount_tag=host,readonly=on" \
		-virtfs "$share,path=$out,mount_tag=out" \
		-append "loglevel=5 panic=-1 panic_on_warn=1 oops=panic softlockup_panic=1 \
			sysctl.kernel.panic_on_rcu_stall=1 mitigations=off cryptomgr.notests \
			sysrq_always_enabled latency_tracker_guest=1 $append" </dev/null &
	qemu=$!
}

# Very rarely the kernel crashes as it starts under emulation, or a CPU's timer stops. The
# command runs only after /out/up appears, so until then a second boot hides no fault of its.
boot
deadline=$((SECONDS + limit / 5))
while [ ! -e "$out/up" ] && [ $SECONDS -lt $deadline ] && kill -0 $qemu 2>/dev/null; do
	sleep 0.2
done
if [ ! -e "$out/up" ]; then
	kill $qemu 2>/dev/null || true
	wait $qemu || true
fi
if [ ! -e "$out/up" ]; then
	tail -n 20 "$out/console" >&2
	say "${0##*/}: $name did not come up, and is booted once more"
	boot
fi
tail -n +1 -s 0.2 -f --pid=$qemu "$out/output"
wait $qemu || ended=$?

trouble='WARNING:|BUG:|Oops|Kernel panic|UBSAN:|INFO: (task|rcu|possible|trying)|rcu.*stall'
# The frame-pointer unwinder cannot follow an interrupt in any kretprobe's trampoline, and says so.
if grep -q 'arch_rethook_trampoline+' "$out/console"; then
	sed -i "s/WARNING: \(kernel stack regs at .* has bad 'bp' value\)/note: \1/" "$out/console"
fi
if [ "${ended:-0}" != 0 ] || [ ! -e "$out/status" ] || grep -qE "$trouble" "$out/console"; then
	grep -m1 -B5 -A90 -E "$trouble" "$out/console" >&2 || tail -n 40 "$out/console" >&2
	[ "${ended:-0}" != 124 ] || die "$name: the guest hung: not done in $limit s"
	die "$name: the guest's kernel warned or crashed"
fi
if [ -s "$out/leaks" ]; then
	head -n 60 "$out/leaks" >&2
	die "$name: kmemleak found a leak"
fi
exit "$(cat "$out/status")"
