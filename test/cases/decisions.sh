# diff and allocators.

# runs DIRECTORY SCALE COUNT: each run is a shell with a child.
runs() {
	for _ in $(seq "$3"); do
		LD_PRELOAD=$LIBRARY WALLPROF_OUT=$1/ sh -c "'$PROGRAMS/lives' scaled $2 && :"
	done
}

test_counts_gate_on_single_runs() {
	runs base 100 1
	runs new 120 1
	exits 0 wallprof diff --fail-on allocations=15% --fail-on allocations=0%@steady --fail-on rows=20% base new
	for gate in allocations=5% bytes=1% rows=19% allocations=50%@new; do
		exits 1 wallprof diff --fail-on $gate base new
	done
	exits 0 wallprof diff --fail-on allocations=0% new base
	exits 2 wallprof diff --format json --fail-on time=0% base new
	holds out '.gates[0].result == "not judged" and .base_runs == 1' \
		'[.changes[] | select(.row == "node" and .metric == "allocations") | [.name, .verdict]] == [["new", "new"], ["old", "vanished"]]'
	exits 0 wallprof diff --format markdown base new
	has out '^\| counter \| rows \|  \| 100 \| 120 \|'
	for gate in allocations nothing=5% time=5%@nowhere; do
		exits 2 wallprof diff --fail-on $gate base new
	done
}

test_headerless_logs_gate_on_what_they_measured() {
	sample=$ROOT/test/logs/headerless-sampled.log
	wallprof merge "$sample" "$sample" >two.log
	exits 0 wallprof diff --fail-on allocations=0% "$sample" two.log
	exits 2 wallprof diff --fail-on bytes=1% "$sample" two.log
}

# write_runs DIRECTORY MILLISECONDS...
write_runs() {
	directory=$1 pid=0
	shift
	mkdir "$directory"
	for ms; do
		pid=$((pid + 1))
		printf 'wall.process version=1 pid=%d start_ns=1 wall_ns=%d000000\nwall.end complete=1\n' $pid "$ms" >"$directory/$pid.log"
	done
}

test_time_gates_on_the_spread_between_runs() {
	write_runs base 100 102 98 101
	write_runs slow 120 123 118 121
	write_runs noisy 90 170 95 130
	exits 1 wallprof diff --fail-on time=10% base slow
	exits 0 wallprof diff --fail-on time=30% base slow
	has out 'time=30% .* passed'
	exits 0 wallprof diff --fail-on time=10% base noisy
	has out 'time=10% .* inconclusive'
}

test_runs_are_process_trees() {
	runs base 100 3
	runs new 100 2
	wallprof merge base >merged.log
	exits 0 wallprof diff --format json base new
	holds out '[.base_runs, .new_runs] == [3, 2]'
	exits 0 wallprof diff --format json merged.log new
	holds out '[.base_runs, .new_runs] == [1, 2]' 'every(.changes[]; .row != "counter")'
}

test_allocators_checks_each_one() {
	exits 0 wallprof allocators --runs 3 --format json --allocator jemalloc --allocator libm.so.6 -- "$PROGRAMS/scopes" tree
	holds out '[.allocators[].name] == ["glibc", "control", "jemalloc", "libm.so.6"]' \
		'.allocators[2] | ([0, .ratio.low, .ratio.estimate, .ratio.high] | ascending)
			and .peak_rss_bytes.estimate > 1e6 and .stages[0].name == "build"' \
		'.allocators[3].problem | contains("not in use")'
	exits 2 wallprof allocators -- false
	has err 'the command failed'
	exits 2 wallprof allocators -- "$HOSTS/own_malloc"
	has err 'own malloc'
}

test_a_mistake_costs_no_file() {
	cp "$ROOT/test/logs/version-1.log" a.log
	echo precious >kept
	exits 2 wallprof export -f jsonl -o kept absent.log
	exits 2 wallprof export -f jsonl -o a.log a.log
	exits 2 wallprof report -o ./a.log a.log
	cmp a.log "$ROOT/test/logs/version-1.log"
	mkdir mine
	exits 127 env WALLPROF_OUT=mine "$BUILD/wallprof" run -- ./absent
	same "$(cat kept) $(ls -d mine)" 'precious mine'
}

test_diff_names_the_site_that_grew() {
	export WALLPROF_STACKS=all
	runs base 100 1 && runs new 300 1
	exits 0 wallprof diff --format json base new
	holds out '[.changes[] | select(.row == "site" and .metric == "allocations") | [.name, .new - .base, .verdict]]
		== [["churn", 2000, "up"]]'
}
