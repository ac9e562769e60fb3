# Reading logs, and what is made of them.

SAMPLE=$ROOT/test/logs/headerless-sampled.log
STORED=$ROOT/test/logs/version-1.log

json() { wallprof summary --format json "$@" 2>err; }

test_a_headerless_log() {
	json "$SAMPLE" >sample.json
	holds sample.json '.wall_ns == 10148931 + 29177118 + 14435674 and .allocator.bytes == null' \
		'node("boolean") | .calls == 2 and .inclusive_ns.estimate == 29177118 + 14435674' \
		'node("import/point") | .calls == 20000 and .inclusive_ns.estimate == (32008 / 157 * 20000 | round)' \
		'node("import/point").allocator_ns.estimate == (2327 / 126 * 20000 | round)' \
		'node("import").allocator_ns.estimate == 0 and node("import/march").inclusive_ns.estimate == 8837855' \
		'[.counters[] | select(.name == "decision.adaptive_calls").total] == ["1100", "367", "367", "366"]'
}

test_perf_lines_replace_within_a_file_and_merge_across_files() {
	printf 'perf a=1\nperf a=5\nperf max_b=7\nperf c_max=2\n' >one
	printf 'perf a=18446744073709551614\nperf max_b=3\nperf c_max=9\n' >two
	json one two >both.json
	holds both.json '[.counters[].total] == ["18446744073709551615", "9", "7"]'
}

# The programs that wrote the stored logs are not here, and libc may be another build.
LOG_WARNINGS='[.warnings[] | select(contains(": its frames ") | not)]'

test_a_log_of_version_1_opens_whole() {
	json "$STORED" >stored.json
	holds stored.json "$LOG_WARNINGS == []" '(.processes | length) == 7' \
		'node("build/parse") | [.calls, .allocations, .bytes] == [3, 3000, 72000]' \
		'counter("visited").total == "2002000" and (.spikes | length) == 32 and name("frame").p50_ns > 0' \
		'node("app/submit").other_threads_ns > 0 and .heap.peak_bytes.estimate > 0 and (.timeline | length) > 0'
}

# The counts are those of the scenarios `pinned` and `growth` in test/programs/memory.c.
test_a_log_of_version_1_with_memory_opens_whole() {
	json "$ROOT/test/logs/version-1-memory.log" >stored.json
	holds stored.json "$LOG_WARNINGS == []" '(.processes | length) == 2' \
		'.allocator.allocations == (1 + 65536 + 524288) + (1 + 64 + 2 * 256)' \
		'[4 + 96 + 16 + 64, .first_touch.pages.estimate / 256, 4 + 96 + 2 * 16 + 64] | ascending' \
		'any(.advice[]; .cause == "growth")'
}

# It has the scenarios "kinds" and "leaks killed" of the test programs, and a script that keeps 100,000 strings.
test_a_log_of_version_1_with_owners_opens_whole() {
	json "$ROOT/test/logs/version-1-owners.log" >stored.json
	holds stored.json '[.processes[].complete] | sort == [false, true, true]' \
		'.advice[0].cause == "growth"' '[.processes[].growth_bytes_per_s] | any(. / 1048576 - 25 | fabs < 5)'
	wallprof sites --format json "$ROOT/test/logs/version-1-owners.log" >stored.json
	holds stored.json '[.[].kind] | unique == ["heap", "mmap", "python", "shared", "stack"]' \
		'any(.[]; .kind == "python" and .frames[.site_frame].line == 1 and .allocations.estimate > 50000)'
}

# It has "parent_writes", "hands_over" and "unmaps_its_peak" of the test programs, run in turn. The most that
# any held is twice 48 MiB, and the second's shared memory was not there at the time.
test_a_log_of_version_1_with_families_opens_whole() {
	json "$ROOT/test/logs/version-1-family.log" >stored.json
	holds stored.json '(.processes | length) == 5' '.memory.peak.mapped_bytes == 96 * 1048576' \
		'.memory.total_peak_bytes / 1048576 - 100 | fabs < 5'
}

# The log gives this site growth_bytes=-82328313, with a standard error of 8% of that.
test_a_negative_estimate_shows_its_margin() {
	wallprof sites --top 0 "$ROOT/test/logs/version-1-memory.log" >sites
	has sites ' -78\.5 MiB ±16%'
}

# In each window, test/programs/server.c was told "churn 200000", "keep 8", and "request 40" twice.
test_windows_of_version_1_open_whole() {
	json "$ROOT/test/logs/version-1-window.log" >preloaded.json
	json "$ROOT/test/logs/version-1-injected.log" >injected.json
	for window in preloaded.json injected.json; do
		holds $window '[.processes[] | [.reason, .complete]] == [["window", true]]' \
			'.allocator.allocations == 200000 + 8 + 2 * 11 and .first_touch.pages.estimate == (8 + 2 * 40) * 256'
	done
	holds preloaded.json "$LOG_WARNINGS == []" '(.spikes | length) == 2'
	holds injected.json "$LOG_WARNINGS | length == 1" 'warns("started without wallprof")'
}

test_files_as_people_save_them() {
	for log in "$SAMPLE" "$STORED"; do
		json "$log" >clean
		holds clean '.wall_ns > 0'
		for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'G' 's/^wall/12:00:01 app[7]: wall/' \
			'a wall.future x=1\nperf is fine' 's/^wall\..*/& future=1  /'; do
			sed "$change" "$log" >changed
			json changed >changed.json
			cmp changed.json clean || fail "$change"
		done
		gzip <"$log" | json - >changed.json
		cmp changed.json clean
	done
}

test_bad_input_is_named() {
	head -c 3000 "$STORED" >cut
	json cut >cut.json
	holds cut.json 'warns("cut off") and .processes[0].complete == false'
	sed '3s/calls=0/calls=x/' "$SAMPLE" >bad
	json bad >bad.json
	has err 'bad:3: malformed.*calls=x'
	: >empty
	sed 's/version=1/version=2/' "$STORED" >newer
	head -c 5000000 /dev/zero | tr '\0' x >long
	for pair in empty:empty newer:'version 2 is newer' "$LIBRARY":binary /dev/zero:binary long:'4 MiB' \
		absent:'No such file' tmp:'no wallprof logs'; do
		exits 2 wallprof summary "${pair%%:*}"
		has err "${pair#*:}"
	done
}

test_merging_is_associative_and_loses_nothing() {
	profile "$PROGRAMS/scopes" categories
	mv logs c
	wallprof merge "$STORED" "$SAMPLE" >ab.log
	wallprof merge "$STORED" -o a.log
	wallprof merge "$SAMPLE" c -o bc.log.gz
	# Sums of fractions are rounded when they are written.
	rough='walk(if type == "object" and has("estimate") then .estimate / 1e4 | round else . end) | del(.warnings)'
	json "$STORED" "$SAMPLE" c >direct.json
	holds direct.json '(.processes | length) == 8'
	jq "$rough" direct.json >direct
	for inputs in 'ab.log c' 'bc.log.gz a.log'; do
		json $inputs >grouped.json
		jq "$rough" grouped.json | jq -s --slurpfile direct direct '[., $direct] | map([.. | scalars]) | transpose
			| map(select(.[0] != .[1] and ((.[0] | type) != "number" or (.[0] - .[1] | fabs) > 1)))' >differences
		holds differences '. == []'
	done
}

test_a_process_counts_once_beside_its_merged_log() {
	wallprof merge "$STORED" >merged.log
	for inputs in "$STORED merged.log" "merged.log $STORED" 'merged.log merged.log'; do
		json $inputs >twice.json
		holds twice.json 'node("build/parse").calls == 3 and (.processes | length) == 7 and warns("already read")'
	done
}

test_names_stay_text() {
	profile "$PROGRAMS/scopes" names
	expect 'node("other/allocation").bytes == 1 and node("process/other").bytes == 3' \
		'any(.nodes[]; .path == ["a b=c%d/e"]) and counter("\u001b[31m\n").total == "1"'
	for command in summary spikes 'export --format folded' 'diff --format markdown logs'; do
		wallprof $command logs >out
		has out '[a-z]'
		lacks out "$(printf '\033')"
		iconv -f utf-8 -t utf-8 out >/dev/null
	done
	wallprof summary --format csv logs >out
	has out "^\"'=1\+1,\"\"x\"\"\",stage,1,"
	wallprof report -o - logs >out
	has out 'img src=x'
	lacks out '<img'
}

test_views_sort_and_filter() {
	json --filter 'look*' "$STORED" >filtered.json
	holds filtered.json '[.nodes[].path | join("/")] == ["", "build", "build/parse", "build/parse/lookup", "build/parse/lookup/inner"]'
	json --sort calls --top 2 "$STORED" >sorted.json
	holds sorted.json '[.names[].calls] == [15000, 15000]'
	exits 2 wallprof summary --sort size "$STORED"
	has err 'valid values are time'
}

test_folded_stacks_sum_to_the_summary() {
	json "$STORED" >stored.json
	wallprof export --format folded --value bytes "$STORED" >folded
	total=$(awk '{ sum += $NF } END { printf "%d", sum }' folded)
	holds stored.json ".allocator.bytes == $total"
}

# Each of the 100,000 calls takes 1 µs, or 0.4 µs. By chance, the sampler takes more or fewer than the due 100.
test_the_cause_of_time_does_not_depend_on_how_many_samples_were_taken() {
	mkdir logs
	while read -r samples ns slow_ns cause; do
		cat >logs/a.log <<-END
			wall.process version=1 pid=1 mode=sampled wall_ns=120000000 cpu_ns=120000000 thread_ns=120000000
			wall.thread thread=0 threads=1 thread_ns=120000000 slow_ns=$slow_ns
			wall.profile stage=process bucket=other total_ns=120000000 calls=1 exclusive_ns=120000000 inclusive_ns=120000000 mode=sampled kind=scope allocations=100000 thread=0
			wall.sample stage=process bucket=allocation events=100000 samples=$samples corrected_ns=$((samples * ns)) squares_ns2=$((samples * ns * ns)) weight=1000 op=malloc class=small thread=0
			wall.touch processes=1
			wall.end complete=1
		END
		expect "[.advice[].cause] == [\"$cause\"]" ".advice[0].text | test(\" $((ns / 10))(.0)? ms\")"
	done <<-END
		70 1000 70000000 slow-calls
		130 1000 130000000 slow-calls
		70 400 0 small-calls
	END
}
