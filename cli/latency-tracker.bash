# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for latency-tracker. Commands and options come from its own --help.

# A name that no tracker has gets the list of those that exist.
_latency_tracker_trackers() {
	"$1" watch '?' 2>&1 | sed -n 's/,//g; s/.*choose from: //p'
}

_latency_tracker() {
	local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]} choices i

	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			[ "$before" != -- ] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return
		fi
	done
	[ "$before" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]}

	if [ "$COMP_CWORD" = 1 ]; then
		choices="--help --version $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
	else
		case $before in
		-f | --format) choices='text json folded perfetto' ;;
		-s | --sort) choices='total count max avg' ;;
		--by) choices='caller task cgroup' && [ "$command" = locks ] && choices+=' lock owner' ;;
		--tracker) choices=$(_latency_tracker_trackers "$program") ;;
		--comm) choices=$(cat /proc/[0-9]*/comm 2>/dev/null | grep -x '[[:alnum:]_.:/-]*') ;;
		-p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
		--cgroup)
			mapfile -t COMPREPLY < <(compgen -d -- "/sys/fs/cgroup/${word#/}")
			COMPREPLY=("${COMPREPLY[@]#/sys/fs/cgroup}")
			return
			;;
		-[tdcnobe] | --threshold | --duration | --cpus | --rows | --output | --buffer | \
			--event | --set | --since | --until | --diff | --modules) return ;;
		*)
			case $word/$command in
			-*) choices=$("$program" "$command" --help 2>/dev/null |
				sed -n 's/^  \(-., \|    \)\(--[a-z]*\).*/\2/p') ;;
			*/watch | */top | */record) choices=$(_latency_tracker_trackers "$program") ;;
			*) return ;;
			esac
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _latency_tracker latency-tracker
