#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the linters. Any warning fails.
#
# usage: lint.sh [checkpatch|shellcheck|flake8|sparse|kernel-doc]...
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$TOP"

sources() {
	find . \( -path ./build -o -name ".?*" ! -name .ci \) -prune -o -type f ! -name '*.mod.c' \
		\( "$@" \) -printf '%P\n' | sort
}

# Files whose first line names this interpreter.
scripts_for() {
	sources -perm -u+x | xargs grep -InHm1 '' | sed -n "s/:1:#!.*$1.*//p"
}

# Only a kernel's full source has these tools.
kernel_script() {
	echo "$(scripts/kernel.sh debug)/build/scripts/$1"
}

lint_checkpatch() {
	sources -name '*.[ch]' | xargs -P"$(nproc)" -n8 "$(kernel_script checkpatch.pl)" \
		--no-tree --strict --terse --no-summary --show-types -f
}

lint_shellcheck() {
	{ sources -name '*.sh' -o -name '*.bash'; scripts_for sh; } | sort -u | xargs shellcheck -x
}

lint_flake8() {
	{ sources -name '*.py'; scripts_for python; } | sort -u |
		xargs /usr/bin/python3 -m flake8 --max-line-length=100
}

# Sparse also checks the kernel's own headers, which are not ours to mend.
lint_sparse() {
	local log

	log=$(scripts/build.sh 6.1 C=2 --no-silent 2>&1) || { say "$log"; return 1; }
	grep -q '^ *CHECK ' <<<"$log" || { say "sparse did not run"; return 1; }
	! grep -E "^$BUILD/.*(warning|error):" <<<"$log"
}

lint_kernel_doc() {
	sources -name '*.[ch]' | xargs "$(kernel_script kernel-doc)" -none -Wall -Werror
}

lint() {
	case $1 in
	checkpatch) lint_checkpatch ;;
	shellcheck) lint_shellcheck ;;
	flake8) lint_flake8 ;;
	sparse) lint_sparse ;;
	kernel-doc) lint_kernel_doc ;;
	*) die "no linter named '$1'" ;;
	esac
}

[ $# != 0 ] || set -- checkpatch shellcheck flake8 sparse kernel-doc
status=0
for linter in "$@"; do
	if lint "$linter"; then
		echo "ok lint.$linter"
	else
		echo "FAIL lint.$linter"
		status=1
	fi
done
exit $status
