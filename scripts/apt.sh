# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Getting at Debian's packages without installing them. Source this after lib.sh.

# Point apt at suite $1, with its state in folder $2. The host's sources stay as they are.
use_suite() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	mkdir -p "$2/lists/partial" "$2/empty"
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u |
		sed "s|.*|deb [signed-by=$keyring] & $1 main|" >"$2/sources.list"
	cat >"$2/apt.conf" <<-END
		Dir::Etc::SourceList "$2/sources.list";
		Dir::Etc::SourceParts "$2/empty";
		Dir::State::Lists "$2/lists";
		Dir::State::status "/dev/null";
		Dir::Cache "$2";
		APT::Sandbox::User "root";
	END
	export APT_CONFIG=$2/apt.conf
	apt-get -qq update
}

# The packages that $1 depends on and whose names start with $2.
depends() {
	apt-cache depends "$1" | awk -v want="^$2" '/Depends:/ && $2 ~ want { print $2 }'
}

# Download packages and unpack them into folder $1.
unpack() {
	local deb

	(cd "$1" && apt-get -qq -o APT::Sandbox::User=root download "${@:2}")
	for deb in "$1"/*.deb; do
		dpkg-deb -x "$deb" "$1"
		rm "$deb"
	done
}
