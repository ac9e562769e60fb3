# Names from other toolchains and tools.

. "$ROOT/test/names.sh"

test_patchelf_after_the_debug_file_was_split_off() {
	for flags in -no-pie -pie; do
		gcc -O1 -g $flags "$ROWS" -o app
		split_debug app app.debug
		objcopy --add-gnu-debuglink=app.debug app
		patchelf --set-rpath '$ORIGIN/../lib/of/a/relocatable/package' app
		record ./app
		names_rows logs
	done
}

test_debug_files_that_share_a_file_from_dwz() {
	gcc -O1 -g "$ROWS" -o app
	gcc -O2 -g "$ROWS" -o other
	dwz -m shared.debug -M /nowhere/shared.debug app other
	record ./app
	sites logs
	has err 'needs a shared file from dwz'
	mkdir debug
	mv shared.debug debug/renamed
	names_rows --binaries debug logs
}

test_debuginfod_is_asked_only_if_the_user_names_a_server() {
	gcc -O1 -g "$ROWS" -o app
	split_debug app "served/buildid/$(build_id app)/debuginfo"
	record ./app
	/usr/bin/python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server.out 2>requests &
	trap "kill $!" EXIT
	eventually grep port server.out
	sites logs
	top_site '.line == null'
	same "$(cat requests)" ''

	export DEBUGINFOD_URLS="http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' server.out)" no_proxy=127.0.0.1
	names_rows logs
	rm -r app "$DEBUGINFOD_CACHE_PATH"
	names_rows logs
	same "$(grep -c 'debuginfo.* 200 ' requests)" 2
	unset DEBUGINFOD_URLS
	names_rows logs
}

test_the_rust_library_is_known_by_its_sources() {
	needs_rustc
	cat >app.rs <<-'END'
		use std::collections::{BTreeMap, HashMap, VecDeque};
		#[inline(never)]
		fn build_rows(count: u64) -> usize {
		    let (mut hashed, mut sorted, mut queued) = (HashMap::new(), BTreeMap::new(), VecDeque::new());
		    for i in 0..count { hashed.insert(i, i); }
		    for i in 0..count { sorted.insert(i, i.to_string()); }
		    for i in 0..count { queued.push_back(std::sync::Arc::new(i)); }
		    std::hint::black_box((&hashed, &sorted, &queued)).0.len()
		}
		fn main() { assert!((0..20).map(|i| build_rows(100 + i)).sum::<usize>() > 0); }
	END
	for flags in -g '-g -O' '-g -C symbol-mangling-version=v0' '-g -C split-debuginfo=unpacked' '' -O; do
		rustc $flags app.rs
		record ./app
		sites --function build_rows logs
		holds sites.json 'every(.[]; .frames[.site_frame].function == "app::build_rows")'
		case $flags in -g*)
			holds sites.json '[.[] | select(.allocations.estimate > 0) | .frames[.site_frame].line] | unique == [5, 6, 7]'
			;;
		*)
			table logs
			has out 'Build app with -g'
		esac
	done
}

go_build() {
	cat >app.go <<-'END'
		package main

		// #include <stdlib.h>
		// void *volatile kept;
		// __attribute__((noinline)) void build_rows(void) { for (int i = 0; i < 1000; i++) kept = malloc(100); }
		import "C"
		import ("os"; "syscall")

		func main() {
			C.build_rows()
			if len(os.Args) > 1 { syscall.Kill(os.Getpid(), syscall.SIGKILL) }
		}
	END
	GOCACHE=$PWD/cache GOPATH=$PWD/go GOFLAGS= GOPROXY=off GOTOOLCHAIN=local CGO_ENABLED=1 go build "$@" -o app app.go
}

test_go_frames_have_whole_names() {
	for flags in '' -w; do
		go_build -ldflags="$flags"
		WALLPROF_STACKS=all wallprof run -q -o "logs$flags" -- ./app
		sites "logs$flags"
		holds sites.json 'max_by(.allocations.estimate) | [.frames[].function]
			| first == "build_rows" and any(. == "runtime.asmcgocall") and last == "(outer frames cut)"'
	done
}

test_a_go_program_is_complete_unless_it_was_killed() {
	go_build
	wallprof run -q -o logs -- ./app
	expect '[.processes[].complete] == [true]'
	rm -r logs
	exits 137 wallprof run -q -o logs -- ./app killed
	expect '[.processes[].complete] == [false]'
}
