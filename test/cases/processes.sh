# Logs and records on disk; run, recover and top.

test_a_child_has_its_own_log_and_counts() {
	profile "$PROGRAMS/lives" fork
	wallprof summary --by process --format json logs >parts.json
	holds parts.json '[.parts[] | node("serve").allocations] | sort == [7, 1001]' \
		'.processes | every(.[]; .pid > 0) and (.[0].pid == .[1].ppid or .[1].pid == .[0].ppid)'
	profile "$HOSTS/exec_self" >out
	expect '[.processes[].reason] | sort == ["exec", "exit"]'
	same "$(ls -A logs | wc -l)" 2
}

test_a_killed_process_is_recovered() {
	exits 137 profile "$PROGRAMS/lives" killed
	counted='node("load/row") | .allocations == 123456 and .open'
	expect "$counted" '[.processes[].complete] == [false] and warns("incomplete")'
	exits 0 wallprof recover logs
	same "$(ls logs)" "$(basename "$(cat out)")"
	expect "$counted" '[.processes[].complete] == [false]'
}

test_by_default_the_record_is_out_of_sight() {
	mkdir here
	cd here
	status=0
	LD_PRELOAD=$LIBRARY "$HOSTS/exit_sigterm" >../out || status=$?
	same "$status $(ls -A)" '143 '
	wallprof summary . >../out 2>&1
	has ../out 'killed or crashed'
	cd ..
	wallprof recover >out
	has out '/here/wallprof.exit_sigterm.[0-9]+.log'
}

test_recover_keeps_the_name_that_was_asked_for() {
	mkdir logs
	touch logs/exit_sigterm.txt
	exits 143 env LD_PRELOAD="$LIBRARY" WALLPROF_OUT=logs/%e.txt "$HOSTS/exit_sigterm"
	wallprof recover logs >out
	same "$(cat out)" logs/exit_sigterm.1.txt
}

test_a_damaged_record_is_refused() {
	exits 143 profile "$HOSTS/exit_sigterm"
	record=$(echo logs/*.record)
	head -c 65536 "$record" >whole
	for damage in 'head -c 5000 whole' 'tr wall WALL <whole' '{ head -c 3500 whole; yes | head -c 60000; }'; do
		eval "$damage" >"$record"
		exits 2 wallprof recover logs
		has err refused
		same "$(ls logs)" "$(basename "$record")"
	done
}

test_output_names_and_planted_files() {
	echo precious >victim
	ln -s victim fixed.log
	for _ in 1 2; do profile WALLPROF_OUT=fixed.log "$PROGRAMS/scopes" tree; done
	same "$(cat victim) $(ls fixed* | xargs)" 'precious fixed.1.log fixed.2.log fixed.log'
	profile WALLPROF_OUT=%e-%h-%p.txt "$PROGRAMS/scopes" tree
	ls "scopes-$(uname -n)"-[0-9]*.txt >out
}

test_output_trouble_costs_one_warning() {
	exits 0 profile WALLPROF_OUT=/proc/none/ "$PROGRAMS/scopes" tree
	same "$(wc -l <err)" 1
	for blocks in 0 1 100; do
		(ulimit -f $blocks && profile "$PROGRAMS/scopes" tree 2>&1 && echo fine) | cat >out
		same "$(wc -l <out) $(tail -n 1 out)" '2 fine'
	done
}

test_memory_that_malloc_does_not_explain_is_reported() {
	profile "$PROGRAMS/lives" mmap
	expect 'warns("came from mmap")'
	profile "$PROGRAMS/scopes" rss
	expect '.warnings == []'
}

test_run_passes_everything_through() {
	echo input | exits 7 wallprof run -o logs -- sh -c 'cat; echo noise >&2; (kill -9 $(sh -c "echo \$PPID")); exit 7'
	same "$(cat out)" input
	has err noise
	has err 'The allocator cost .*% of'
	expect 'any(.processes[]; .complete == false) and any(.processes[]; .exe | endswith("/cat"))'
	exits 143 wallprof run -q -- "$HOSTS/exit_sigterm"
	exits 127 wallprof run -- ./absent
	exits 0 env LD_PRELOAD=libm.so.6 "$BUILD/wallprof" run --allocator jemalloc -- sh -c 'echo $LD_PRELOAD'
	has out 'libwallprof.so .*libjemalloc.so.2 libm.so.6$'
	has err ' on jemalloc$'
	exits 2 wallprof run --allocator absent -- true
}

test_run_forwards_signals() {
	"$BUILD/wallprof" run -q -- sh -c 'trap "exit 9" TERM; touch ready; while :; do sleep 0.05; done' &
	eventually test -e ready
	kill $!
	exits 9 wait $!
}

test_run_says_what_it_cannot_see() {
	echo 'int main(void) { return 3; }' | cc -static -x c - -o static
	exits 3 wallprof run -- ./static
	has err 'statically linked'
	exits 0 wallprof run -- "$HOSTS/own_malloc"
	has err 'own malloc'
}

test_top_and_the_observer_see_a_running_process() {
	"$BUILD/wallprof" run -q -o logs -- "$PROGRAMS/lives" linger stop &
	launcher=$!
	trap 'touch stop' EXIT
	# With no hits at all the interval still has an upper end, so it is the lower one that shows them.
	observed() { (expect 'node("linger").observed_ns.low > 0 and (.timeline | length) > 8'); }
	eventually observed
	wallprof top --once logs >out
	has out '^  linger +\* '
	wallprof top --once "$(sed -n '1s/.*pid \([0-9]*\).*/\1/p' out)" >by_pid
	has by_pid '^allocator .* [0-9.]+% of'
	python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$BUILD/wallprof" top logs </dev/null >screen &
	refreshed() { [ "$(grep -c '^allocator ' screen)" -ge 2 ]; }
	eventually refreshed
	touch stop
	wait $launcher
	wait
	expect '.processes[0].complete' '.allocator.sampled_ns.estimate > 0' '.timeline[-1].rss_bytes > 0' \
		'[1, ([.timeline[].allocations] | add), .allocator.allocations] | ascending' '(.timeline | length) <= 256'
	exits 2 wallprof top --once logs
}
