#!/bin/sh
# packages.sh check             names the Debian packages that the build lacks, and installs nothing
# packages.sh install GROUP...  installs those of the groups below that are missing
set -eu

group() {
	case $1 in
	build) echo gcc make libc6-dev pkg-config libglib2.0-dev libdw-dev libiberty-dev libjansson-dev \
		zlib1g-dev libprotobuf-c-dev protobuf-c-compiler scdoc libunwind8 dpkg-dev ;;
	demo) echo sqlite3 ;;
	test) echo check g++ clang libjemalloc2 libmimalloc-dev libtcmalloc-minimal4 jq python3 ;;
	lint) echo clang-format clang-tidy ;;
	fuzz) echo clang libclang-rt-dev ;;
	bench) echo lua5.4 valgrind heaptrack uftrace libc-devtools libc6-dbg \
		"$(grep -qi '^ID=ubuntu' /etc/os-release && echo linux-tools-generic || echo linux-perf)" ;;
	interop) echo chromium nodejs golang-go miller clickhouse-server clickhouse-client redis-server \
		qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross git ;;
	esac
}

check() {
	missing=
	has_header() { echo "#include <$1>" | ${CC:-cc} -E - >/dev/null 2>&1; }
	command -v "${CC%% *}" >/dev/null || missing="$missing gcc"
	command -v pkg-config >/dev/null || missing="$missing pkg-config"
	command -v protoc-c >/dev/null || missing="$missing protobuf-c-compiler"
	has_header libiberty/demangle.h || missing="$missing libiberty-dev"
	for pair in glib-2.0:libglib2.0-dev libdw:libdw-dev jansson:libjansson-dev zlib:zlib1g-dev \
		libprotobuf-c:libprotobuf-c-dev; do
		pkg-config --exists "${pair%:*}" 2>/dev/null || missing="$missing ${pair#*:}"
	done
	[ -z "$missing" ] && return
	echo "Missing packages:$missing. 'make setup' installs them." >&2
	exit 1
}

install() {
	missing=
	for package in $(for name; do group "$name"; done); do
		dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing="$missing $package"
	done
	[ -z "$missing" ] && return
	[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
	echo "Installing$missing"
	$sudo apt-get update -qq
	# shellcheck disable=SC2086
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $missing
}

"$@"
