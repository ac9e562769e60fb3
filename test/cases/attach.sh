# `wallprof attach` on a process that has the preload. test/programs/server.c does what it is told, and no more.

MIB=1048576
serve_preloaded() { serve "$@" env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/final/"; }
allocations_in() { wallprof summary --format json "$@" | jq .allocator.allocations; }
has_windows() { [ "$(ls logs | wc -l)" -ge "$1" ]; }

test_a_window_has_only_its_own_calls_and_memory() {
	serve_preloaded
	tell 'churn 3000000' 'keep 16'
	attach $SERVER
	tell 'churn 200000' 'keep 32'
	detach
	has verdict 'The allocator cost'
	expect '.allocator | [.allocations, .frees, .bytes] == [200032, 200000, 200000 * 100 + 32 * 1048576]' \
		'[.processes[] | [.reason, .complete]] == [["window", true]]' \
		'.first_touch.pages.estimate / 8192 - 1 | fabs < 0.02' '[8192, .page_faults.minor, 9000] | ascending' \
		".memory.end.live_bytes.estimate / $MIB - 48 | fabs < 1"
	wallprof sites --format json logs >sites.json
	holds sites.json "site(\"touched\"; \"growth_bytes\") == 32 * $MIB" 'site("touched"; "allocations") == 32'
	has logs/*.log '^wall.thread .* looks=[1-9]'
	wallprof summary logs >out
	has out 'live at the end'
	stop_server
	same "$(allocations_in final)" 3200048
}

samples_in() { sed -n 's/^wall.sample .* samples=\([0-9]*\) .*/\1/p' "$@" | jq -s add; }

test_sampling_is_dense_again_in_a_window() {
	serve_preloaded
	tell 'churn 100000000'
	attach $SERVER
	tell 'churn 20000'
	detach
	stop_server
	# At the whole run's rate, so few calls would give less than a tenth as many samples.
	between $((10 * 20000 * $(samples_in final/*.log) / 100000000 + 50)) "$(samples_in logs/*.log)" 40000
}

test_windows_add_up_and_never_count_twice() {
	serve_preloaded
	tell 'churn 1000'
	attach --every 0.05 $SERVER
	for _ in 1 2 3 4 5; do
		tell 'churn 100000'
		sleep 0.05
	done
	detach
	has_windows 5
	same "$(allocations_in logs)" 500000
	same "$(allocations_in logs logs)" 500000
	wallprof summary logs >out
	has out "^server, pid $SERVER, [0-9]+ windows"
	wallprof merge -o merged.log logs
	same "$(allocations_in merged.log)" 500000
	stop_server
	same "$(allocations_in logs final)" 501000
	same "$(allocations_in final merged.log)" 501000
}

test_keep_bounds_the_folder() {
	serve_preloaded
	mkdir logs
	echo mine >logs/notes.log
	exits 0 wallprof attach -q -o logs --for 0.5 --every 0.02 --keep 3 $SERVER
	same "$(ls logs | grep -c "^wallprof.server.$SERVER.window-.*Z.log$")" 3
	has logs/notes.log mine
	stop_server
}

test_diff_of_two_windows_names_the_site_that_grew() {
	serve_preloaded
	attach $SERVER
	tell 'keep 4'
	detach
	mv logs before
	attach $SERVER
	tell 'keep 40'
	detach
	stop_server
	wallprof diff --format json before logs >diff.json
	holds diff.json 'any(.changes[]; .row == "site" and (.name | contains("touched")) and .difference.low > 0)'
}

test_workers_are_followed_whenever_they_were_forked() {
	serve_preloaded
	tell fork fork 'workers churn 777'
	attach $SERVER
	tell fork 'workers churn 10000'
	detach
	expect '(.processes | length) == 4' '.allocator.allocations == 30001'
	stop_server
}

test_a_process_that_ends_or_execs_in_the_window() {
	serve_preloaded
	tell 'churn 555'
	attach $SERVER
	tell 'churn 1000' exec 'churn 20000'
	stop_server
	wait $ATTACH
	has verdict 'has ended, so the window ends there'
	expect '(.processes | length) == 2' '.allocator.allocations == 21000'
	same "$(allocations_in logs final)" 21555

	serve_preloaded
	attach $SERVER
	tell 'churn 3000'
	kill -KILL $SERVER
	wait $ATTACH
	expect '.allocator.allocations == 3000' '[.processes[].complete] == [false]'
	gate_exits 2
}

test_a_gate_refuses_the_window_in_which_a_process_failed() {
	for status in 0 3; do
		serve_preloaded
		attach $SERVER
		tell 'churn 1000'
		echo "end $status" >&7
		wait $ATTACH
		gate_exits $((status ? 2 : 0))
	done
	has logs/*.log '^wall.process .* status=3'
	has logs/*.log '^wall.warning code=failed'
}

test_children_count_however_short_their_lives() {
	serve_preloaded
	attach --every 0.05 $SERVER
	tell 'brief 30' 'run 7' 'spawn 7' 'run 7' 'spawn 7'
	detach
	stop_server
	# The last four also have the requests that any start of the program makes.
	between 60028 "$(allocations_in logs)" 60100
	same "$(allocations_in logs)" "$(allocations_in final)"
	expect 'warns("child") or warns("descendant") | not'
	same "$(find final -name '*.record')" ''
}

test_a_window_says_that_it_missed_children_but_not_strangers() {
	serve_preloaded
	attach $SERVER
	kill -STOP $ATTACH
	LD_PRELOAD=$LIBRARY WALLPROF_OUT=$PWD/final/ "$PROGRAMS/server" churn 1
	kill -CONT $ATTACH
	tell 'churn 1000'
	detach
	expect '.allocator.allocations == 1000'
	gate_exits 0

	attach $SERVER
	kill -STOP $ATTACH
	sleep 1.1
	tell 'brief 2' 'churn 1000'
	kill -CONT $ATTACH
	detach
	has logs/*.log '^wall.warning code=missed-children'
	gate_exits 2
	stop_server
	same "$(find final -name '*.record')" ''
}

test_a_window_says_that_it_had_too_few_descriptors() {
	serve_preloaded
	for _ in $(seq 30); do tell fork; done
	exits 0 prlimit --nofile=32:1024 "$TOOL" attach -q -o logs --for 0.01 $SERVER
	expect '(.processes | length) == 31'
	rm -r logs
	exits 0 prlimit --nofile=32 "$TOOL" attach -q -o logs --for 0.01 $SERVER
	has logs/*.log '^wall.warning code=descriptors'
	gate_exits 2
	lacks logs/*.log code=left-out
	stop_server
}

test_attach_leaves_no_record_of_a_server_that_never_stops_forking() {
	serve_preloaded
	while [ ! -e stop ]; do tell 'brief 10'; done &
	for _ in 1 2 3 4 5; do exits 0 wallprof attach -q -o logs --for 0.02 $SERVER; done
	touch stop
	wait $!
	stop_server
	same "$(find final -name '*.record')" ''
}

test_a_host_can_be_attached_to_again_when_attach_is_killed() {
	serve_preloaded
	attach $SERVER
	tell 'churn 1000'
	kill -KILL $ATTACH
	sleep 1.1
	tell 'churn 1000000'
	attach $SERVER
	tell 'churn 42'
	detach
	expect '.allocator.allocations == 42'
	stop_server
}

test_attach_says_why_it_cannot() {
	serve_preloaded
	attach $SERVER
	exits 2 wallprof attach --for 0.1 $SERVER
	has err "another 'wallprof attach' is watching it"
	tell 'churn 42'
	detach
	expect '.allocator.allocations == 42'
	exits 2 wallprof attach --for 0 $SERVER
	has err 'number of seconds'
	# These bytes have the layout's revision, which another build would have written differently.
	printf other | dd of="$(ls final/*.record)" bs=1 seek=8 conv=notrunc 2>err
	exits 2 wallprof attach --for 0.1 $SERVER
	has err 'another build'
	stop_server
	exits 2 wallprof attach --for 0.1 $SERVER
	has err 'no such process'

	serve_preloaded env WALLPROF_MODE=off
	exits 2 wallprof attach --for 0.1 $SERVER
	has err 'has loaded wallprof, but'
	stop_server
}

test_another_user_can_neither_read_nor_steer_a_record() {
	nobody='setpriv --reuid 65534 --regid 65534 --clear-groups'
	$nobody true 2>/dev/null || skip 'cannot change user'
	serve_preloaded
	same "$(stat -c %a final/*.record)" 600
	exits 2 $nobody /proc/self/fd/5 attach --for 0.1 $SERVER 5<"$BUILD/wallprof"
	has err 'permission denied'
	stop_server
}

test_a_process_in_a_container() {
	unshare -rpf --mount-proc true 2>/dev/null || skip 'no namespaces'
	mkdir final
	serve_preloaded unshare -rpf --mount-proc sh -c 'mount -t tmpfs none final && exec "$@"' sh
	tell fork
	attach "$(pgrep -P $SERVER)"
	tell 'keep 8' fork 'workers churn 500'
	detach
	expect '(.processes | map(.pid) | min) == 1' '.allocator.allocations == 1009' '.memory.end.rss_bytes > 8e6' \
		'warns("another /proc") | not'
	stop_server
}

test_a_slow_request_is_explained() {
	serve_preloaded
	tell 'request 128'
	before=$(date +%s%N)
	attach $SERVER
	tell 'request 64'
	detach
	after=$(date +%s%N)
	stop_server
	in_window="([$before, (.at_ns | tonumber), $after] | ascending) and .tid == $SERVER"
	expect '.spikes | length == 1' ".spikes[0] | $in_window" '.spikes[0] | .allocations == 11 and .frees == 11' \
		'[32, .spikes[0].page_faults, 16500] | ascending' \
		".allocator.slowest[0] | $in_window and .operation == \"free\" and .frames[0].function == \"release_buffer\"" \
		'[0.9 * .allocator.slowest[0].duration_ns, .spikes[0].allocator_ns.estimate, .spikes[0].duration_ns] | ascending'
	wallprof spikes logs >out
	has out '^free took .* at [0-9-]+.[0-9:.]+'
	has out '^  release_buffer \(server.c:'
}
