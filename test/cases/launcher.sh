# What `run` does with signals and limits, and how commands write their files.

# as_native SCENARIO...: each of these in jobs.py goes the same way with `run` as without it.
as_native() {
	cc -D_GNU_SOURCE "$ROOT/test/programs/signals.c" -o signals
	for scenario; do
		python3 "$ROOT/test/programs/jobs.py" "$scenario" >native
		python3 "$ROOT/test/programs/jobs.py" "$scenario" "$BUILD/sanitized/wallprof" run -q -o logs -- >launched
		has native .
		diff native launched
	done
}

test_run_delivers_every_signal_once() { as_native every_signal; }
test_run_keeps_the_count_and_values_of_queued_signals() { as_native bursts; }
test_run_lets_a_program_leave_the_group() { as_native leaving_the_group; }
test_run_does_not_return_a_programs_own_signals() { as_native own_signals; }
test_run_can_be_signalled_by_name() { as_native by_name; }
test_run_obeys_the_terminals_keys() { as_native keys keys_in_own_group keys_with_a_handler; }
test_run_stops_and_continues_with_the_program() { as_native stop_and_continue stop_when_orphaned; }
test_run_lends_the_terminal_to_the_programs_group() { as_native reading_in_own_group; }
test_a_killed_run_leaves_no_process() { as_native killed; }

test_the_program_inherits_signal_settings_and_descriptors() {
	unusual() { env --ignore-signal=HUP,CHLD,PIPE --block-signal=USR1 "$@"; }
	show='grep -E ^Sig(Blk|Ign) /proc/self/status'
	unusual $show >native
	unusual "$BUILD/wallprof" run -q -- $show >launched
	ls /proc/self/fd >>native
	"$BUILD/wallprof" run -q -- ls /proc/self/fd >>launched
	diff native launched
	# `allocators` launches many times, and the last must find what the first did.
	unusual "$BUILD/wallprof" allocators -- sed -n '/^Sig[BI]/w last' /proc/self/status >out 2>&1
	head -n 2 native | diff - last
}

test_a_process_limit_never_costs_the_program() {
	# The limit does not bind root, and counts all of a user's processes, so it takes a spare user.
	as_spare="setpriv --reuid $((2000000 + $$)) --regid 65534 --clear-groups"
	$as_spare true || skip 'cannot change user'
	cp "$BUILD/wallprof" "$LIBRARY" .
	chmod 777 . tmp
	for room in 1:'cannot start a process' 2:'cannot start the observer' 3:'cannot start the observer'; do
		exits 7 $as_spare prlimit --nproc="${room%%:*}" ./wallprof run -q -- sh -c 'exit 7'
		has err "${room#*:}"
		same "$(wc -l <err)" 1
	done
}
