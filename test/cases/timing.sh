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
	echo "wall.sample stage=work bucket=allocation op=$1 events=$2 samples=$3 weight=$4" \
		"corrected_ns=$(($3 * $5)) squares_ns2=$(($3 * $5 * $5)) calibration_ns=1 thread=0"
}

# ticks COUNT: so many ticks of 4 ms found the thread running, in its second of CPU time.
ticks() { echo "wall.thread thread=0 threads=1 thread_ns=1000000000 cpu_ns=1000000000 looks=$1 watched_ns=$(($1 * 4))000000"; }

# hits STAGE COUNT [PROBE_NS]
hits() {
	echo "wall.observed stage=$1 bucket=other op=free hits=$2 allocator_ns=$(($2 * 4))000000 squares_ns2=$(($2 * 16))e12" \
		"probe_ns=${3:-0} thread=0"
}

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

# Timing says 100 ms, to about 2 ms. 25 hits would say the same, to 19 ms.
test_ticks_are_chosen_where_they_disagree_with_timing_and_were_fair() {
	while read -r count looks method ms; do
		write_log sampled "$(stratum malloc 1000 100 8 100000)" "$(ticks "$looks")" "$(hits work "$count")"
		expect ".allocator | .method == \"$method\" and (.time_ns | ms | round) == $ms and (.sampled_ns | ms) == 100" \
			"node(\"work\") | .method == \"$method\" and (.exclusive_ns | ms | round) == 1000 - $ms"
	done <<-END
		25 250 sampled  100
		33 250 sampled  100
		40 250 observer 160
		17 250 sampled  100
		12 250 observer  48
		40 225 observer 178
		40 100 sampled  100
		99 900 sampled  100
	END
}

test_ticks_are_chosen_where_timing_is_the_less_certain() {
	spread='wall.sample stage=work bucket=allocation op=malloc events=1000 samples=100 weight=8 corrected_ns=1e7 squares_ns2=9e13 thread=0'
	write_log sampled "$spread" "$(ticks 250)" "$(hits work 26 4000000)"
	expect '.allocator | .method == "observer" and (.time_ns | ms) == 100 and (.observed_ns | ms) == 100'
}

test_one_chance_hit_does_not_decide_a_small_row() {
	write_log sampled "$(stratum malloc 1000 100 8 20)" "$(ticks 250)" "$(hits work 1)"
	expect 'node("work") | .method == "sampled" and .allocator_ns.estimate == 20000'
}

# The looks of an older observer sampled a thread's life, of which these saw nine tenths.
test_an_older_observer_keeps_its_figure() {
	write_log sampled "$(stratum malloc 1000 100 8 52000)" \
		'wall.thread thread=0 threads=1 thread_ns=1000000000 looks=900 watched_ns=900000000 ran_ns=900000000' \
		'wall.observed stage=work bucket=other hits=184 allocator_ns=184000000 squares_ns2=184e12 probe_ns=4000000 thread=0'
	expect '.allocator | .method == "observer" and (.time_ns | ms | round) == 200 and (.sampled_ns | ms) == 52'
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
	eventually profile WALLPROF_MODE=full ./sleeper
	expect 'node("naps") | .method == "full" and .allocations == 200' \
		"node(\"naps\").allocator_ns.estimate as \$ns | $(cat out) | [.calls * .nap_ns, \$ns, .total_ns * 1.002] | ascending"

	# Here some calls are not timed, and none can be taken for longer than the longest.
	eventually profile WALLPROF_PERIOD=128 ./sleeper
	has logs/*.log '^wall.sample stage=naps .* weight=[2-9] '
	expect "node(\"naps\").sampled_ns.estimate as \$ns | $(cat out) | [.calls * .nap_ns, \$ns, .calls * .longest_ns * 1.002] | ascending"
}

needs_ticks() {
	profile "$PROGRAMS/ticks" stalls >out
	grep -q '^wall.thread.* looks=' logs/*.log || skip 'the kernel shows no tick'
}

# The allocator spins for a known CPU time in a few of many cheap calls, which timed samples all but surely miss.
test_every_long_stall_has_its_time_and_its_site() {
	cc -D_GNU_SOURCE -I"$ROOT/lib/include" -O1 -DPLUGIN -shared -fPIC "$ROOT/test/programs/ticks.c" -o stalling.so
	needs_ticks
	BEHIND=$PWD/stalling.so profile "$PROGRAMS/ticks" stalls >out
	expect 'node("stalls") | .method == "observer" and ([200, (.allocator_ns | ms), 330] | ascending)' \
		'node("calm").allocator_ns | ms < 50' '.allocator.operations | (.malloc | ms) > 200 and (.free | ms) < 50' \
		'.allocator.slowest[:6] | every(.[]; .frames[1].function == "stall" and .duration_ns > 20e6 and .duration_ns < 45e6)'
	wallprof sites --format json logs >sites.json
	holds sites.json '[.[] | select(.frames[1].function == "stall") | .allocator_ns | ms] | add > 200'
}

test_sleep_on_a_lock_is_told_from_time_on_a_cpu_and_from_a_pause() {
	cc -D_GNU_SOURCE -I"$ROOT/lib/include" -O1 -DPLUGIN -shared -fPIC "$ROOT/test/programs/ticks.c" -o stalling.so
	needs_ticks
	BEHIND=$PWD/stalling.so
	profile "$PROGRAMS/ticks" stopped
	expect '.wall_ns > 1e9 and .headline.working_ns < 1.1 * .cpu_ns and .allocator.time_ns.estimate < 1.2 * .cpu_ns'
	profile "$PROGRAMS/ticks" own_sleeps
	expect '.headline.working_ns < 1.1 * .cpu_ns and all(.advice[]; .cause != "contention")'
	[ "$(nproc)" -ge 2 ] || skip 'one core'
	# A wait counts only while a core is free, and a busy machine may leave none.
	waits_are_found() {
		profile "$PROGRAMS/ticks" waits
		(expect '[200, (.allocator.asleep_ns | ms), 450] | ascending' '(node("waiter").allocator_ns | ms) > 200' \
			'.headline.working_ns == .cpu_ns + .allocator.asleep_ns.estimate')
	}
	eventually waits_are_found
}

test_a_time_namespace_has_ticks_and_may_be_left() {
	needs_ticks
	unshare --time --monotonic 1000 --fork true 2>err || skip 'no time namespaces'
	rm -r logs
	exec 5</proc/self/ns/time
	unshare --time --monotonic 1000 --fork env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/logs/" "$PROGRAMS/ticks" leaves_namespace
	expect 'every(node("before"), node("after"); .observed_ns.estimate > 0)'
}

# The count of system calls stands for the cost, since it does not depend on the machine's speed.
test_small_reallocs_of_a_large_buffer_are_cheap_and_counted() {
	cc -D_GNU_SOURCE -shared -fPIC -x c - -o calls.so <<-'END'
		#include <dlfcn.h>
		#include <stdio.h>
		#include <sys/syscall.h>
		static long count;
		long syscall(long number, long a, long b, long c, long d, long e, long f) {
			static __typeof__(syscall) *real;
			if (!real) real = dlsym(RTLD_NEXT, "syscall");
			count += number == SYS_mincore;
			return real(number, a, b, c, d, e, f);
		}
		__attribute__((destructor)) static void report(void) { dprintf(1, "%ld\n", count); }
	END
	BEHIND=$PWD/calls.so profile "$PROGRAMS/ticks" appends >out
	between 1 "$(cat out)" 20000
	expect '[1e6, .allocator.allocations, 1e6 + 9] | ascending' '[61e6, .heap.peak_bytes.estimate, 66e6] | ascending' \
		'.first_touch.pages.estimate <= .page_faults.minor and .first_touch.pages.estimate > 0.8 * .page_faults.minor'
	wallprof sites --format json logs >sites.json
	holds sites.json 'site("scenario_appends"; "bytes") / 32e12 - 1 | fabs < 0.1'
}

test_runs_with_and_without_ticks_add_up() {
	write_log sampled "$(stratum malloc 1000 100 8 52000)" "$(ticks 250)" "$(hits work 15)"
	mv logs/*.log ticks.log
	write_log sampled "$(stratum malloc 1000 100 8 400000)" "$(ticks 0)"
	sed 's/ pid=[0-9]*/ pid=2/' logs/*.log >none.log
	rm logs/*.log
	wallprof merge -o logs/merged.log ticks.log none.log
	expect '.allocator | .method == "sampled" and (.time_ns | ms) == 452'
}
