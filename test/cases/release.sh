# What is promised to users: symbols, help, the manual's examples, and the installed files.

test_the_exported_symbols_are_pinned() {
	nm -D --defined-only "$LIBRARY" | awk '{ print $3 }' | LC_ALL=C sort | diff - "$ROOT/test/exports.txt"
	readelf -d "$LIBRARY" >dynamic
	same "$(sed -n '/ld-linux/d; s/.*NEEDED.*\[\(.*\)\]/\1/p' dynamic)" libc.so.6
}

test_every_command_has_help_and_a_manual_entry() {
	manual=$ROOT/docs/man/wallprof.1.scd
	wallprof --help >help
	sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p' help >commands
	has commands '^summary$'
	for command in $(cat commands); do
		wallprof "$command" --help >help
		has help "^  wallprof $command .*[a-z0-9]"
		has "$manual" "^## $command\\b"
		grep -E '^ +-' help | grep -oE -- '--[a-z][a-z-]+' >>options
	done
	has options '^--fail-on$'
	for option in $(grep -v help options | sort -u); do
		has "$manual" "$option([^a-z-]|\$)"
	done
	exits 2 wallprof nonsense
	exits 2 wallprof summary --nonsense
}

test_bash_completes() {
	complete() { PATH=$BUILD:$PATH bash -c '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wallprof wallprof
		echo "${COMPREPLY[*]}"' "$ROOT/tools/packaging/wallprof.bash" wallprof "$@"; }
	same "$(complete s), $(complete diff --fa), $(complete export --format f)" 'summary sites spikes, --fail-on, folded'
}

# run_examples PAGE [N]: the code blocks that name a file are written to it, and those marked `sh test` are run,
# or only the Nth of those.
run_examples() {
	awk -v only="${2:-}" '/^```/ { file = $2 != "test" ? $2 : ++seen == only || !only ? "example.sh" : ""; next }
		file { print >>file }' "$ROOT/docs/$1.md"
	PATH=$BUILD:/usr/bin:$PATH CPATH=$ROOT/lib/include sh -e example.sh >out 2>err || fail "$(cat out err)"
}

test_the_examples_of_the_hooks() {
	run_examples hooks
	for shown in '^    parse ' 'cache.hits .* 75.0%' '^query .* db.c:' 'frame took' '^    submit ' 'time: .* build'; do
		cat out err >both
		has both "$shown"
	done
	holds trace.json 'any(.traceEvents[]; .name == "parse")'
}

test_the_tutorial() {
		run_examples tutorial
	has err 'faulted in'
	has out 'job.py:3'
	has err 'service.py:6'
	has out '^glibc, keep memory '
	has out '^page-faults=10% .* passed'
	has out '^page-faults=10% .* failed'
}

test_the_example_in_python() {
	run_examples languages 1
	has out '^  load +1 '
}

test_the_example_in_rust() {
	needs_rustc
	rustc --edition 2024 --print sysroot >/dev/null 2>&1 || skip 'rustc lacks edition 2024'
	run_examples languages 2
	has out '^  crunch +1 '
}

test_an_install_works_by_itself() {
	make -s -C "$ROOT" install BUILD="$BUILD" PREFIX=/opt/wp LIBDIR=/opt/wp/lib DESTDIR="$PWD/a root" >out
	exits 0 "a root/opt/wp/bin/wallprof" run -- sh -c 'grep -c "a root/opt/wp/lib/libwallprof" /proc/self/maps'
	same "$(PKG_CONFIG_PATH="a root/opt/wp/lib/pkgconfig" pkg-config --cflags wallprof | xargs)" -I/opt/wp/include
	has "a root/opt/wp/share/man/man3/wallprof.3" WALLPROF_STAGE
	make -s -C "$ROOT" uninstall BUILD="$BUILD" PREFIX=/opt/wp LIBDIR=/opt/wp/lib DESTDIR="$PWD/a root" >out
	same "$(find "a root" -type f)" ''
}
