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

LOG=$ROOT/test/logs/version-1.log

test_a_failed_write_leaves_the_old_output() {
	mkdir to
	for command in 'merge -o to/a' 'merge -o to/a.gz' 'report -o to/a' 'export --format jsonl -o to/a' \
		'export --format pprof -o to/a'; do
		file=${command##* }
		for old in '' precious; do
			[ -z "$old" ] || echo $old >"$file"
			# The message goes through a pipe, which the limit spares.
			{ prlimit --fsize=64 "$BUILD/wallprof" $command "$LOG" 2>&1 || echo "status $?"; } | cat >err
			has err 'cannot write.*File too large'
			has err 'status 2'
			[ -z "$old" ] || { same "$(cat "$file")" $old && rm "$file"; }
			same "$(ls -A to)" ''
		done
	done
}

test_an_interrupted_export_leaves_the_old_output() {
	mkdir to
	echo precious >to/a
	mkfifo slow
	is_writing() { [ "$(ls -A to | wc -l)" = 2 ]; }
	# Pipes are read before files, so the logs that start the output come through one too.
	cat "$LOG" "$ROOT/test/logs/headerless-sampled.log" | "$BUILD/wallprof" export --format jsonl -o to/a - slow &
	exporter=$!
	trap 'kill $exporter 2>/dev/null || true' EXIT
	eventually is_writing
	kill $exporter
	exits 143 wait $exporter
	same "$(ls -A to) $(cat to/a)" 'a precious'
}

test_an_output_keeps_its_mode_and_links() {
	wallprof merge "$LOG" >expected
	mkdir to
	umask 027
	ln -s file to/link
	wallprof merge -o to/link "$LOG"
	same "$(stat -c %a to/file)" 640
	echo old >to/file
	chmod 604 to/file
	exec 3<to/file
	wallprof merge -o to/link "$LOG"
	same "$(stat -c %a to/file) $(readlink to/link) $(cat <&3)" '604 file old'
	cmp expected to/file
	ln -s loop loop
	exits 2 wallprof merge -o loop "$LOG"
}

test_an_output_may_be_a_stream() {
	wallprof merge "$LOG" >expected
	mkfifo fifo
	cat fifo >copy &
	wallprof merge -o fifo "$LOG"
	wait $!
	cmp expected copy
	wallprof merge -o /dev/stdout "$LOG" >>copy
	cat expected expected | cmp - copy
}
