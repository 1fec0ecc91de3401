#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run a command as root in a QEMU guest that has no network and sees this
# machine's files through a scratch overlay. $MODULES there is what build.sh
# built, and /out is shared. Fails if the command does, or on a kernel warning,
# an oops, a leak or a hang.
#
# usage: guest.sh [OPTION...] KERNEL COMMAND [ARGUMENT...]
#   -c CPUS     default 2
#   -i          count instructions: each takes one guest nanosecond, and idle
#               time is skipped
#   -m MEMORY   default 2G
#   -t SECONDS  call it a hang after this long; default 600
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
emulator=$("$TOP/scripts/qemu.sh")

if [ -z "$out" ]; then
	out=$(mktemp -d)
	trap 'rm -rf "$out"' EXIT
fi
mkdir -p "$out"
rm -f "$out"/{status,leaks}
: >"$out/output"
{
	printf 'export %s=%q\n' PATH /usr/sbin:/usr/bin:/sbin:/bin HOME /root LC_ALL C.UTF-8 \
		TOP "$TOP" KERNEL "$name" KERNEL_DIR "$kernel" MODULES "$BUILD/$name"
	printf 'cd %q && exec' "$TOP"
	printf ' %q' "$@"
} >"$out/command"

# Without the hypervisor bit the guest uses the same spinlocks as real hardware.
share=local,security_model=none,multidevs=remap
timeout --foreground -k 5 "$limit" "$emulator/usr/bin/qemu-system-x86_64" \
	-L "$emulator/usr/share/seabios" -cpu qemu64,-hypervisor "${clock[@]}" \
	-smp "$cpus,cores=$cpus" -m "$memory" -nodefaults -nic none -display none -no-reboot \
	-serial "file:$out/console" -kernel "$kernel/vmlinuz" -initrd "$kernel/initrd" \
	-virtfs "$share,path=/,mount_tag=host,readonly=on" -virtfs "$share,path=$out,mount_tag=out" \
	-append "console=ttyS0 loglevel=5 panic=-1 panic_on_warn=1 oops=panic softlockup_panic=1 \
		mitigations=off tsc=reliable no_timer_check cryptomgr.notests sysrq_always_enabled \
		latency_tracker_guest=1 $append" </dev/null &
qemu=$!
tail -n +1 -s 0.2 -f --pid=$qemu "$out/output"
wait $qemu || ended=$?

trouble='WARNING:|BUG:|Oops|Kernel panic|UBSAN:|INFO: (task|rcu|possible|trying)|rcu.*stall'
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
