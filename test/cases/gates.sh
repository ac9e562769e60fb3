# diff on memory, faults and percentiles, and the gates that it refuses to judge.

# record DIRECTORY COMMAND...: adds a run.
record() {
	into=$1
	shift
	env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/$into/" "$@"
}

# write_log DIRECTORY PID KEYS [LINE...]: a process that starts at second PID and, unless the keys say otherwise,
# lasts for one.
write_log() {
	mkdir -p "$1"
	file=$1/$2.log header="wall.process version=1 pid=$2 start_ns=${2}000000000 $3"
	case $3 in *wall_ns=*) ;; *) header="$header wall_ns=1000000000" ;; esac
	shift 3
	printf '%s\n' "$header" "$@" 'wall.end complete=1 reason=exit' >"$file"
}

# node_line STAGE KEYS
node_line() { echo "wall.profile stage=$1 bucket=other total_ns=1 exclusive_ns=1 inclusive_ns=1 calls=1 kind=stage thread=0 $2"; }

# gives RESULT GATE BASE NEW
gives() {
	case $1 in failed) wanted=1 ;; *) wanted=0 ;; esac
	exits $wanted wallprof diff --format json --fail-on "$2" "$3" "$4"
	holds out ".gates[0].result == \"$1\""
}

# refuses GATE BASE NEW REASON
refuses() {
	exits 2 wallprof diff --format json --fail-on "$1" "$2" "$3"
	holds out '.gates[0] | .result == "not judged" and .change.difference == null' ".gates[0].reason | test(\"$4\")"
	has err "cannot judge .*$4"
}

# total METRIC: a filter for that row.
total() { echo "first(.changes[] | select(.row == \"total\" and .metric == \"$1\"))"; }

test_memory_gates_on_a_real_program() {
	record base "$PROGRAMS/gated" hold 16
	record again "$PROGRAMS/gated" hold 16
	record new "$PROGRAMS/gated" hold 48
	for metric in peak-rss peak-heap live-heap page-faults; do
		gives passed $metric=25% base again
		gives failed $metric=25% base new
		gives passed $metric=0% new base
	done
	exits 0 wallprof diff --format json base new
	holds out "$(total peak-heap) | [.base, .new] == [16 * 1048576, 48 * 1048576]" \
		"$(total live-heap) | [.base, .new] == [4 * 1048576, 12 * 1048576]" \
		"$(total peak-rss) | [28, (.new - .base) / 1048576, 36] | ascending" \
		"$(total page-faults) | [31, (.new - .base) * $(getconf PAGESIZE) / 1048576, 36] | ascending" \
		'[.changes[] | select(.row == "site" and .metric == "live-heap") | [.name, .new - .base]]
			== [["scenario_hold", 8 * 1048576]]'
	wallprof summary --format json new >summary.json
	holds out "$(total first-touch).new | . > 0 and (. - $(jq .first_touch.time_ns.estimate summary.json) | fabs) <= 1"
}

test_memory_gates_on_a_real_script() {
	wallprof run -q -o once -- sh -c '"$0" hold 32; :' "$PROGRAMS/gated"
	wallprof run -q -o twice -- sh -c '"$0" hold 32; "$0" hold 32; :' "$PROGRAMS/gated"
	gives passed peak-rss=10% once twice
	gives passed peak-heap=10% once twice
	gives failed live-heap=80% once twice
	gives failed page-faults=80% once twice
	gives passed page-faults=110% once twice
}

test_p99_of_a_real_program() {
	for _ in 1 2; do
		record rare "$PROGRAMS/gated" serve 1
		record often "$PROGRAMS/gated" serve 4
	done
	wallprof diff --format json --fail-on p99=10%@request rare often >out || same $? 1
	# One slow request in 200 lies beyond the percentile, and four do not.
	holds out '.gates[0] | .result | IN("failed", "inconclusive")' '.gates[0].change | [.base, 96e6, .new] | ascending'
}

test_a_raw_exit_leaves_no_final_rss_or_faults() {
	needs_x86
	wallprof run -q -o raw -- "$PROGRAMS/gated" leave 0
	gives passed allocations=0% raw raw
	refuses peak-rss=5% raw raw 'ran no exit handlers'
	refuses page-faults=5% raw raw 'ran no exit handlers'
}

test_each_run_of_many_processes_has_one_figure() {
	for first in 10 20; do
		write_log base $first 'wall_ns=5000000000 rss_bytes=100 minor_faults=1' 'wall.heap peak_bytes=10 live_bytes=1'
		write_log base $((first + 1)) "ppid=$first rss_bytes=$((first * 30)) minor_faults=20 major_faults=300" \
			"wall.heap peak_bytes=$((first * 10)) live_bytes=20"
		write_log base $((first + 3)) "ppid=$first rss_bytes=200 minor_faults=4000" 'wall.heap peak_bytes=50 live_bytes=300'
	done
	wallprof merge base >merged.log
	exits 0 wallprof diff --format json base merged.log
	holds out '[.base_runs, .new_runs] == [2, 1]' "$(total peak-rss) | [.base, .new] == [450, 450]" \
		"$(total peak-heap) | [.base, .new] == [160, 160]" "$(total live-heap) | [.base, .new] == [321, 321]" \
		"$(total page-faults) | [.base, .new] == [4321, 4321]"

	# A daemon has no parent among the logs.
	write_log launched 10 'run=7 minor_faults=4000'
	write_log launched 30 'run=7 ppid=1 minor_faults=1000'
	gives failed page-faults=15% base launched
	gives passed page-faults=16% base launched
}

test_a_gate_respects_sampling_and_the_spread() {
	heap() { write_log "$1" "$2" '' "$(node_line process bytes=1000000000)" \
		"wall.heap peak_bytes=${3}000000 peak_var=$4 live_bytes=${3}000000 live_var=$4"; }
	heap exact 10 100 0 && heap exact-more 10 120 0
	heap sampled 10 100 1e14 && heap sampled-more 10 120 1e14 && heap sampled-double 10 200 1e14
	for metric in peak-heap live-heap; do
		gives failed $metric=10% exact exact-more
		gives inconclusive $metric=10% sampled sampled-more
		gives failed $metric=10% sampled sampled-double
	done
	# A second run must not weaken that, and runs that agree by chance must not hide the sampling.
	heap sampled 20 100 1e14 && heap sampled-more 20 120 1e14 && heap sampled-double 20 225 1e14
	gives inconclusive peak-heap=10% sampled sampled-more
	gives failed peak-heap=10% sampled sampled-double

	for run in 10:100:90:121 20:102:150:120 30:98:100:119; do
		set -- $(echo $run | tr : ' ')
		write_log base $1 rss_bytes=$2 && write_log noisy $1 rss_bytes=$3 && write_log steady $1 rss_bytes=$4
	done
	gives inconclusive peak-rss=10% base noisy
	gives failed peak-rss=10% base steady
}

test_p99_is_that_of_each_run() {
	# requests DIRECTORY HISTOGRAM HISTOGRAM: three runs of two processes.
	requests() {
		for pid in 10 20 30; do
			write_log $1 $pid '' "wall.flat name=request inclusive_ns=1 max_ns=99999999 histogram=$2"
			write_log $1 $((pid + 1)) ppid=$pid "wall.flat name=request inclusive_ns=1 max_ns=99999999 histogram=$3"
		done
	}
	requests base 1048576:900 1048576:100
	requests rare 1048576:900 1048576:95,8388608:5
	requests tail 1048576:900 1048576:80,8388608:20
	requests next-bucket 1114112:900 1114112:100
	gives passed p99=10%@request base rare
	gives failed p99=10%@request base tail
	holds out '.gates[0].change | .row == "name" and ([8388608, .new, 8912896] | ascending)'
	gives inconclusive p99=1%@request base next-bucket
	refuses p99=10%@request base/10.log tail/11.log "two runs"
	write_log none 10 ''
	refuses p99=10%@request base none "new: 'request' is gone"
	refuses p99=10%@request none base "base: 'request' never ran"
	for gate in p99=10% p99=10%@nothing peak-rss=10%@request growth=10%; do
		exits 2 wallprof diff --fail-on $gate base base
		has err "fail-on $gate: "
	done
}

test_first_touch_and_live_bytes_are_listed_by_site() {
	# sites DIRECTORY TOUCH_MS LIVE_BYTES SMALL_CALLS
	sites() {
		for pid in 10 20; do
			write_log $1 $pid mode=full 'wall.module module=1 path=app build=1' \
				'wall.symbol module=1 offset=16 parent=0 function=big file=a.c line=1' \
				'wall.symbol module=1 offset=32 parent=0 function=small file=a.c line=2' \
				"$(node_line load "allocations=$(($4 + 1)) bytes=9000")" \
				'wall.sample stage=load bucket=allocation total_ns=1 events=1 samples=1 raw_ns=2000000 corrected_ns=2000000 squares_ns2=4e12 weight=1 thread=0' \
				"wall.heap live_bytes=$3" "wall.touch pages=1000 time_ns=${2}000000 processes=1" \
				"wall.site stage=load bucket=other allocations=1 bytes=1000 allocator_ns=1000000 touch_ns=${2}000000 live_bytes=$3 frames=1+10" \
				"wall.site stage=load bucket=other allocations=$4 bytes=8000 allocator_ns=1000000 frames=1+20"
		done
	}
	sites base 10 100 10
	sites new 80 500 1000
	exits 0 wallprof diff --format json base new
	holds out "$(total first-touch)"' | [.base, .new, .verdict] == [1e7, 8e7, "up"]' \
		"$(total headline) | [.base, .new] == [12e6, 82e6]" \
		'[.changes[] | select(.row == "node" and .metric == "headline") | [.name, .base, .new]] == [["load", 12e6, 82e6]]' \
		'[.changes[] | select(.row == "site") | .name] == ["big", "big", "big", "small"]' \
		'[.changes[] | select(.name == "big") | [.metric, .base, .new]] | sort
			== [["first-touch", 1e7, 8e7], ["headline", 11e6, 81e6], ["live-heap", 100, 500]]'
	gives failed first-touch=50%@load base new
	gives failed headline=50% base new
	gives passed headline=0% new base
}

test_what_was_not_measured_is_null_and_is_not_judged() {
	write_log full 10 'rss_bytes=100 minor_faults=5' 'wall.heap peak_bytes=10' 'wall.touch processes=1'
	cp -r full partly
	write_log partly 11 'ppid=10 mode=coarse stacks=off'
	wallprof merge partly >partly.log
	for metric in allocator-time first-touch headline peak-rss peak-heap live-heap page-faults; do
		refuses $metric=5% full partly "new: $metric was not measured"
		refuses $metric=5% partly.log full "base: $metric was not measured"
		holds out "$(total $metric)"' | .base == null and .new != null and .ratio == null and .verdict == "not measured"'
	done
	exits 0 wallprof diff full partly
	has out '^  peak-rss +100 B +- +not measured$'
}

test_a_counter_keeps_its_gate_under_a_metrics_name() {
	write_log base 10 minor_faults=1 'wall.counter name=page-faults kind=count count=1 total=10 max=10'
	write_log new 10 minor_faults=1 'wall.counter name=page-faults kind=count count=1 total=20 max=20'
	gives failed page-faults=5% base new
}

test_a_run_that_ended_early_is_not_judged() {
	record base "$PROGRAMS/gated" end never
	exits 137 record killed "$PROGRAMS/gated" end signal
	refuses allocations=5% base killed 'new: gated .* did not complete'
	refuses allocations=5% killed base 'base: gated .* did not complete'
	for way in exit _exit quick_exit exit_group; do
		exits 3 record $way "$PROGRAMS/gated" end $way
		refuses allocations=5% base $way 'new: gated .* exited with status 3'
	done
	wallprof merge exit >exit.log
	refuses allocations=5% base exit.log 'exited with status 3'
	gives passed allocations=5% exit _exit
	exits 0 wallprof diff base killed
}

test_a_script_may_hide_a_failure_or_expect_one() {
	# script DIRECTORY JOB_KEYS HELPER_KEYS
	script() {
		write_log $1 10 'exe=/bin/sh cpu_ns=1 wall_ns=9000000000'
		write_log $1 11 "exe=/$1/job ppid=10 $2"
		write_log $1 12 "exe=/bin/grep ppid=10 cpu_ns=5 $3"
	}
	script base cpu_ns=100 ''
	script hidden 'cpu_ns=1 status=1' ''
	script expected cpu_ns=100 status=1
	refuses allocations=5% base hidden 'new: job .* status 1'
	refuses allocations=5% expected hidden 'new: job .* status 1'
	gives passed allocations=5% base expected
	write_log old 10 'exe=/old status=1'
	write_log new 10 'exe=/new status=1'
	gives passed allocations=5% old new
}

test_lost_data_is_not_judged() {
	record base "$PROGRAMS/lives" scaled 100
	mkdir cut headless damaged
	head -n 3 base/*.log >cut/a.log
	record headless "$PROGRAMS/lives" scaled 100
	tail -n +2 base/*.log >headless/a.log
	sed '/stage=steady/s/allocations=1000/allocations=x/' base/*.log >damaged/a.log
	for case in 'cut:cut off' 'headless:start is missing' 'damaged:malformed line'; do
		refuses allocations=5% base "${case%:*}" "new: .*${case#*:}"
		wallprof merge "${case%:*}" >merged.log
		refuses allocations=5% base merged.log "new: .*${case#*:}"
	done
	cp -r base twice
	cp base/*.log twice/copy.log
	gives passed allocations=0% base twice

	overflow='node table overflow (131072 a thread, 1024 deep): the rest is in the (overflow) row'
	sed "1a wall.warning text=$(echo "$overflow" | sed 's/ /%20/g')" base/*.log >full.log
	refuses allocations=5%@steady base full.log 'node table overflow'
	gives passed allocations=5% base full.log
}

test_hidden_work_is_not_judged() {
	record base "$PROGRAMS/gated" hold 16
	record own "$HOSTS/own_malloc" >out
	refuses allocations=5% base own 'new: .* not seen'
	holds out "$(total allocations).new == null"
	gives passed peak-rss=5% base own
	record dropped env -u LD_PRELOAD "$PROGRAMS/gated" hold 16
	write_log waited 10 'cpu_ns=1000000 rss_bytes=100 minor_faults=1 children_cpu_ns=900000000'
	for gate in allocations=5% peak-rss=5% time=5%; do
		refuses $gate base dropped 'new: .* not seen'
		refuses $gate base waited 'new: .* not seen'
	done
}

test_what_is_gone_is_not_judged() {
	record base "$PROGRAMS/lives" scaled 100
	record new "$PROGRAMS/lives" scaled 120
	refuses allocations=5%@old base new "new: 'old' is gone"
	exits 2 wallprof diff --fail-on allocations=0% --fail-on time=5%@old base new
	has out '^allocations=0% .* failed$'

	write_log key-1 10 '' 'wall.counter name=retries kind=count key=1 count=1 total=1 max=1'
	write_log key-2 10 '' 'wall.counter name=retries kind=count key=2 count=1 total=1 max=1'
	gives passed 'retries[1]=0%' key-1 key-2
	refuses 'retries[1]=0%' key-1 new 'is gone'
	refuses retries=0% key-1 new 'is gone'
}

test_stale_runs_do_not_hide_a_regression() {
	# job DIRECTORY PID PROGRAM_BUILD LIBRARY_BUILD ALLOCATIONS
	job() { write_log $1 $2 "exe=/job build=$3" "wall.module module=1 path=/libjob.so build=$4" \
		"$(node_line process allocations=$5)"; }
	for pid in 10 20 30 40; do job base $pid a a 100; done
	cp -r base program && job program 50 b a 120
	cp -r base library && job library 50 a b 120
	refuses allocations=5% base program 'different builds of /job'
	gives inconclusive allocations=5% base library
	holds out 'warns("different builds of /libjob.so")' '.gates[0].reason | contains("one is over the limit")'

	# Each of these runs rebuilds its program.
	for pid in 10 20; do
		write_log rebuilt $pid 'exe=/job build=a'
		write_log rebuilt $((pid + 1)) "exe=/job build=b ppid=$pid"
	done
	gives passed allocations=5% base rebuilt
}

test_both_sides_look_through_the_same_wrappers() {
	cat >job.c <<-'END'
		#include <stdlib.h>
		static void *pool_alloc(size_t size) { return malloc(size); }
		static void steady(void) { for (int i = 0; i < 500; i++) free(pool_alloc(64)); }
		static void added(void) { for (int i = 0; i < 50; i++) free(pool_alloc(64)); }
		int main(int argc, char **argv) { steady(); if (argc > 1) added(); }
	END
	cc -g job.c -o job
	record base WALLPROF_STACKS=all ./job
	record new WALLPROF_STACKS=all ./job more
	record blind WALLPROF_STACKS=off ./job more
	moved='[.changes[] | select(.row == "site" and .metric == "allocations") | [.name, .new - .base, .verdict]]'
	exits 0 wallprof diff --format json base new
	holds out "$moved"' == [["added", 50, "new"]]'
	exits 0 wallprof diff --format json new base
	holds out "$moved"' == [["added", -50, "vanished"]]'
	exits 0 wallprof diff --format json base blind
	holds out "$moved == []"
}

test_the_text_of_diff_fits_80_columns() {
	long=a-stage-with-a-name-that-is-long-enough-to-fill-most-of-a-line
	for pid in 10 20; do
		write_log base $pid "rss_bytes=1000$pid" "$(node_line $long bytes=1)"
		write_log new $pid "rss_bytes=9000$pid" "$(node_line $long bytes=999)" \
			"wall.warning text=$long%20$long"
	done
	exits 2 wallprof diff --fail-on peak-rss=5% --fail-on page-faults=5% base new
	has out "^node $long\$"
	has out '^  bytes +1 B +999 B +\+998 B +\+99800% +up$'
	between 60 "$(LC_ALL=C.UTF-8 wc -L <out)" 80
}

test_bash_completes_the_gates() {
	PATH=$BUILD:$PATH bash -c '. "$0"; COMP_WORDS=(wallprof diff --fail-on ""); COMP_CWORD=3; _wallprof wallprof
		printf "%s\n" "${COMPREPLY[@]}"' "$ROOT/tools/packaging/wallprof.bash" >gates
	has gates '^peak-rss=$'
	write_log base 10 ''
	for gate in $(cat gates); do
		wallprof diff --fail-on "${gate}5%" base base >out 2>&1 || :
		lacks out 'neither a metric'
	done
}

test_the_recipe_for_ci() {
	. "$ROOT/test/cases/release.sh"
	# commit KEPT_MIB PASSING_MIB LEAKED_BLOCKS
	commit() {
		cat >app.c <<-END
			#include <stdlib.h>
			#include <string.h>
			void *volatile block;
			int main(void)
			{
				block = memset(malloc($1 << 20), 1, $1 << 20);
				free(block = memset(malloc($2 << 20), 1, $2 << 20));
				for (int i = 0; i < 2000; i++)
					if (block = malloc(100), i >= $3)
						free(block);
			}
		END
		rm -f app example.sh
		git add app.c Makefile
		git -c user.name=test -c user.email=test@example.invalid commit -qm "$*"
	}
	git init -q
	echo 'app:' >Makefile
	commit 16 1 0
	git update-ref refs/remotes/origin/main HEAD
	commit 16 2 0
	run_examples decisions
	commit 16 1 1000
	if (run_examples decisions) 2>/dev/null; then fail 'a leak of 100 KB passed'; fi
	has out '^live-heap=.* failed'
	commit 16 16 0
	if (run_examples decisions) 2>/dev/null; then fail 'twice the memory passed'; fi
	has out '^peak-rss=20% .* failed'
}

# window DIRECTORY NUMBER MILLISECONDS CALLS HEAP_BYTES: of a parent, and of a child that makes as many calls.
window() {
	mkdir -p $1
	for pid in 7 8; do
		printf '%s\n' "wall.process version=1 pid=$pid ppid=$((pid - 1)) run=$2 image_start_ns=$pid start_ns=${2}000000000$pid \
wall_ns=${3}000000 heap_bytes=$5 rss_bytes=$5 minor_faults=$4 mode=full" 'wall.module module=1 path=app build=1' \
			'wall.symbol module=1 offset=16 parent=0 function=serve file=a.c line=1' \
			"$(node_line serve "allocations=$4 bytes=1000000")" "wall.heap peak_bytes=$5 live_bytes=$5" \
			"wall.site stage=serve bucket=other allocations=$4 live_bytes=$5 frames=1+10" 'wall.end complete=1 reason=window'
	done >$1/$2.log
}

# workers DIRECTORY NUMBER COUNT HEAP_BYTES: they start and end in that window.
workers() {
	for pid in $(seq ${2}01 $((${2}00 + $3))); do
		printf '%s\n' "wall.process version=1 pid=$pid ppid=7 run=$2 image_start_ns=${2}0000000$pid start_ns=${2}0000000$pid \
wall_ns=1000 mode=full" "wall.heap peak_bytes=$4 live_bytes=$4" 'wall.end complete=1 reason=window'
	done >>$1/$2.log
}

test_what_ended_workers_left_is_compared_by_rate() {
	window base 1 3000 3000 100 && workers base 1 30 1000
	for side in same:1000 more:3000; do
		for number in 1 2; do window ${side%:*} $number 500 500 100 && workers ${side%:*} $number 5 ${side#*:}; done
	done
	gives failed live-heap=20% base more
	gives passed live-heap=20% base same
	gives passed live-heap=20% same base
}

test_windows_are_compared_by_rate_and_by_level() {
	window base 1 3000 3000 100
	window short 1 400 800 300
	# The last of these is too brief to weigh much.
	window many 1 1000 1001 90 && window many 2 1000 1000 95 && window many 3 1000 1000 98 && window many 4 1 0 100
	for gate in allocations=5% allocations=5%@serve page-faults=5% peak-rss=5% peak-heap=5% live-heap=5%; do
		gives failed $gate base short
		gives failed $gate many short
		gives passed $gate base many
		gives passed $gate many base
	done
	exits 0 wallprof diff --format json base short
	holds out '(.window_ns / 1e6 | round) == 3000' \
		'[.changes[] | select(.metric == "allocations") | [.base, .new | round]] == [range(3) | [6000, 12000]]'
	exits 0 wallprof diff --format json many short
	holds out '[.changes[] | select(.metric == "live-heap") | [.base, .new]] == [range(2) | [200, 600]]'
	refuses time=5% base short 'only its length'
	write_log whole 10 ''
	refuses allocations=5% base whole 'new: windows'
	refuses allocations=5% whole base 'new: windows'
}

test_a_gate_that_cannot_rule_out_a_doubling_is_not_judged() {
	heap() { write_log $1 10 'rss_bytes=9000000' "$(node_line process bytes=1000000000)" \
		"wall.heap period_bytes=500000 live_bytes=$2 live_var=$3"; }
	heap small 4000 0 && heap large 50000000 1e13
	refuses live-heap=10% small small WALLPROF_STACKS=all
	gives inconclusive live-heap=10% large large
	refuses time=10% small small 'two runs'
	for run in 10:100 20:900; do write_log wild ${run%:*} rss_bytes=${run#*:}; done
	refuses peak-rss=10% wild wild 'more runs'
}

test_a_size_takes_an_absolute_limit() {
	write_log base 10 'rss_bytes=1048576 minor_faults=1' && write_log new 10 'rss_bytes=3145728 minor_faults=1'
	gives passed peak-rss=2MiB base new
	gives passed peak-rss=2048KiB base new
	gives failed peak-rss=2047KiB base new
	exits 2 wallprof diff --fail-on page-faults=1KiB base new
}

test_gates_go_by_the_codes_of_warnings() {
	warned() { write_log new 10 rss_bytes=1 'wall.heap live_bytes=0' "wall.warning $*"; }
	write_log base 10 rss_bytes=1 'wall.heap live_bytes=0'
	for code in threads unrouted bypassed from-a-later-release; do
		warned code=$code text=reworded
		refuses allocations=5% base new reworded
	done
	warned code=unrouted text=reworded && gives passed peak-rss=5% base new
	warned code=injected text=reworded && refuses live-heap=5% base new reworded
	gives passed allocations=5% base new
	warned code=clock text=reworded && refuses time=5% base new reworded
	for old in 'threads that found no room in the record were not profiled' \
		'some allocator calls could not be routed, and are not seen: those of libx.so' \
		'libx.so comes before wallprof, so its calls are not seen: put libwallprof.so first in LD_PRELOAD'; do
		text=$(echo "$old" | sed 's/ /%20/g')
		warned text=$text && refuses allocations=5% base new "$old"
		warned code=setting text=$text && gives passed allocations=5% base new
	done
}

test_merged_logs_that_overlap_are_refused() {
	for pid in 10 20 30; do write_log all $pid '' "$(node_line process allocations=1)"; done
	mkdir both
	wallprof merge -o both/first.log all/10.log all/20.log
	wallprof merge -o both/second.log all/20.log all/30.log
	for command in summary merge 'diff all'; do
		exits 2 wallprof $command both
		has err 'shares 1 of its processes'
	done
}

test_noise_does_not_bury_a_change() {
	for pid in 10 20; do
		write_log base $pid "rss_bytes=${pid}0" "$(node_line load allocations=10)"
		write_log new $pid "rss_bytes=${pid}1" "$(node_line load allocations=20)"
	done
	exits 0 wallprof diff base new
	has out '^  allocations .* up$'
	lacks out inconclusive
	has out '^No clear change in .*peak-rss'
	exits 0 wallprof diff --top 0 base new
	has out '^  peak-rss .* inconclusive$'
}
