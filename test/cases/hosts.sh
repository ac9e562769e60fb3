# Every host behaves as it does natively, and leaves a profile with its marked allocations.

run_hosts() {
	for source in "$ROOT"/test/hosts/*.c*; do
		host=$(basename "${source%.*}") plugin=
		! grep -q PLUGIN "$source" || plugin=$HOSTS/$host.d/plugin.so
		native=0
		LD_PRELOAD=${BEHIND:-} "$HOSTS/$host" $plugin >native 2>/dev/null || native=$?
		# Some cannot run here, or on this allocator, with or without wallprof.
		grep -q "^$host ok" native || { [ $native = 77 ] || [ -n "${BEHIND:-}" ]; } || fail "$host fails natively"
		grep -q "^$host ok" native || continue
		exits $native profile "$@" "$HOSTS/$host" $plugin
		same "$(cat out)" "$(cat native)"
		case $host in
		daemon_drop | tight_limits) [ "$(wc -l <err)" -le 1 ] || fail "$host: $(cat err)" ;;
		exit_abort | exit_sigterm) ;;
		*) same "$host: $(cat err)" "$host: " ;;
		esac
		marked=$(sed -n 's/.*Marked: \([0-9]*\) x.*/\1/p' "$source")
		case $host in
		own_malloc) expect 'warns("own malloc") and .allocator.time_ns == null' ;;
		late_alloc) expect '.allocator.bytes >= 300 * 4099' ;;
		*) expect "\"$host\" and .allocator.bytes >= $marked * 4099 and .allocator.bytes < 1e10" ;;
		esac
	done
}

test_hosts_by_default() { run_hosts; }
test_hosts_with_every_stack() { run_hosts WALLPROF_STACKS=all; }
test_hosts_with_libgcc_and_every_call_timed() { run_hosts WALLPROF_STACKS=all WALLPROF_UNWINDER=libgcc WALLPROF_MODE=full; }
test_hosts_observed_on_jemalloc() { BEHIND=libjemalloc.so.2 run_hosts WALLPROF_OBSERVED_=1; }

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
	expect '.processes[0].allocator == "jemalloc"' '.allocator.frees == 200 and .allocator.allocations < 210'
}

test_a_plugin_gets_its_own_copy_of_a_library_that_libunwind_needs() {
	echo 'int bundled(void) { return 0; }' | cc -shared -fPIC -Wl,-soname,liblzma.so.5 -x c - -o liblzma.so.5
	echo 'int bundled(void); int use(void) { return bundled(); }' |
		cc -shared -fPIC -x c - -x none liblzma.so.5 -Wl,-rpath,'$ORIGIN' -o plugin.so
	echo '#include <dlfcn.h>
		int main(void) { return !dlopen("./plugin.so", RTLD_NOW); }' | cc -x c - -o host
	exits 0 profile ./host
	has logs/*.log unwinder=libunwind
}

test_a_sanitized_program_still_runs() {
	cc -fsanitize=address -D_GNU_SOURCE "$ROOT/test/hosts/errno_kept.c" -pthread -o sanitized
	exits 0 wallprof run -- ./sanitized
	has out 'errno_kept ok'
	has err ASan
}

test_an_idle_thread_takes_little_memory() {
	[ $(($(profile "$PROGRAMS/lives" idle) - $("$PROGRAMS/lives" idle))) -le 64 ]
}

test_dead_threads_give_up_their_slots() {
	profile "$HOSTS/thread_churn" >out
	expect '.processes[0].threads == 1001'
	[ "$(cat logs/*.log | grep -c '^wall.thread')" -le 80 ]
}
