# The host is unharmed and its profile is kept, however it forks, jumps or is confined.

# runs_here COMMAND...: it succeeds, with its output in out and err, or the case is skipped if it exits 77.
runs_here() {
	status=0
	"$@" >out 2>err || status=$?
	[ $status != 77 ] || skip "the machine forbids: $*"
	[ $status = 0 ] || fail "exit status $status: $* $(cat out err)"
}

# The parent counts only its own calls, and each of five children leaves a whole log with its own.
check_children_made_by() {
	for stacks in sampled all; do
		runs_here profile WALLPROF_STACKS=$stacks "$PROGRAMS/children" made_by "$1"
		same "$(cat err)" ''
		wallprof summary --by process --format json --top 0 logs >parts.json
		holds parts.json '[.processes[].complete] == [true, true, true, true, true, true]' \
			'[.parts[] | select(node("parent/node 0")) | node("parent").allocations, node("parent").frees,
				node("parent/inner").calls, counter("steps").total] == [5005, 5000, 5000, "5000"]' \
			'[.parts[].nodes[] | select(.path[-1] == "child") | [.allocations, .frees]] == [range(5) | [20000, 20000]]'
		expect 'node("parent") | [.allocations, .frees] == [5006, 5001]' \
			'node("parent/inner").calls == 5001 and counter("steps").total == "5001" and node("child") != null'
	done
}

test_children_of_clone() {
	for way in function clone 'raw clone'; do check_children_made_by "$way"; done
}

test_children_of_clone3() {
	for way in clone3 'raw clone3'; do check_children_made_by "$way"; done
}

test_children_of_the_fork_system_call() {
	for way in fork 'raw fork'; do check_children_made_by "$way"; done
}

test_children_that_share_memory_leave_the_parents_profile_open() {
	profile "$PROGRAMS/children" sharing_memory
	expect '[.processes[].complete] == [true]' 'node("parent") | .allocations == 1020 and (.open | not)'
}

test_a_child_that_is_killed_as_it_starts_is_not_damage() {
	ulimit -c 0
	runs_here profile "$PROGRAMS/sandbox" killed_at_start
	# Each grandchild leaves a record, and so does its parent, which ends unseen.
	same "$(ls logs/*.record | wc -l)" 6
	touch -d '1 hour ago' logs/*
	expect '.processes | length == 4' 'warns("damaged") or warns("refused") or warns("another build") | not'
	exits 0 wallprof recover logs
	same "$(ls logs | sed 's/.*\.//' | xargs)" 'log log log log'
}

test_a_jump_out_of_a_hook_does_not_silence_the_thread() {
	for first in hook:1000 malloc:2000; do
		profile "$PROGRAMS/interruptions" jump "${first%:*}"
		expect '[.nodes[] | select(.path[-1] == "later") | .allocations] == [1000]' \
			"[${first#*:}, .allocator.allocations, ${first#*:} + 9] | ascending"
	done
}

test_a_stage_takes_no_descriptor() {
	profile "$PROGRAMS/interruptions" descriptors handler
	expect 'node("request").rss_delta_bytes | type == "number"'
	profile "$PROGRAMS/interruptions" descriptors thread
	expect 'node("request") | .calls > 0 and .rss_delta_bytes == null'
}

test_each_of_a_thousand_threads_keeps_its_trace() {
	profile WALLPROF_TRACE=1 "$PROGRAMS/interruptions" threads 1000
	expect 'node("task") | [.calls, .allocations] == [1000, 1000]'
	exits 0 wallprof export --format chrome logs
	holds out '[.traceEvents[] | select(.name == "task") | .tid] | length == 1000 and (unique | length) == 1000'
}

test_a_host_that_may_not_map_memory_keeps_its_counts() {
	counted='[2000, .allocator.allocations, 2009] | ascending'
	for filter in seen unseen; do
		runs_here profile "$PROGRAMS/sandbox" no_mmap $filter
		expect '.processes[0].complete' "$counted"
	done
	profile WALLPROF_OUT=stderr "$PROGRAMS/sandbox" no_mmap seen 2>log
	wallprof summary --format json log >summary.json
	holds summary.json '.processes[0].complete' "$counted"
}

test_a_worker_that_cannot_write_its_log_is_fetched_or_named() {
	chmod 755 .
	chmod 1777 tmp
	umask 022
	runs_here profile "$PROGRAMS/children" worker logs
	expect 'warns("a child had no permission") and .counters == []'
	rm -r logs
	exits 0 wallprof run -q -o logs -- "$PROGRAMS/children" worker logs
	expect 'counter("requests").total == "1000"' '[.processes[].complete] == [true, true]'
}

test_logs_that_share_a_pipe_are_read_whole() {
	# The reader takes a byte at a time, so the pipe is full while all the children write.
	profile WALLPROF_OUT=stderr "$PROGRAMS/children" long_logs 2>&1 | dd bs=1 of=pipe 2>err
	wallprof summary --format json --top 0 pipe >summary.json
	holds summary.json '[.processes[].complete] == [true, true, true, true, true]' '.warnings == []' \
		'[.nodes[] | select(.path != []) | .allocations] == [range(500) | 4]'
}

test_two_runs_in_one_folder_keep_to_their_own_programs() {
	mkfifo first
	"$BUILD/wallprof" run -o logs -- sh -c 'touch ready; read line; exit 0' <first 2>first.err &
	exec 3>first
	eventually test -e ready
	"$BUILD/wallprof" run -o logs -- "$PROGRAMS/trims" on_request 2>second.err 3>&-
	exec 3>&-
	wait
	has first.err '^The allocator cost '
	lacks first.err 'trims'
	has second.err '^wallprof: trims, pid'
}
