# What the cases in cases/ and interop/ share. A case is a function named test_*, run by `sh -e` in an
# empty directory, with ROOT and BUILD set. One that exits 77 is skipped.

LIBRARY=$BUILD/libwallprof.so
PROGRAMS=$BUILD/programs
HOSTS=$BUILD/hosts
export TMPDIR="$PWD/tmp"
mkdir tmp

# The sanitized build of the tool.
wallprof() { "$BUILD/sanitized/wallprof" "$@"; }

fail() {
	echo "$*" >&2
	exit 1
}

needs() { command -v "$1" >/dev/null || exit 77; }

# profile [VARIABLE=VALUE...] COMMAND...: runs it under the preload, and BEHIND, into a fresh logs/.
profile() {
	rm -rf logs
	env LD_PRELOAD="$LIBRARY ${BEHIND:-}" WALLPROF_OUT="$PWD/logs/" "$@"
}

# exits STATUS COMMAND...: with its output in the files out and err.
exits() {
	wanted=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	[ $status = "$wanted" ] || fail "exit status $status, not $wanted: $* $(cat out err)"
}

# has FILE PATTERN, lacks FILE PATTERN
has() { grep -qE -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"; }
lacks() { ! grep -qE -- "$2" "$1" || fail "'$2' in $1: $(head -c 2000 "$1")"; }
same() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }

# holds FILE FILTER...: each jq filter must be true of the JSON file.
holds() {
	file=$1
	shift
	[ -s "$file" ] || fail "$file is empty"
	for filter; do
		jq -e '
		def node(p): first(.nodes[] | select(.path | join("/") == p)) // null;
		def name(n): first(.names[] | select(.name == n)) // null;
		def counter(n): first(.counters[] | select(.name == n)) // null;
		def warns(text): any(.warnings[]; contains(text));
		def site(f; key): [.[] | select(.frames[.site_frame].function == f) | .[key].estimate] | add;
		def ms: .estimate / 1e6;
		'"$filter" "$file" >/dev/null || fail "not true of $file: $filter"
	done
}

# expect FILTER...: of the summary of logs/.
expect() {
	wallprof summary --format json logs >summary.json
	holds summary.json "$@"
}

# eventually COMMAND...: within a minute.
eventually() {
	for _ in $(seq 600); do
		"$@" >out 2>err && return
		sleep 0.1
	done
	fail "never: $* $(cat out err)"
}
