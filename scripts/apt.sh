# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Getting at Debian's packages without installing them. Source this after lib.sh.

# Point apt at suite $1, with its state in folder $2, for architecture $3 or amd64.
# The host's sources stay as they are.
use_suite() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg sources

	unset APT_CONFIG
	# shellcheck disable=SC2016
	if [ "$1" = bookworm ]; then
		sources=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian')
	else
		sources=$(apt-get indextargets --format '$(REPO_URI) '"$1" 'Origin: Debian' 'Label: Debian')
	fi
	mkdir -p "$2/lists/partial" "$2/empty"
	sort -u <<<"$sources" | sed "s|.*|deb [signed-by=$keyring] & main|" >"$2/sources.list"
	cat >"$2/apt.conf" <<-END
		Dir::Etc::SourceList "$2/sources.list";
		Dir::Etc::SourceParts "$2/empty";
		Dir::State::Lists "$2/lists";
		Dir::State::status "/dev/null";
		Dir::Cache "$2";
		APT::Architecture "${3:-amd64}";
		APT::Architectures { "${3:-amd64}"; "amd64"; };
		APT::Sandbox::User "root";
	END
	export APT_CONFIG=$2/apt.conf
	apt-get -qq update
}

# The packages that $1 depends on and whose names start with $2.
depends() {
	apt-cache depends "$1" | awk -v want="^$2" '/Depends:/ && $2 ~ want { print $2 }'
}

# The packages that installing these would bring, themselves included.
closure() {
	apt-get -s --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'
}

# Download packages into folder $1.
download() {
	(cd "$1" && apt-get -qq -o APT::Sandbox::User=root download "${@:2}")
}

# Download packages and unpack them into folder $1.
unpack() {
	local deb

	download "$@"
	for deb in "$1"/*.deb; do
		dpkg-deb -x "$deb" "$1"
		rm "$deb"
	done
}
