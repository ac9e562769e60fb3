# The figures of real logs add up, in any mixture. The tool under test also asserts what must hold of any log.

BALANCE='def within(whole): . <= whole * 1.0001 + 2;
	def total(f): [f // 0] | add // 0;
	. as $all | .summary as $s
	| [($s.nodes | total(.[].allocator_ns.estimate) | within($s.allocator.time_ns.estimate)),
	   ($s.allocator.time_ns.estimate | within($s.nodes | total(.[].allocator_ns.estimate))),
	   ($s.nodes | total(.[].first_touch_ns.estimate) | within($s.first_touch.time_ns.estimate)),
	   ($s.headline.time_ns.estimate | within($s.headline.working_ns)),
	   ($s.first_touch.pages.estimate + $s.mapped_touch.pages.estimate | within($s.page_faults.minor)),
	   ($s.heap.at_exit_bytes.estimate | within($s.heap.peak_bytes.estimate * ($s.processes | length))),
	   ($s.memory.end.rss_bytes | within($s.memory.total_peak_bytes)),
	   ([$s.nodes[] | select(.path != []) as $node | $s.nodes[] | select(.path == $node.path[:-1] and $node.kind == "leaf") as $parent
	     | $node.inclusive_ns.estimate | within($parent.inclusive_ns.estimate + $parent.other_threads_ns)] | all),
	   ($all.sites | map(select(.kind == "heap")) as $heap
	     | ($heap | total(.[].allocator_ns.estimate) | within($s.allocator.time_ns.estimate + ($heap | length))),
	       ($heap | total(.[].allocations.estimate) | within($s.allocator.allocations + ($heap | length))),
	       ($heap | total(.[].bytes.estimate) | within($s.allocator.bytes + ($heap | length))),
	       ($heap | total(.[].peak_bytes.estimate) | within($s.heap.peak_bytes.estimate + ($heap | length))))]'

test_parts_stay_within_their_wholes() {
	number=0
	while read -r program scenario; do
		number=$((number + 1))
		env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/all/$number/" "$PROGRAMS/$program" $scenario >/dev/null
	done <<-END
		owners kinds
		owners brief_peak
		families workers_in_turn
		causes small_calls
		causes refaults
		causes stalls
		memory arenas
		trims on_request
		touches medium
	END
	for seed in $(seq 12); do
		chosen=$(ls -d all/* | awk -v seed="$seed" 'BEGIN { srand(seed) } rand() < 0.3 || NR == seed % 9 + 1')
		wallprof summary --format json --top 0 $chosen >summary.json 2>err
		wallprof sites --format json $chosen >sites.json 2>err
		jq -s "{summary: .[0], sites: .[1]} | $BALANCE" summary.json sites.json >balance.json
		[ "$(jq all balance.json)" = true ] || fail "$(jq -c . balance.json) for" $chosen
	done
}

# Ticks find 100 ms in all. The small stage has no hit, so timing gives it 3 ms, which the other must leave it.
test_a_stage_is_scaled_to_the_process() {
	. "$ROOT/test/cases/timing.sh"
	write_log sampled "$(ticks 250)" "$(hits work 25)" "$(stratum malloc 1000 100 8 900000)" \
		'wall.profile stage=small bucket=other kind=stage calls=1 exclusive_ns=9000000 inclusive_ns=9000000 allocations=1000 thread=0' \
		"$(stratum malloc 1000 100 8 3000 | sed s/=work/=small/)"
	expect '(.allocator.time_ns | ms | round) == 100' '([.nodes[].allocator_ns.estimate] | add / 1e6 | round) == 100'
}

test_a_few_threads_without_ticks_are_not_left_out() {
	. "$ROOT/test/cases/timing.sh"
	write_log sampled "$(ticks 250)" "$(hits work 1)" "$(stratum malloc 1000 100 8 64000)" \
		'wall.thread thread=1 threads=1 thread_ns=80000000 cpu_ns=80000000'
	expect '(.allocator.time_ns | ms) == 64'
}
