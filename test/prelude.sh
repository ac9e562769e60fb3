# What the cases in cases/ and interop/ share. A case is a function named test_*, run by `sh -e` in an
# empty directory, SCRATCH, with ROOT and BUILD set.
#
# `sh -e` ignores a failure after `!`, before `&&` or `|`, and in a `$(...)` that is an argument. So a command
# whose status matters stands on a line of its own, and writes to a file.

TOOL=$BUILD/sanitized/wallprof
LIBRARY=$BUILD/libwallprof.so
PROGRAMS=$BUILD/programs
HOSTS=$BUILD/hosts
export TMPDIR="$PWD/tmp"
mkdir tmp
# No test may ask a real server for debug files, or use the user's own.
unset DEBUGINFOD_URLS
export DEBUGINFOD_CACHE_PATH="$TMPDIR/debuginfod"

# The sanitized build of the tool. A sanitizer's usual status is 1, which is also that of a failed gate, so here it
# has one of its own. The file that this leaves fails the case even where the status is lost.
wallprof() {
	tool_status=0
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 "$TOOL" "$@" || tool_status=$?
	[ $tool_status != 99 ] || echo "a sanitizer stopped: wallprof $*" >>"$SCRATCH/.sanitizer"
	return $tool_status
}

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON ends the case, and skip_part REASON lets it go on. Either way it is reported as skipped, and not as
# passed. They are for limits of the machine: a case that lacks something that `make setup` installs must fail.
skip_part() { echo "$*" >>"$SCRATCH/.skipped"; }
skip() {
	skip_part "$@"
	exit 0
}

needs_x86() { [ "$(uname -m)" = x86_64 ] || skip 'not x86-64'; }
needs_rustc() { rustc --version >/dev/null 2>&1 || skip 'no rustc'; }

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

# has FILE PATTERN, lacks FILE PATTERN. A glob must match one file, or the second would be taken for the pattern.
one_file() { [ $# = 2 ] && [ -f "$1" ] || fail "not one file and a pattern: $*"; }
has() {
	one_file "$@"
	grep -qE -- "$2" "$1" || fail "no '$2' in $1: $(head -c 2000 "$1")"
}
lacks() {
	one_file "$@"
	found=0
	grep -qE -- "$2" "$1" || found=$?
	[ $found = 1 ] || fail "'$2' in $1: $(head -c 2000 "$1")"
}

same() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }

# between LOW NUMBER HIGH: the ends are allowed.
between() { [ "$1" -le "$2" ] && [ "$2" -le "$3" ] || fail "'$2' is not between $1 and $3"; }

# holds FILE FILTER...: each jq filter must give one value, true, for the JSON file. In jq null is less than any
# number, and all() is true of nothing, so filters use ascending and every, which are not fooled by a missing value.
holds() {
	file=$1
	shift
	[ -s "$file" ] || fail "$file is empty"
	for filter; do
		verdict=$(jq -c '
		def node(p): first(.nodes[] | select(.path | join("/") == p)) // null;
		def name(n): first(.names[] | select(.name == n)) // null;
		def counter(n): first(.counters[] | select(.name == n)) // null;
		def warns(text): any(.warnings[]; contains(text));
		def site(f; key): [.[] | select(.frames[.site_frame].function == f) | .[key].estimate] | add;
		def ms: .estimate / 1e6;
		def ascending: all(type == "number") and . == sort;
		def every(items; condition): [items | condition] | unique == [true];
		'"[$filter]" "$file") || fail "cannot apply to $file: $filter"
		[ "$verdict" = '[true]' ] || fail "not true of $file: $filter"
	done
}

# expect FILTER...: of the summary of logs/.
expect() {
	wallprof summary --format json logs >summary.json || fail "no summary of logs/"
	holds summary.json "$@"
}

# tables_command FILE: the command that ends the verdict in FILE. It takes more lines the longer its paths are.
tables_command() { sed -n '/^Full tables:/,$p' "$1" | sed '1s/^Full tables://'; }

# eventually COMMAND...: within a minute.
eventually() {
	for _ in $(seq 600); do
		"$@" >out 2>err && return
		sleep 0.1
	done
	fail "never: $* $(cat out err)"
}

# serve [WRAPPER...] starts test/programs/server.c as SERVER. `tell COMMAND...` waits until it has done each.
serve() {
	rm -f commands answers
	mkfifo commands answers
	"$@" "$PROGRAMS/server" serve <commands >answers &
	SERVER=$!
	exec 7>commands 8<answers
	same "$(head -c 1 <&8)" .
}
tell() {
	for command; do
		echo "$command" >&7
		same "$(head -c 1 <&8)" .
	done
}
stop_server() {
	exec 7>&- 8<&-
	wait $SERVER
}

# attach [OPTION...] PID opens a window into a fresh logs/, and `detach` ends it. The verdict is in the file verdict.
attach() {
	rm -rf logs verdict
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 "$TOOL" attach -o logs "$@" 2>verdict 7>&- 8<&- &
	ATTACH=$!
	eventually grep -q 'until Ctrl-C\|cannot' verdict
	has verdict 'until Ctrl-C'
}
detach() {
	kill -TERM $ATTACH
	wait $ATTACH || fail "attach failed: $(cat verdict)"
}

# gate_exits STATUS: of a gate between the window in logs/ and itself.
gate_exits() { exits "$1" wallprof diff --fail-on allocations=5% logs logs; }
