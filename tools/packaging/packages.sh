#!/bin/sh
# packages.sh check                 names the Debian packages that the build lacks, and installs nothing
# packages.sh install GROUP...      installs those of the groups below that are missing
# packages.sh is_available PACKAGE  succeeds if this release has the package
set -eu

# Where releases differ, A/B is the first of these packages that exists, and a final / allows that none does.
group() {
	case $1 in
	build) echo gcc make libc6-dev pkg-config libglib2.0-dev libdw-dev libiberty-dev libjansson-dev \
		libzydis-dev zlib1g-dev libprotobuf-c-dev protobuf-compiler protobuf-c-compiler scdoc dpkg-dev ;;
	demo) echo sqlite3 ;;
	test) echo check g++ clang libjemalloc-dev libmimalloc-dev libtcmalloc-minimal4t64/libtcmalloc-minimal4 \
		jq python3 python3-numpy python3-greenlet libpython3-dev git procps ;;
	lint) echo clang-format clang-tidy ;;
	fuzz) echo clang libclang-rt-dev ;;
	bench) echo lua5.4 valgrind heaptrack uftrace libc-devtools libc6-dbg linux-tools-generic/linux-perf \
		perl cmake graphicsmagick redis-server xz-utils ;;
	interop) echo cmake chromium nodejs golang-go miller clickhouse-server/ clickhouse-client/ redis-server \
		qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross git gcc-11/ patchelf dwz \
		libdebuginfod1t64/libdebuginfod1 ;;
	fresh-root) echo debootstrap e2fsprogs git ;;
	esac
}

check() {
	missing=
	has_header() { echo "#include <$1>" | ${CC:-cc} -E - >/dev/null 2>&1; }
	command -v "${CC%% *}" >/dev/null || missing="$missing gcc"
	command -v pkg-config >/dev/null || missing="$missing pkg-config"
	command -v protoc >/dev/null || missing="$missing protobuf-compiler"
	command -v protoc-gen-c >/dev/null || missing="$missing protobuf-c-compiler"
	has_header libiberty/demangle.h || missing="$missing libiberty-dev"
	has_header Zydis/Zydis.h || missing="$missing libzydis-dev"
	for pair in glib-2.0:libglib2.0-dev libdw:libdw-dev jansson:libjansson-dev zlib:zlib1g-dev \
		libprotobuf-c:libprotobuf-c-dev; do
		pkg-config --exists "${pair%:*}" 2>/dev/null || missing="$missing ${pair#*:}"
	done
	[ -z "$missing" ] && return
	echo "Missing packages:$missing. 'make setup' installs them." >&2
	exit 1
}

is_installed() { dpkg-query -W -f '${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'; }
is_available() { LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep -q 'Candidate: [0-9]'; }

# first TEST A/B...: prints the first package that passes the test.
first() {
	for package in $(echo "$2" | tr / ' '); do
		if "$1" "$package"; then
			echo "$package"
			return 0
		fi
	done
	return 1
}

install() {
	wanted=
	for choices in $(for name; do group "$name"; done); do
		first is_installed "$choices" >/dev/null || wanted="$wanted $choices"
	done
	[ -z "$wanted" ] && return
	[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
	$sudo apt-get update -qq
	missing=
	for choices in $wanted; do
		if package=$(first is_available "$choices"); then
			missing="$missing $package"
		elif [ "${choices%/}" != "$choices" ]; then
			echo "This release has no ${choices%/}, so what needs it will be skipped."
		else
			echo "This release has no package $choices." >&2
			exit 1
		fi
	done
	[ -z "$missing" ] && return
	echo "Installing$missing"
	# shellcheck disable=SC2086
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $missing
}

"$@"
