# Call sites, the heap and symbols.

sites() { wallprof sites --format json "$@" >sites.json 2>err; }

test_every_stack_makes_sites_and_heap_exact() {
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" known
	sites logs
	holds sites.json 'site("temporaries"; "allocations") == 200000 and site("buffers"; "bytes") == 1e8' \
		'site("temporaries"; "short_lived") > 190000 and site("inlined_helper"; "short_lived") == 0' \
		'site("inlined_helper"; "at_exit_bytes") == 3e6 and site("grower"; "at_exit_bytes") == 0' \
		'site("grower"; "peak_bytes") == 8e6 and site("buffers"; "peak_bytes") == 0'
	expect '.heap.peak_bytes | .low == .high and .estimate >= 11e6 and .estimate < 11.01e6' \
		'.heap.at_exit_bytes.estimate | . >= 3e6 and . < 3.01e6' \
		'any(.heap.sizes[]; .up_to_bytes == 128 and .allocations.estimate == 200000)'
	wallprof sites --sort peak --stage hold logs >out
	same "$(awk 'NR > 2 && NR < 5 { print $1 }' out | xargs)" 'grower inlined_helper'
	wallprof sites --sort bytes --view bottom-up --function keeper logs >out
	has out '^ keeper '
	lacks out temporaries
	for view in top-down:'^ +scenario_known' nodes:'^hold ' sizes:'128 B +200k'; do
		wallprof sites --sort bytes --view "${view%%:*}" logs >out
		has out "${view#*:}"
	done
}

test_stacks_that_look_alike_are_told_apart() {
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" twins
	under() { echo "[.[] | select(any(.frames[]; .function == \"$1\")) | .bytes.estimate] | add"; }
	sites logs
	holds sites.json "$(under castor) == 5 * 40000" "$(under pollux) == 5 * 2000"
	sites --stage again logs
	holds sites.json "$(under castor) == 2 * 40000"
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" realigned
	sites logs
	holds sites.json "$(under deeper) == 40000" "$(under shallower) == 4000"
}

test_sampled_sites_are_near_the_truth() {
	profile WALLPROF_PERIOD=128 "$PROGRAMS/heap" known
	sites logs
	# Five standard deviations, at the longest period.
	holds sites.json 'site("buffers"; "bytes") / 1e8 - 1 | fabs < 0.37' 'site("grower"; "bytes") == 8e6'
}

test_gcc_clang_and_separate_debug_files_give_inlined_frames() {
	source=$ROOT/test/programs/heap.c
	line=$(grep -n 'the line that the test' "$source" | cut -d: -f1)
	for compiler in gcc clang 'gcc -no-pie -Wl,--build-id=none'; do
		$compiler -D_GNU_SOURCE -I"$ROOT/lib/include" -O2 -g -rdynamic -pthread "$source" -o heap
		objcopy --only-keep-debug heap heap.debug
		objcopy --strip-debug --add-gnu-debuglink=heap.debug heap
		profile WALLPROF_STACKS=all ./heap known
		sites --sort at-exit logs
		holds sites.json ".[0].frames | .[0].function == \"inlined_helper\" and .[0].line == $line
			and (.[0].file | endswith(\"heap.c\")) and .[1].function == \"keeper\""
	done
}

test_a_changed_binary_gives_offsets_unless_the_log_was_symbolized() {
	cp "$PROGRAMS/heap" program
	profile ./program known
	mv logs first
	profile ./program known
	wallprof merge --symbolize -o whole.log.gz logs first
	cp "$PROGRAMS/scopes" program
	sites logs
	has err 'program has been rebuilt'
	holds sites.json 'every(.[].frames[] | select(.module == "program"); .function | startswith("program+0x"))'
	rm program
	sites whole.log.gz
	same "$(cat err)" ''
	holds sites.json '[.[] | select(.frames[0].function == "grower" and .bytes.estimate > 0) | .bytes.estimate] == [16e6]'
}

test_a_plugin_that_replaces_another_keeps_its_own_name() {
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" plugins "$PROGRAMS"
	sites logs
	holds sites.json 'site("first"; "bytes") == 3 * 100016 and site("second"; "bytes") == 3 * 104096'
	expect 'node("in plugin").calls == 6'
}

test_sites_survive_sigkill() {
	exits 137 profile WALLPROF_STACKS=all "$PROGRAMS/lives" killed
	sites logs
	holds sites.json 'site("churn"; "allocations") == 123456'
}

test_the_order_of_sites_decides_their_callers_and_columns() {
	profile WALLPROF_STACKS=all "$PROGRAMS/page" leaks
	for order in bytes calls; do
		wallprof sites --wrappers --sort $order logs >out
		has out "^shared_by_three_callers .* with_the_most_$order$"
	done
	sites --sort growth logs
	holds sites.json '[.[:3][].frames[].function | select(test("^(leak|map_)"))] == ["leak", "map_pages", "leak_addresses"]' \
		'site("leak_addresses"; "resident_growth_bytes") < site("leak_addresses"; "growth_bytes") / 100'
	wallprof sites --sort bytes --view top-down --function map_pages logs >out
	lacks out scenario_leaks
	for view in flat top-down; do
		for order in time:allocator calls:allocations at-exit:exit 'growth:resident growth'; do
			script -qec "stty cols 80; NO_COLOR=1 '$BUILD/wallprof' sites --view $view --sort ${order%:*} logs" /dev/null | tr -d '\r' >out
			between 40 "$(LC_ALL=C.UTF-8 wc -L <out)" 80
			same "$(grep -c '^call' out)" 1
			has out "^call.* ${order#*:}"
			lacks out '\.\.\.'
		done
	done
}

test_the_summary_of_bare_logs_has_rss_over_time_and_each_process() {
	profile sh -c '"$0" leaks; true' "$PROGRAMS/page"
	wallprof summary logs >out
	has out '^RSS +▁.*█  up to (7|8)[0-9.]+ MiB'
	has out '^page +[0-9]+ +8[0-9.]+ MiB +[0-9.]+ MiB/s'
}

test_rust_names_are_demangled() {
	needs_rustc
	echo '#[inline(never)] fn fill() -> Vec<u8> { vec![1; 9_000_000] }
		fn main() { std::hint::black_box(fill()); }' >demo.rs
	rustc -g -O demo.rs
	profile ./demo
	sites logs
	holds sites.json 'site("demo::fill"; "bytes") == 9e6'
}
