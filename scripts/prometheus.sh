#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpack Prometheus and node_exporter, unless they are cached, and print their
# folder. Installing them would start services that listen on every address.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/apt.sh
. "$TOP/scripts/apt.sh"

dir=$CACHE/prometheus
lock "$dir.lock"
if [ ! -e "$dir/ready" ]; then
	rm -rf "$dir"
	use_suite bookworm "$dir/apt" >&2
	unpack "$dir" prometheus prometheus-node-exporter >&2
	touch "$dir/ready"
fi
echo "$dir"
