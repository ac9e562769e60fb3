# Whose resident memory is, and how it moves. owners.c, growth.c and families.c plant the sizes.

. "$ROOT/test/cases/memory.sh"
OWNERS=$PROGRAMS/owners GROWTH=$PROGRAMS/growth FAMILIES=$PROGRAMS/families
# resident FUNCTION KIND MIB
resident() { near "[.[] | select(.kind == \"$2\")] | site(\"$1\"; \"resident_bytes\")" "$3" 1; }
# A leak of 25 MiB a second is the first advice, with its site.
LEAKS='.advice[0] | .cause == "growth" and .site.function == "leak" and .remedy == "bound"'
RATE='[.processes[].growth_bytes_per_s] | max'

test_each_kind_of_memory_has_its_site() {
	profile "$OWNERS" kinds
	sites --sort resident
	holds sites.json "$(first_site allocate_and_fill_some)" "$(resident allocate_and_fill_some heap 24)" \
		"$(resident map_and_fill_half mmap 16)" "$(resident map_and_cut mmap 12)" "$(resident grow_by_mremap mmap 10)" \
		"$(resident move_the_break mmap 8)" "$(resident share_a_memfd shared 6)" "$(resident start_threads stack 14)" \
		"$(resident only_read mmap 0)"
	expect "$(near .memory.end.mapped_bytes 52 1)" "$(near .memory.end.held_bytes.estimate 0 1)" \
		"$(near .memory.end.unexplained_bytes 0 1)" ".memory.end | $PARTS_ADD_UP" "$(near .heap.peak_bytes.estimate 200 1)" \
		"$(near '.first_touch.pages.estimate * 4096' 24 1)" '.mapped_touch.time_ns.estimate > 0'
}

test_the_peak_is_split_however_brief_it_is() {
	for threads in '' two; do
		profile "$OWNERS" brief_peak $threads
		expect "$(near .memory.peak.live_bytes.estimate 72 1)" "$(near .memory.peak.mapped_bytes 40 1)" \
			"$(near '.memory.peak.rss_bytes - .processes[0].peak_rss_bytes' 0 1)" "$(near .memory.end.live_bytes.estimate 8 1)"
	done
}

test_a_slow_drain_leaves_the_peak_at_its_fullest() {
	profile WALLPROF_STACKS=all "$OWNERS" drains_slowly
	expect "$(near .memory.peak.live_bytes.estimate 96 4)" 'any(.advice[]; .cause == "peak" and .site.function == "enqueue")'
}

test_pages_that_are_given_back_or_left_to_a_child_count_as_touched() {
	profile "$OWNERS" given_back
	expect "$(near '.mapped_touch.pages.estimate * 4096' 24 1)" "$(near .memory.end.mapped_bytes 0 1)"
	profile "$FAMILIES" child_touches_first
	expect "$(near '.first_touch.pages.estimate * 4096' 16 1)"
}

test_a_mapping_made_in_a_loop_is_to_be_reused() {
	profile "$OWNERS" maps_again_and_again
	expect '.advice[0] | .cause == "refaults" and .remedy == "reuse" and .site.function == "mapped" and (.try | test("GLIBC") | not)'
}

test_growth_survives_a_shutdown_a_sawtooth_and_a_kill() {
	for ending in tidy sawtooth killed killed-thread; do
		profile "$GROWTH" leaks $ending || [ $? = 137 ]
		expect "$LEAKS" "$(near "$RATE" 25 12)"
		sites --sort growth
		holds sites.json "$(first_site leak)" "$(near 'site("leak"; "growth_bytes")' 12.5 3)"
	done
	profile "$GROWTH" leaks sawtooth-not
	expect 'all(.advice[]; .cause != "growth")' "$(near "$RATE" 0 5)"
}

test_a_leak_that_goes_to_swap_is_growth_and_no_refaults() {
	unshare -m true 2>err || skip 'no mount namespaces'
	touch status
	unshare -m sh -c 'mount --bind status /proc/$$/task/$$/status && exec "$@"' sh \
		env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/logs/" "$GROWTH" leaks_into_swap status
	expect "$LEAKS" "$(near "$RATE" 25 12)" "$(near .memory.end.swap_bytes 25 0)"
	lacks logs/*.log 'repeated_faults=[0-9]{4}'
}

test_a_table_loaded_before_a_kill_has_no_growth() {
	exits 137 profile "$GROWTH" loads_and_is_killed
	sites
	holds sites.json 'all(.[]; .growth_bytes.estimate < 1e6)'
}

test_a_pool_that_fills_up_grows_and_an_unseen_leak_is_unexplained() {
	profile "$GROWTH" fills_a_pool
	expect '.advice[0] | .cause == "growth" and .site.function == "mapped"' "$(near "$RATE" 25 12)"
	profile "$GROWTH" leaks_unseen
	expect '.advice[0] | .cause == "unexplained" and .site == null and (.try | startswith("perf "))' \
		"$(near .memory.end.unexplained_bytes 25 2)"
}

test_written_pages_of_a_private_file_have_their_site() {
	profile "$GROWTH" leaks_copies_of_a_file
	expect '.advice[0] | .cause == "growth" and .site.function == "mapped"' "$(near .memory.end.mapped_bytes 25 1)"
}

test_a_block_that_fills_without_calls_grows_until_it_is_full() {
	wallprof run -q -o logs -- "$GROWTH" fills_a_block 1000
	expect '.advice[0] | .cause == "growth" and .site.function == "scenario_fills_a_block"'
	sites --sort growth
	holds sites.json "$(near '.[0].resident_growth_bytes.estimate' 12.5 4)"
	rm -r logs
	wallprof run -q -o logs -- "$GROWTH" fills_a_block 25
	expect 'all(.advice[]; .cause != "growth")'
	rm -r logs
	wallprof run -q -o logs -- "$GROWTH" fills_a_block_after_a_while 25
	expect 'all(.advice[]; .cause != "growth")'
	profile "$GROWTH" fills_a_block 1000
	expect '.processes[0].growth_bytes_per_s != 0'
}

test_a_late_table_is_not_blamed_for_a_leak() {
	for step in 55 65 75 85; do
		profile "$GROWTH" loads_late $step
		expect "$LEAKS" "$(near "$RATE" 25 12)"
	done
}

test_a_death_in_a_late_rise_has_its_rate() {
	exits 137 "$BUILD/wallprof" run -o logs -- "$GROWTH" is_killed_as_it_rises
	tr -s '\n ' ' ' <err >words
	has words 'was killed.* rising by [0-9.]+ MiB a second'
}

test_pages_that_were_only_read_own_nothing_and_are_no_refaults() {
	profile "$OWNERS" reads_much_and_writes_little
	expect "$(near .memory.peak.live_bytes.estimate 24 1)" "$(near .memory.peak.mapped_bytes 0 1)"
	lacks logs/*.log 'repeated_faults=[0-9]{3}'
}

test_faults_count_where_mincore_shows_the_pages_at_once() {
	for shared in '' shared; do
		profile "$OWNERS" maps_what_is_there $shared
		expect "$(near '.mapped_touch.pages.estimate * 4096' 40 8)"
	done
}

test_unused_shared_memory_takes_none_of_the_heaps_faults() {
	profile "$OWNERS" maps_what_it_does_not_use
	expect "$(near '.first_touch.pages.estimate * 4096' 24 1)" "$(near '.mapped_touch.pages.estimate * 4096' 0 2)"
}

test_a_populated_or_copied_mapping_owns_its_peak() {
	for of_file in '' file; do
		profile "$OWNERS" unmaps_its_peak $of_file
		expect "$(near .memory.peak.mapped_bytes 96 1)" 'all(.advice[]; .cause != "unexplained")'
	done
}

test_sites_that_take_turns_make_no_peak() {
	profile "$OWNERS" takes_turns
	expect 'all(.advice[]; .cause != "peak")' '.advice[0].cause == "refaults"'
}

test_the_total_has_what_workers_hold_apart_and_at_once() {
	profile "$FAMILIES" separate_workers shared
	expect "$(near .memory.total_peak_bytes 76 6)"
	profile "$FAMILIES" separate_workers
	expect "$(near .memory.total_peak_bytes 28 6)"
	profile "$FAMILIES" parent_writes
	expect "$(near .memory.total_peak_bytes 100 6)" '.advice[0] | .cause == "copies" and .site.function == "load_table"'
}

test_memory_that_is_handed_over_counts_once() {
	profile "$FAMILIES" hands_over
	expect "$(near .memory.total_peak_bytes 52 6)"
}

test_a_parent_that_loads_anew_has_copied_nothing() {
	profile "$FAMILIES" parent_writes anew
	expect "$(near .memory.total_peak_bytes 100 6)" 'all(.advice[]; .cause != "copies")'
}

test_a_buffer_that_grows_by_copying_is_one_problem() {
	profile "$GROWTH" grows_by_copying
	expect '.advice[0].remedy == "reserve"' 'all(.advice[]; .cause != "growth")'
}

test_a_family_has_a_total_and_each_finding_its_process() {
	profile "$FAMILIES" workers read
	expect "$(near .memory.total_peak_bytes 52 5)" 'all(.advice[]; .cause != "copies")'
	profile "$FAMILIES" workers write
	expect "$(near .memory.total_peak_bytes 196 10)" '.advice[0] | .cause == "copies" and .site.function == "load_table"'
	profile "$FAMILIES" workers leak >pid
	expect "$(near .memory.peak.unexplained_bytes 0 2)"
	wallprof merge -o merged.log logs
	for _ in as_written merged; do
		expect "$LEAKS" ".advice[0].pid == $(cat pid) and .memory.pid == $(cat pid)" \
			"[.processes[] | select(.growth_bytes_per_s > 1e6).pid] == [$(cat pid)]"
		rm logs/*
		cp merged.log logs
	done
}

test_a_worker_that_comes_to_use_shared_memory_does_not_leak() {
	profile "$FAMILIES" shared_pool
	expect 'all(.advice[]; .cause != "growth")'
	profile "$FAMILIES" shared_pool leak >pid
	expect "$LEAKS" ".advice[0].pid == $(cat pid)"
}

test_workers_in_turn_hold_one_peak() {
	profile "$FAMILIES" workers_in_turn
	sites
	holds sites.json "$(near 'site("load_table"; "peak_bytes")' 48 1)" "$(near 'site("load_table"; "resident_bytes")' 48 1)"
	expect "$(near .memory.total_peak_bytes 52 5)"
}

# The files stand in for a cgroup with a limit of 64 MiB, which counts a kill while the program runs.
test_a_death_comes_first_with_what_the_cgroup_knows() {
	unshare -m true 2>err || skip 'no mount namespaces'
	mkdir -p groups/memory
	echo 67108864 | tee groups/memory.max >groups/memory/memory.limit_in_bytes
	printf 'oom 4\noom_kill 4\n' >groups/memory.events
	ln groups/memory.events groups/memory/memory.oom_control
	in_cgroup() { unshare -m sh -c 'mount --bind groups /sys/fs/cgroup && exec "$@"' sh "$BUILD/wallprof" run -o "$@"; }
	exits 0 in_cgroup alive -- "$GROWTH" leaks plain
	tr -s '\n ' ' ' <err >words
	has words 'limit of 64.0 MiB is at most 1\.[0-9]+ s away'
	exits 137 in_cgroup logs -- sh -c 'echo oom_kill 5 >groups/new; "$0" leaks killed & sleep 0.3; cat groups/new >groups/memory.events; wait $!' "$GROWTH"
	tr -s '\n ' ' ' <err >words
	has words 'wallprof: [^:]* growth \(pid [0-9]+\) was killed.* rising by 2[0-9.]+ MiB a second.* 64.0 MiB.* 1 OOM kill .* leak \(planted.h:[0-9]+\) .* The allocator cost'
}

test_a_folder_of_windows_is_a_time_series() {
	for preload in "$LIBRARY" ''; do
		rm -rf logs
		serve env LD_PRELOAD="$preload" WALLPROF_OUT="$PWD/own/"
		attach --every 0.2 $SERVER
		for _ in $(seq 40); do
			tell 'keep 1'
			sleep 0.03
		done
		detach
		stop_server
		expect '.processes | length > 3' '.advice[0].cause == "growth"' "$(near .heap.at_exit_bytes.estimate 40 1)"
	done
}

test_a_host_works_on_when_its_record_is_overwritten() {
	for seed in 1 2 3 4 5 6 7 8; do
		exits 0 profile WALLPROF_TRACE=1 WALLPROF_SPIKE_US=1 timeout 20 "$OWNERS" overwritten $seed
		has out unharmed
	done
}
