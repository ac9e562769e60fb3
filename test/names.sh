# What the tests of names share, in cases/ and interop/.

ROWS=$ROOT/test/programs/rows.c

record() { profile WALLPROF_STACKS=all "$@"; }
sites() { wallprof sites --format json "$@" >sites.json 2>err; }
table() { wallprof sites --sort calls "$@" >out 2>err; }
build_id() { LC_ALL=C readelf -n "$1" | sed -n 's/.*Build ID: //p'; }

# top_site FILTER: it must be true of the frame that is the site of the most allocations.
top_site() { holds sites.json "max_by(.allocations.estimate) | .frames[.site_frame] | $1"; }

# names_rows ARGUMENT...: `sites` gives the frames of rows.c as its source has them, and no warning.
names_rows() {
	sites "$@"
	site=$(grep -n 'the site' "$ROWS" | cut -d: -f1) caller=$(grep -n 'its caller' "$ROWS" | cut -d: -f1)
	holds sites.json "max_by(.allocations.estimate) | [.frames[:2][] | [.function, .file, .line]]
		== [[\"add_row\", \"$ROWS\", $site], [\"build_rows\", \"$ROWS\", $caller]]"
	lacks err 'its (inlined )?frames'
}

# split_debug BINARY DEBUG_FILE
split_debug() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	objcopy --strip-all "$1"
}
