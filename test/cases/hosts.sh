# Every host behaves as it does natively, and leaves a profile with its marked allocations.

# Prints the bytes that the last host asked for in a number of calls that varies from run to run.
varying_bytes() { if [ -e varying ]; then cat varying && rm varying; else echo 0; fi; }

# Sets `counted` to the host's bytes by an independent count, which is always made on glibc. jemalloc brings in the
# C++ library, which allocates as it starts.
count_bytes() {
	rm -f counted
	exits $native env LD_PRELOAD="$PWD/counter.so ${BEHIND:+libstdc++.so.6}" "$HOSTS/$host" $plugin
	counted=$(($(od -An -tu8 counted) - $(varying_bytes)))
}

# The loader's own requests differ a little with what is preloaded. The room left for that is narrower than one
# marked allocation, so none can be lost or counted twice.
check_bytes() {
	varying=$(varying_bytes)
	count_bytes
	marked=$(sed -n 's/.*Marked: \([0-9]*\) x.*/\1/p' "$source")
	[ $counted -ge $((marked * 4099)) ] || fail "$host: the counter saw only $counted bytes"
	# The last flush of stdio comes after the log.
	[ "$host" != late_alloc ] || counted=$((counted - 100 * 4099))
	expect "\"$host\" and ([$counted - 3500, .allocator.bytes - $varying, $counted + 500] | ascending)"
}

run_hosts() {
	cc -D_GNU_SOURCE -O1 -shared -fPIC "$ROOT/test/programs/counter.c" -o counter.so
	for source in "$ROOT"/test/hosts/*.c*; do
		host=$(basename "${source%.*}") plugin=
		! grep -q PLUGIN "$source" || plugin=$HOSTS/$host.d/plugin.so
		# This one hands blocks to glibc's free, so it is a valid program on no other allocator.
		if [ "$host" = deepbind ] && [ -n "${BEHIND:-}" ]; then continue; fi
		native=0
		LD_PRELOAD=${BEHIND:-} "$HOSTS/$host" $plugin >native 2>err || native=$?
		if [ $native = 77 ]; then
			skip_part "$host cannot run here"
			continue
		fi
		grep -q "^$host ok" native || fail "$host fails natively: $(cat err)"
		exits $native profile "$@" "$HOSTS/$host" $plugin
		same "$(cat out)" "$(cat native)"
		case $host in
		daemon_drop | tight_limits) [ "$(wc -l <err)" -le 1 ] || fail "$host: $(cat err)" ;;
		exit_abort | exit_sigterm) ;;
		*) same "$host: $(cat err)" "$host: " ;;
		esac
		case $host in
		own_malloc) expect 'warns("own malloc") and .allocator.time_ns == null' ;;
		*) check_bytes ;;
		esac
	done
}

test_hosts_by_default() { run_hosts; }
test_hosts_with_every_stack() { run_hosts WALLPROF_STACKS=all; }
test_hosts_with_every_call_timed() { run_hosts WALLPROF_STACKS=all WALLPROF_MODE=full; }
test_hosts_on_jemalloc() { BEHIND=libjemalloc.so.2 run_hosts; }

test_hosts_with_everything_wrapped() {
	needs_x86
	run_hosts WALLPROF_WRAP='*'
}

test_each_operator_counts_once_on_each_allocator() {
	for pair in glibc: jemalloc:libjemalloc.so.2 tcmalloc:libtcmalloc_minimal.so.4 mimalloc:libmimalloc.so; do
		BEHIND=${pair#*:} profile "$PROGRAMS/operators"
		expect ".processes[0].allocator == \"${pair%:*}\"" \
			'node("operators") | [.allocations, .frees, .bytes] == [12, 12, 1200]'
	done
}

test_jemalloc_may_be_linked_and_its_own_calls_count() {
	cc "$ROOT/test/hosts/jemalloc_api.c" -D_GNU_SOURCE -o linked -Wl,--no-as-needed -l:libjemalloc.so.2
	profile ./linked >out
	expect '.processes[0].allocator == "jemalloc"' '.allocator.frees == 200' '[200, .allocator.allocations, 209] | ascending'
}

test_a_sanitized_program_still_runs() {
	cc -fsanitize=address -D_GNU_SOURCE "$ROOT/test/hosts/errno_kept.c" -pthread -o sanitized
	exits 0 wallprof run -- ./sanitized
	has out 'errno_kept ok'
	has err ASan
}

test_an_idle_thread_takes_little_memory() {
	native_kib=$("$PROGRAMS/lives" idle)
	profiled_kib=$(profile "$PROGRAMS/lives" idle)
	expect '.processes[0] | .complete and .threads == 501'
	between 1 "$profiled_kib" $((native_kib + 64))
}

test_dead_threads_give_up_their_slots() {
	profile "$HOSTS/thread_churn" >out
	expect '.processes[0].threads == 1001'
	between 64 "$(grep -c '^wall.thread' logs/*.log)" 80
}
