# First touch. Pages are compared with the faults that the program counted itself. Their time needs a real clock, so
# its accuracy is for `make bench`.

# touches SCENARIO TOLERANCE [VARIABLE=VALUE...]
touches() {
	scenario=$1 tolerance=$2
	shift 2
	profile "$@" "$PROGRAMS/touches" "$scenario" >truth.json
	pages=$(jq .pages truth.json)
	expect "(.first_touch.pages.estimate - $pages | fabs) <= $tolerance * $pages + 64"
}

test_touched_pages_are_the_kernels_count_on_each_allocator() {
	for BEHIND in '' libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
		for scenario in large never_freed sparse other_thread; do
			touches $scenario 0.02
		done
		touches medium 0.02 WALLPROF_STACKS=all
	done
}

test_sampled_blocks_stand_for_the_others() {
	# Five standard deviations, at the longest period.
	touches medium 0.3
	expect '.first_touch.pages | .low < .estimate and .estimate < .high'
}

test_a_page_that_two_blocks_share_is_first_touch_only_if_the_program_faults_it() {
	for BEHIND in '' libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
		touches unused_ends 0.02 WALLPROF_STACKS=all
		touches used_ends 0.02 WALLPROF_STACKS=all
	done
}

test_a_block_that_mremap_grows_counts_each_page_once() { touches grown 0.02; }

test_a_huge_page_is_one_fault() {
	grep -qE '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled || skip 'no huge pages'
	touches huge_pages 0.1
}

test_glibcs_huge_pages_stay_on() {
	grep -qF '[madvise]' /sys/kernel/mm/transparent_hugepage/enabled || skip 'no huge pages on request'
	export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
	[ "$("$PROGRAMS/owners" uses_one_byte)" = huge ] || skip 'glibc gets no huge pages'
	for _ in $(seq 40); do
		same "$(profile "$PROGRAMS/owners" uses_one_byte)" huge
	done
}

test_faults_that_are_not_first_touch_are_left_out() {
	profile "$PROGRAMS/touches" own_mapping >truth.json
	expect '.page_faults.minor > 30' '[0, .first_touch.pages.estimate, 16] | ascending'
	# glibc writes a header on each of these pages, so the fault is the allocator's own.
	profile "$PROGRAMS/touches" small >truth.json
	expect '.page_faults.minor > 25000' '[0, .first_touch.pages.estimate, 16] | ascending'
}

test_first_touch_is_charged_to_the_stage_and_site_that_allocated() {
	profile "$PROGRAMS/touches" large >truth.json
	expect 'node("make").first_touch_ns.estimate / .first_touch.time_ns.estimate > 0.99' \
		'node("fill").first_touch_ns.estimate == 0' \
		'(.headline.time_ns.estimate - .allocator.time_ns.estimate - .first_touch.time_ns.estimate | fabs) < 2'
	profile "$PROGRAMS/touches" never_freed >truth.json
	for order in '' '--sort first-touch'; do
		wallprof sites --format json $order logs >sites.json
		holds sites.json '.[0] | .frames[.site_frame].function == "make_block"' \
			'site("make_unused"; "first_touch_ns") < site("make_block"; "first_touch_ns") / 1000'
	done
}

test_first_touch_adds_up_in_merge_and_reaches_every_export() {
	profile "$PROGRAMS/touches" large >truth.json
	mv logs first
	profile "$PROGRAMS/touches" large >truth.json
	wallprof merge -o both.log first logs
	wallprof summary --format json both.log >both.json
	holds both.json ".first_touch.pages.estimate / $(jq .pages truth.json) | . > 1.98 and . < 2.02"
	made=$(wallprof summary --format json logs | jq '.nodes[] | select(.path == ["make"]) | .first_touch_ns.estimate')
	wallprof export --format folded --value first-touch logs >out
	between $((made - 2)) "$(sed -n 's/^process;make //p' out)" $((made + 2))
	wallprof export --format jsonl logs | jq -s . >rows.json
	holds rows.json "map(select(.path == \"make\").first_touch_ns) == [$made]"
	wallprof summary --format csv logs >out
	has out 'first_touch_ns,first_touch_ns_low,first_touch_ns_high'
	has out "^make,.*,$made,"
}

test_the_observer_finds_first_touch_in_a_killed_process() {
	"$BUILD/wallprof" run -q -o logs -- sh -c 'echo $$ >pid; exec "$0" passing_peak never' "$PROGRAMS/memory" &
	is_seen() { (expect '.memory.end.live_bytes.estimate > 100e6'); }
	eventually is_seen
	kill -9 "$(cat pid)"
	wait $! || true
	expect '[96 * 256 - 64, .first_touch.pages.estimate, 96 * 256 + 256] | ascending'
}

test_first_touch_is_not_measured_without_stacks_or_in_an_old_log() {
	profile WALLPROF_STACKS=off "$PROGRAMS/touches" large >truth.json
	expect '.first_touch == {pages: null, time_ns: null}' '.headline.share == null' '.page_faults.minor > 40000'
	wallprof summary logs >out
	has out 'not measured'
	rm logs/*
	cp "$ROOT"/test/logs/version-1.log logs
	expect '.first_touch.pages == null and .memory.end == null and .page_faults.minor == null'
}

test_a_sandbox_that_kills_for_mincore_costs_only_first_touch() {
	status=0
	"$PROGRAMS/sandbox" no_mincore true || status=$?
	[ $status != 77 ] || skip 'no seccomp'
	exits 0 "$PROGRAMS/sandbox" no_mincore "LD_PRELOAD='$LIBRARY' WALLPROF_OUT=logs/ exec '$PROGRAMS/touches' large"
	expect '.first_touch.pages == null' 'warns("mincore")' '.allocator.allocations >= 4'
}

test_waiting_shells_dilute_neither_the_time_nor_the_share() {
	profile sh -c "sh -c \"'$PROGRAMS/causes' refaults; true\"; true"
	expect '.processes | length >= 3' '.elapsed_ns <= 1.01 * (.processes | map(.wall_ns) | max)' \
		'.wall_ns > 2.5 * .elapsed_ns' '.headline.working_ns < 1.2 * .elapsed_ns'
}
