# The names of frames: finding modules, reading their debug data, and showing what was read.

. "$ROOT/test/names.sh"

test_a_program_started_through_the_loader_is_named() {
	gcc -O1 -g "$ROWS" -o app
	record "$(LC_ALL=C readelf -l app | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./app
	names_rows logs
	top_site '.module == "app"'
}

# Tools that patch a library may put its program headers at the end, which is not in memory at that offset.
test_a_library_whose_program_headers_were_moved_is_named() {
	gcc -D_GNU_SOURCE "$ROOT/test/programs/plugin_host.c" -o host
	gcc -O1 -g -shared -fPIC "$ROWS" -o rows.so
	/usr/bin/python3 - <<-END
		import struct
		with open("rows.so", "r+b") as library:
		    data, far = library.read(), 1 << 26
		    start, count = struct.unpack_from("<32xQ16xH", data)
		    library.seek(32)
		    library.write(struct.pack("<Q", far))
		    library.seek(far)
		    library.write(data[start : start + 56 * count])
	END
	record ./host chdir "$PWD/rows.so"
	names_rows logs
}

test_a_plugin_is_named_however_it_was_loaded() {
	gcc -D_GNU_SOURCE "$ROOT/test/programs/plugin_host.c" -o host
	mkdir plugins
	gcc -O1 -g -shared -fPIC "$ROWS" -o plugins/rows.so
	record ./host chdir plugins/rows.so
	names_rows logs
	record LD_LIBRARY_PATH=plugins ./host chdir rows.so
	names_rows logs
	for style in gnu sysv; do
		gcc -O1 -g -shared -fPIC -Wl,--hash-style=$style "$ROWS" -o plugins/rows.so
		for way in memfd unlink; do
			cp plugins/rows.so copy.so
			record ./host $way "$PWD/copy.so"
			wallprof merge -o merged.log logs
			sites merged.log
			top_site '.function == "build_rows" and .line == null'
			names_rows --binaries plugins merged.log
		done
	done
}

test_a_binary_is_found_where_it_now_is() {
	gcc -O1 -g "$ROWS" -o app
	record ./app
	mv app logs/app
	names_rows logs
	names_rows logs/*.log
	mkdir -p 'a:b/deep' empty
	mv logs/app 'a:b/deep/renamed'
	# Another build under the right name must not be believed.
	gcc -O0 -g "$ROWS" -o logs/app
	table logs
	has err 'app is missing'
	has out '^app\+0x'
	has out '^  Give --binaries DIR with the build of app that ran'
	names_rows --binaries empty --binaries 'a:b' logs
	wallprof merge --symbolize --binaries 'a:b' -o whole.log logs
	rm -r 'a:b'
	names_rows whole.log
	exits 2 wallprof sites --binaries nowhere logs
}

test_a_stripped_binary_is_named_by_a_debug_file_elsewhere() {
	gcc -O1 -g "$ROWS" -o app
	split_debug app debug/any.name
	record ./app
	table logs
	has out '^  Build app with -g, or give --binaries DIR'
	names_rows --binaries debug logs
	table --binaries debug logs
	lacks out 'Build app'
	mkdir -p "$DEBUGINFOD_CACHE_PATH/$(build_id app)"
	mv debug/any.name "$DEBUGINFOD_CACHE_PATH/$(build_id app)/debuginfo"
	names_rows logs
}

test_the_hint_names_the_debug_package() {
	command -v dpkg-query >/dev/null || skip 'no dpkg'
	record jq -n '[range(1000) | tostring] | length' >out
	table logs
	! grep -q '\.c:[0-9]' out || skip "jq's debug package is installed"
	owner=$(dpkg-query -S '*/libjq.so.1' | sed 's/:.*//; q')
	has out "^  Install $owner-dbgsym, or set DEBUGINFOD_URLS\\.\$"
}

test_split_dwarf_gives_inlined_frames_or_a_warning() {
	for compiler in gcc 'gcc -gdwarf-4' clang; do
		$compiler -O1 -g -gsplit-dwarf -c "$ROWS" -o rows.o
		$compiler rows.o -o app
		record ./app
		names_rows logs
		rm rows.dwo
		sites logs
		has err '\.dwo files were not found'
		top_site '.function == "build_rows" and .line > 0'
	done
}

test_compressed_debug_data_gives_lines_or_a_warning() {
	gcc -O1 -g "$ROWS" -o plain
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain app || skip "objcopy lacks $method"
		record ./app
		sites logs
		if [ $method = zstd ] && grep -q 'compressed with zstd' err; then
			top_site '.function == "build_rows" and .line == null'
		else
			names_rows logs
		fi
	done
}

test_the_cxx_library_is_known_by_its_sources() {
	cat >app.cpp <<-'END'
		#include <cstring>
		#include <unordered_set>
		struct key { int id; bool operator==(const key &other) const { return id == other.id; } };
		char *volatile kept;
		template <> struct std::hash<key> {
			size_t operator()(const key &key) const noexcept { kept = strdup("x"); return key.id; }
		};
		int main() { std::unordered_set<key> keys; for (int i = 0; i < 100; i++) keys.insert({i}); }
	END
	for compiler in g++ clang++; do
		$compiler -O0 -g app.cpp -o app
		record ./app
		table logs
		has out '^std::hash<key>::operator\(\) \(app.cpp:6\) '
		has out '^main \(app.cpp:8\) '
		lacks out '^[^ ]* \([a-z_]*\.h:'
	done
}

test_layers_of_wrappers_are_looked_through() {
	cat >app.c <<-'END'
		#include <stdlib.h>
		void *volatile kept;
		void *system_malloc(size_t size) { return malloc(size); }
		void *raw_malloc(size_t size) { return system_malloc(size); }
		void *pool_malloc(size_t size) { return raw_malloc(size); }
		void *object_malloc(size_t size) { return pool_malloc(size); }
		void rows(void) { for (int i = 0; i < 700; i++) kept = object_malloc(64); }
		void columns(void) { for (int i = 0; i < 300; i++) kept = object_malloc(64); }
		int main(void) { rows(); columns(); }
	END
	gcc -O0 -g app.c -o app
	record ./app
	table logs
	has out '^rows \(app.c:7\) .* 700 '
	has out '^columns \(app.c:8\) .* 300 '
}

test_long_names_are_short_in_text_and_whole_in_json() {
	columns=$(seq -s ', ' -f 'column_of_the_table_%g' 60)
	cat >app.cpp <<-END
		#include <stdlib.h>
		$(seq -f 'struct column_of_the_table_%g;' 60 | xargs)
		void *volatile kept;
		template <class...> struct table { void operator<<(int count) { while (count--) kept = malloc(1); } };
		void $(printf 'very_%.0s' $(seq 30))long() { table<$columns>() << 700; table<$columns, int>() << 300; }
		int main() { $(printf 'very_%.0s' $(seq 30))long(); }
	END
	g++ -O0 -g app.cpp -o app
	record ./app
	sites logs
	top_site ".function == \"table<$columns>::operator<<\""
	for view in flat top-down; do
		table --view $view logs
		has out '^ *table<…>::operator<< .* 700 '
		has out '^ *table<…>::operator<< .* 300 '
		has out ' very_[a-z_]*…[a-z_]*_long'
		lacks out 'column_of|(very_){15}'
	done
}

test_functions_of_one_name_stay_apart() {
	mkdir a b
	for part in a:700 b:300; do
		echo "#include <stdlib.h>
			static void *volatile kept;
			static __attribute__((noinline)) void grow(int size) { kept = malloc(size); }
			void run_${part%:*}(void) { for (int i = 0; i < ${part#*:}; i++) grow(100); }" >"${part%:*}/util.c"
	done
	echo 'void run_a(void), run_b(void); int main(void) { run_a(); run_b(); }' >main.c
	# At -O3 both are clones, and -S takes out the symbols that name files.
	for flags in '-O1 -g' -O1 -O3 '-O1 -Wl,-S'; do
		gcc $flags a/util.c b/util.c main.c -o app
		record ./app
		wallprof merge --symbolize -o whole.log logs
		rm app
		for view in flat bottom-up; do
			table --view $view whole.log
			has out '^grow \(.* 700 '
			has out '^grow \(.* 300 '
			[ "$flags" != '-O1 -g' ] || has out '^grow \(a/util.c:3\) .* 700 '
		done
	done
}

test_overloads_stay_apart_and_a_clone_joins_its_function() {
	cat >app.cpp <<-'END'
		#include <stdlib.h>
		void *volatile kept;
		void grow(int) { kept = malloc(1); }
		void grow(char) { kept = malloc(1); }
		extern "C" void fill() { kept = malloc(1); }
		static void part() asm("fill.part.0");
		static void part() { kept = malloc(1); }
		int main() { for (int i = 0; i < 100; i++) grow(1), grow(2), grow('3'), fill(), fill(), fill(), part(); }
	END
	g++ -O0 app.cpp -o app
	record ./app
	table logs
	has out '^grow \(.* 200 '
	has out '^grow \(.* 100 '
	has out '^fill  .* 400 '
}

test_a_cut_stack_is_marked() {
	echo '#include <stdlib.h>
		void *volatile kept;
		void descend(int depth) { if (depth) descend(depth - 1); else kept = malloc(4099); }
		int main(int argc, char **argv) { descend(atoi(argv[1])); }' >app.c
	gcc -O0 app.c -o app
	frames() {
		record ./app "$1"
		sites logs
		jq '.[] | select(.bytes.estimate == 4099) | [.frames[].function]' sites.json >frames.json
	}
	frames 0
	whole=$((64 - $(jq length frames.json)))
	frames $whole
	holds frames.json 'length == 64 and last == "_start"'
	frames $((whole + 1))
	holds frames.json 'length == 65 and last == "(outer frames cut)"'
	frames 5000
	table --view top-down logs
	has out '^\(outer frames cut\) '
	lacks out '^descend'
}

test_generated_code_is_named_by_its_map() {
	needs_x86
	gcc -O1 -g "$ROOT/test/programs/perf_map.c" -o jit
	pid=$(record ./jit map)
	has logs/*.log " path=/tmp/perf-$pid.map "
	table logs
	has out '^\(generated code\)\+0x.* 1000 '
	has out 'have its JIT write /tmp/perf-PID.map'
	lacks err perf-
	mv map "logs/perf-$pid.map"
	wallprof merge --symbolize -o whole.log logs
	rm -r logs
	sites whole.log
	holds sites.json 'max_by(.allocations.estimate) | [.frames[].function] == ["JS:*rows app.js@1.cold", "(outer frames cut)"]'
}

test_blocks_that_the_runtimes_keep_are_told_apart() {
	cat >app.cpp <<-'END'
		#include <cstring>
		#include <iostream>
		#include <dlfcn.h>
		#include <netdb.h>
		void *volatile kept;
		extern "C" {
		void prints() { printf("%d\n", 1); }
		void loads() { dlopen("libz.so.1", RTLD_NOW); }
		void localizes() { setlocale(LC_ALL, "C.UTF-8"); }
		void unsyncs() { std::ios::sync_with_stdio(false); }
		void copies() { kept = strdup("leak"); }
		void appends() { (new std::string)->append(100, 'x'); }
		void resolves() { addrinfo *list; getaddrinfo("127.0.0.1", nullptr, nullptr, &list); }
		void leaves_open() { for (int i = 0; i < 100; i++) fgetc(fopen("/dev/zero", "r")); }
		}
		int main() { prints(), loads(), localizes(), unsyncs(), copies(), appends(), resolves(), leaves_open(); }
	END
	g++ -O0 -g app.cpp -o app
	record ./app >output
	# In the second log libc has a build that nobody has, as if its debug package were not installed.
	sed '/libc\.so/s/build=[0-9a-f]*/build=00/' logs/*.log >no-debug.log
	for log in logs no-debug.log; do
		sites $log
		jq '[.[] | select(.at_exit_bytes.estimate > 0) | .frames[.site_frame] as $site
			| [$site.function, $site.module, .kept_by_runtime]]' sites.json >kept.json
		holds kept.json 'every(.[] | select(.[1] | startswith("libstdc++")); .[2])' \
			'every(.[] | select(.[0] | IN("prints", "loads", "unsyncs")); .[2])' \
			'any(.[]; .[0] == "localizes" and .[2])' \
			'[.[] | select(.[0] | IN("copies", "appends", "resolves", "leaves_open")) | [.[0], .[2]]] | unique
				== [["appends", false], ["copies", false], ["leaves_open", false], ["resolves", false]]'
	done
	wallprof sites --sort at-exit --function prints logs >out
	has out '^prints \(app.cpp:7\) \[runtime\] '
	has out "^\\[runtime\\] Kept until exit .*: $(($(stat -c %o output) / 1024))\\.0* KiB"
}

test_a_raw_exit_is_complete_under_run() {
	needs_x86
	exits 3 wallprof run -q -o logs -- "$PROGRAMS/gated" leave 3
	expect '[.processes[].complete] == [true]' 'warns("killed") | not' 'warns("ran no exit handlers, as in Go")'
	# With a pattern for its log, the record lies in the temporary directory.
	rm -r logs
	exits 0 wallprof run -q -o logs -- env WALLPROF_OUT="$PWD/logs/%p.log" "$PROGRAMS/gated" leave 0
	expect '[.processes[] | select(.exe | endswith("/gated")).complete] == [true]'
	# The shell's own exit says nothing of its child.
	rm -r logs
	exits 0 wallprof run -q -o logs -- sh -c '"$0" end signal; exit 0' "$PROGRAMS/gated"
	expect '[.processes[] | select(.exe | endswith("/gated")).complete] == [false]'
}
