# Python's frames and small objects. PYTHON in the environment picks another interpreter than Debian's.

PYTHON=${PYTHON:-/usr/bin/python3}
PLANTED=$ROOT/test/programs/planted.py

sites() { wallprof sites --format json --sort bytes --top 100 logs >sites.json; }
line_of() { grep -n "# $1\$" "$PLANTED" | cut -d: -f1; }
# at MARK [KIND]: a filter for the stacks whose site is the marked line.
at() {
	echo "map(select(.kind == \"${2:-heap}\" and (.frames[.site_frame] | .file == \"$PLANTED\" and .line == $(line_of "$1"))))"
}
MIB='(map(.bytes.estimate) | add / 1048576 | floor)'
LARGEST='max_by(.bytes.estimate)'

test_python_sites_are_lines() {
	profile "$PYTHON" "$PLANTED" lines
	sites
	holds sites.json "$(at first) | $MIB == 2" "$(at second) | $MIB == 4" "$(at generator) | $MIB == 3" \
		"$(at coroutine) | $MIB == 4" "$(at unlocked) | $MIB == 5" "$(at worker) | $MIB == 7" \
		"$(at unicode) | $LARGEST | .frames[.site_frame].function == \"größe_λ\"" \
		'[.[] | select(.bytes.estimate > 8e6) | (.frames[.site_frame] | select(.file // "" | startswith("/made")) | [.file, .line])
			+ [.bytes.estimate / 1048576 | floor]] | sort == [["/made/0.py", 1, 8], ["/made/1.py", 2, 9], ["/made/2.py", 3, 10]]'
	wallprof merge -o merged.log logs
	wallprof sites --format json --sort bytes --top 100 merged.log >merged.json
	holds merged.json "$(at worker) | $MIB == 7" "$(at first) | $MIB == 2"
}

test_python_lines_survive_sigkill() {
	exits 137 wallprof run -q -o logs -- "$PYTHON" "$PLANTED" killed
	sites
	holds sites.json "$(at worker) | $MIB == 7"
}

test_python_frames_are_in_order_among_native_ones() {
	profile "$PYTHON" "$PLANTED" order
	sites
	holds sites.json 'map(select(.frames[.site_frame].function == "compare")) | '"$LARGEST"' |
		[.frames[] | if .module == "(python)" then .function else .module | select(startswith("libc.so")) | "libc" end] |
		join(" ") | test("^compare( libc)+ order <module>( libc)+$")'
}

test_a_users_own_native_code_stays_the_site_under_python() {
	echo 'void *malloc(unsigned long); void *own(void) { return malloc(1 << 24); }' >own.c
	cc -g -shared -fPIC own.c -o own.so
	profile "$PYTHON" -c 'import ctypes; ctypes.CDLL("./own.so").own()'
	sites
	holds sites.json "$LARGEST"' | .frames[.site_frame].function == "own" and any(.frames[]; .file == "<string>")'
}

test_python_libraries_are_looked_through() {
	profile /usr/bin/python3 "$PLANTED" libraries
	sites
	holds sites.json "$(at ones) | $LARGEST | .through == \"numpy.ones\" and .bytes.estimate == 8388608" \
		"$(at empty) | $LARGEST | .through == \"numpy\""
	profile "$PYTHON" "$PLANTED" deep
	sites
	holds sites.json "$(at many-python-frames) | $LARGEST | .through == \"copy.deepcopy\" and .bytes.estimate > 1e6" \
		"$(at many-native-frames) | $LARGEST | .through == \"json.loads\" and .bytes.estimate > 2e6"
}

test_python_lines_outlast_a_great_many_stacks() {
	profile WALLPROF_STACKS=all "$PYTHON" -S "$PLANTED" many_stacks
	lacks logs/*.log 'code=sites'
}

test_a_diff_names_the_python_line() {
	for size in 1 9; do
		printf 'import json\nbytes(10 << 20)\nbytes(%s << 20)\n' $size >job.py
		profile "$PYTHON" job.py
		mv logs logs$size
	done
	wallprof diff logs1 logs9 >out
	has out 'job.py:3'
}

test_an_installed_python_program_has_its_own_lines() {
	mkdir bin site-packages
	printf 'def main():\n    bytes(1 << 24)\n' >site-packages/tool.py
	printf 'import tool\ntool.main()\n' >bin/tool
	profile PYTHONPATH="$PWD/site-packages" "$PYTHON" "$PWD/bin/tool"
	sites
	holds sites.json "$LARGEST"' | .frames[.site_frame] | .function == "main" and .line == 2'
	profile PYTHONPATH="$PWD/site-packages" "$PYTHON" -c 'import tool; tool.main()'
	sites
	holds sites.json "$LARGEST"' | .frames[.site_frame].file == "<string>" and .through == "tool.main"'
}

test_python_lines_agree_with_tracemalloc() {
	"$PYTHON" -X tracemalloc "$PLANTED" objects >truth.json
	share_of() { echo "$(at "$1" "$2") | (map(.at_exit_bytes.estimate) | add) / $(jq ".[\"$(line_of "$1")\"]" truth.json) - 1 | fabs"; }
	profile WALLPROF_STACKS=all "$PYTHON" "$PLANTED" objects
	sites
	holds sites.json "$(share_of strings python) < 0.001" "$(share_of cleared python) < 0.001" \
		"$(share_of temporary python) < 0.001" "$(share_of large heap) < 0.001" \
		"$(at large python) | map(.bytes.estimate) | (add // 0) < 4e6"
	expect '.heap.at_exit_bytes.estimate | . > 41e6 and . < 55e6'
	profile WALLPROF_PERIOD=128 "$PYTHON" "$PLANTED" objects
	sites
	# Five standard deviations, at the longest period.
	holds sites.json 'map(select(.kind == "python").bytes.estimate) | add | . > 25e6 and . < 95e6'
}

test_the_python_line_that_keeps_objects_is_blamed() {
	profile "$PYTHON" "$PLANTED" leak
	expect ".advice[0] | .cause == \"growth\" and .remedy == \"bound\" and .site.line == $(line_of keeps)" \
		'all(.advice[]; .cause != "mapped")' 'warns("mmap") | not'
	sites
	holds sites.json "($(at keeps python) | map(.resident_bytes.estimate) | add) > 35e6" \
		'map(select(.kind == "mmap").bytes.estimate) | (add // 0) < 2e6'
}

test_loading_python_modules_is_no_leak() {
	mkdir site-packages
	for number in $(seq 80); do
		echo 'import time; table = [str(i) for i in range(8000)]; time.sleep(0.01)' >site-packages/part$number.py
		echo "import part$number"
	done >site-packages/whole.py
	echo 'import whole' >script.py
	profile PYTHONPATH="$PWD/site-packages" /usr/bin/python3 -B script.py
	expect '.processes[0].peak_rss_bytes > 40e6' 'all(.advice[]; .cause != "growth" and .cause != "held")'
}

test_free_space_in_pythons_pools_gets_no_malloc_setting() {
	profile "$PYTHON" "$PLANTED" sparse
	expect 'every(.advice[] | select(.cause | startswith("held")); .remedy != "setting" and (.try | test("allocators|MALLOC|GLIBC") | not))'
}

test_the_python_line_that_keeps_recycled_objects_is_named() {
	profile "$PYTHON" "$PLANTED" recycles
	expect ".advice[0] | .cause == \"growth\" and (.text | contains(\"planted.py:$(line_of 'keeps recycled')\"))"
}

test_replaced_python_hooks_are_reported() {
	profile "$PYTHON" -X dev "$PLANTED" leak
	expect '.advice[0] | .cause == "growth" and .site == null'
	has logs/*.log 'code=python'
	sites
	holds sites.json 'all(.kind != "python")' 'map(select(.kind == "mmap").bytes.estimate) | add > 50e6'
	profile PYTHONMALLOC=malloc "$PYTHON" -c pass
	lacks logs/*.log 'code=python'
	# A release before 3.13 has no mimalloc, and so refuses to start.
	profile PYTHONMALLOC=mimalloc "$PYTHON" -c pass 2>err || true
	has logs/*.log 'code=python'
}

test_an_unknown_python_gets_native_frames() {
	for build in '"3.99.0 (main)"' '"3.11.0 (main)"' '"3.14.0a1 (main)"' '"3.13.1 (main)"; } void _Py_DecRefShared(void) {' \
		'"3.13.1 (main)"; } void _Py_NegativeRefcount(void) {'; do
		echo "void *PyType_Type, *PyCode_Type[] = {0, &PyType_Type};
			int Py_IsInitialized(void) { return 1; } long PyGILState_GetThisThreadState(void) { return 1; }
			const char *Py_GetVersion(void) { return $build; } void *malloc(unsigned long);
			int main(void) { return !malloc(1 << 20); }" | cc -rdynamic -x c - -o python
		profile ./python
		has logs/*.log 'code=python'
		sites
		holds sites.json 'site("main"; "bytes") == 1048576'
	done
}

test_embedded_python() {
	library=$("$PYTHON" -c 'import sysconfig; print("%(LIBDIR)s/libpython%(LDVERSION)s.so" % sysconfig.get_config_vars())')
	profile "$PROGRAMS/embedder" "$library"
	sites
	holds sites.json 'map(select(.frames[.site_frame] | .function == "embedded" and .line == 2)) |
		'"$MIB"' == 4 and any(.[].frames[]; .function == "run_script")' \
		'any(.kind == "python" and .frames[.site_frame].line == 3)' 'site("main"; "bytes") >= 2097152'
}

test_python_survives_greenlets_and_threads_that_outlive_it() {
	profile /usr/bin/python3 "$PLANTED" switches
	sites
	holds sites.json "$(at greenlet) | $MIB == 16"
	for _ in 1 2 3; do
		profile WALLPROF_STACKS=all "$PYTHON" "$PLANTED" daemons
	done
}

test_python_lines_in_a_window() {
	needs_x86
	for preload in "$LIBRARY" ''; do
		rm -f commands answers
		mkfifo commands answers
		LD_PRELOAD=$preload WALLPROF_OUT=$PWD/own/ "$PYTHON" "$PLANTED" serve <commands >answers &
		SERVER=$!
		exec 7>commands 8<answers
		same "$(head -c 1 <&8)" .
		tell before
		attach $SERVER
		tell one two
		detach
		tell after
		stop_server
		sites
		holds sites.json "$(at worker) | $MIB == 14"
		if [ "$preload" ]; then lacks logs/*.log 'code=python'; else has logs/*.log 'code=python'; fi
	done
}
