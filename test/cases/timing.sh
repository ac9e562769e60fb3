# Allocator time against known truths, and the choice of method. See docs/estimators.md for the rules.

# write_log MODE [LINE...]: one thread that ran for a second, and made 1,000 requests in a stage.
write_log() {
	mode=$1
	shift
	mkdir -p logs
	printf '%s\n' "wall.process version=1 pid=1 mode=$mode wall_ns=1000000000 cpu_ns=1000000000 thread_ns=1000000000" \
		'wall.profile stage=process bucket=other calls=1 exclusive_ns=0 inclusive_ns=1000000000 thread=0' \
		'wall.profile stage=work bucket=other kind=stage calls=1 exclusive_ns=1000000000 inclusive_ns=1000000000 allocations=1000 thread=0' \
		"$@" 'wall.end complete=1' >logs/a.log
}

# stratum OPERATION CALLS SAMPLES WEIGHT NS: each sample took NS.
stratum() {
	echo "wall.sample stage=work bucket=allocation op=$1 class=small events=$2 samples=$3 weight=$4" \
		"corrected_ns=$(($3 * $5)) squares_ns2=$(($3 * $5 * $5)) calibration_ns=1 thread=0"
}

# watched WATCHED_MS WAITED_MS: the observer looked each millisecond, and the thread ran for the rest of its second.
watched() {
	echo "wall.thread thread=0 threads=1 thread_ns=1000000000 looks=$1 watched_ns=${1}000000" \
		"ran_ns=$((1000 - $2))000000 waited_ns=$(($2 * 1000000))"
}

# hits STAGE COUNT [PROBE_NS]
hits() { echo "wall.observed stage=$1 bucket=other hits=$2 allocator_ns=${2}000000 squares_ns2=${2}e12 probe_ns=${3:-0} thread=0"; }

test_sampled_time_is_the_calls_times_their_mean_in_each_stratum() {
	# That is 100 x 50 us and 900 x 100 us for malloc, and 1,000 x 20 us for free.
	write_log sampled "$(stratum malloc 100 100 1 50000)" "$(stratum malloc 900 90 8 100000)" "$(stratum free 1000 50 16 20000)"
	expect '.allocator | .method == "sampled" and .time_ns.estimate == 115e6 and .time_ns == .sampled_ns and .observed_ns == null' \
		'.allocator.operations | [.malloc.estimate, .free.estimate] == [95e6, 20e6]' \
		'.allocator.share.estimate * 1000 | round == 115' \
		'node("work") | .allocator_ns.estimate == 115e6 and .exclusive_ns.estimate == 885e6' '.warnings == []'
	# The samples have no spread, which leaves 1.96 times the 2% doubt on the 110 ms that were sampled.
	expect '.allocator.time_ns | [.estimate - .low, .high - .estimate] | map(. / 1e4 | round) == [431, 431]'
}

test_the_mode_decides_between_full_and_none() {
	write_log full "$(stratum malloc 1000 1000 1 40000)"
	expect '.allocator | .method == "full" and .time_ns.estimate == 40e6' 'node("work").method == "full"'
	for mode in noalloc coarse; do
		write_log $mode
		expect '.allocator | [.method, .time_ns, .share, .allocations] == ["none", null, null, 1000]'
	done
}

test_the_observer_is_chosen_on_hits_coverage_and_waits() {
	# Sampled timing says 52 ms. Each limit is tried from both sides. With 90% seen, 54 hits stand for 60 ms.
	while read -r count watched_ms waited_ms method ms; do
		write_log sampled "$(stratum malloc 1000 100 8 52000)" "$(watched "$watched_ms" "$waited_ms")" "$(hits work "$count")"
		expect ".allocator | .method == \"$method\" and (.time_ns | ms) == $ms and (.sampled_ns | ms) == 52" \
			"node(\"work\") | .method == \"$method\" and (.allocator_ns | ms) == $ms and (.exclusive_ns | ms) == 1000 - $ms"
	done <<-END
		50 1000   0 observer 50
		49 1000   0 sampled  52
		54  900   0 observer 60
		54  899   0 sampled  52
		50 1000 199 observer 50
		50 1000 200 sampled  52
	END
}

test_each_row_chooses_its_method_and_the_observers_cost_is_taken_out() {
	write_log sampled "$(stratum malloc 1000 100 8 52000)" "$(watched 1000 0)" "$(hits work 40 4000000)" "$(hits process 20)"
	expect 'node("work") | .method == "sampled" and (.allocator_ns | ms) == 52 and (.observed_ns | ms) == 36' \
		'.allocator | .method == "observer" and (.time_ns | ms) == 56' '.warnings == []'
}

test_methods_that_disagree_are_a_warning() {
	write_log sampled "$(stratum malloc 1000 100 8 52000)" "$(watched 1000 0)" "$(hits work 200)"
	expect '(.allocator.time_ns | ms) == 200' 'warns("20.0% by watching from outside, 5.2% by timing a sample")'
}

build_sleeper() {
	flags="-D_GNU_SOURCE -I$ROOT/lib/include -O1 $ROOT/test/programs/sleeper.c"
	cc $flags -DPLUGIN -shared -fPIC -o sleeper.so
	cc $flags -o sleeper
}

# The floor is the naps that were asked for, and the ceiling is the program's own reading. The thousandths allow for
# the rate of wallprof's clock.
test_an_allocator_that_sleeps_is_timed() {
	build_sleeper
	BEHIND=$PWD/sleeper.so
	eventually profile WALLPROF_MODE=full ./sleeper naps
	expect 'node("naps") | .method == "full" and .allocations == 200' \
		"node(\"naps\").allocator_ns.estimate as \$ns | $(cat out) | [.calls * .nap_ns, \$ns, .total_ns * 1.002] | ascending"

	# Here some calls are not timed, and none can be taken for longer than the longest.
	eventually profile WALLPROF_PERIOD=128 ./sleeper naps
	has logs/*.log '^wall.sample stage=naps .* weight=[2-9] '
	expect 'node("naps").method == "sampled"' \
		"node(\"naps\").allocator_ns.estimate as \$ns | $(cat out) | [.calls * .nap_ns, \$ns, .calls * .longest_ns * 1.002] | ascending"
}

# While the call lasts, its share of the run tends to one, however slow or busy the machine is.
test_the_observer_sees_a_call_that_has_not_returned() {
	build_sleeper
	mkfifo input
	"$BUILD/wallprof" run -q -o logs --allocator "$PWD/sleeper.so" -- ./sleeper stuck <input &
	exec 3>input
	mostly_inside() { (expect '[.wall_ns / 2, node("inside").observed_ns.estimate] | ascending'); }
	eventually mostly_inside
	exec 3>&-
	wait $!
	expect '[1, node("inside").observed_ns.estimate, .wall_ns * 1.002] | ascending' 'node("outside").observed_ns.estimate == 0'
}

test_observed_and_unobserved_runs_add_up() {
	write_log sampled "$(stratum malloc 1000 100 8 52000)" "$(watched 1000 0)" "$(hits work 60)"
	mv logs/*.log observed.log
	write_log sampled "$(stratum malloc 1000 100 8 400000)"
	sed 's/ pid=[0-9]*/ pid=2/' logs/*.log >bare.log
	rm logs/*.log
	wallprof merge -o logs/merged.log observed.log bare.log
	expect '.allocator | (.time_ns | ms) == 460 and (.sampled_ns | ms) == 452'
}
