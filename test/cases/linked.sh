# Allocators that are linked into a program or a library. The truth is jemalloc's own count, which the programs print.

LINKED=$PROGRAMS/linked
MIB=1048576

routed() {
	needs_x86
	rm -rf logs
	exits 0 "$BUILD/wallprof" run -o logs "$@"
}
# counts_match [STRAYS]: libc makes a few requests of its own allocator, and jemalloc counts its threads' caches.
counts_match() {
	expect ".allocator.allocations - $(cat out) | . >= -5 and . <= ${1:-30}" '.headline.share != null'
}
is_not_measured() {
	expect '.headline.share == null'
	gate_exits 2
}
with_jemalloc() { cc -O1 "$@" "$PROGRAMS/prefixed.a" -lm -pthread; }
near() { echo "($1) / $MIB - $2 | fabs <= $3"; }

test_a_linked_jemalloc_is_counted_exactly() {
	needs_x86
	exits 0 wallprof run -o logs -- "$LINKED" calls
	counts_match
	expect '.allocator.frees - 1000000 | . >= 0 and . <= 30' '.processes[0].allocator == "jemalloc"' \
		'.allocator.bytes - 200000 * (24 + 3000 + 48 + 100 + 128 + 96) | . >= 0 and . < 20000'
	gate_exits 0
	routed -- env sh -c "'$LINKED' calls; true"
	counts_match 2000
}

test_a_linked_jemalloc_may_be_malloc_itself() {
	names=$(for name in malloc calloc realloc mallocx aligned_alloc posix_memalign free sdallocx mallctl; do
		echo "-Down_$name=$name"
	done)
	cc -O1 -fno-builtin -no-pie -D_GNU_SOURCE -I"$ROOT/lib/include" $names "$ROOT/test/programs/linked.c" \
		'-Wl,--export-dynamic-symbol=scenario_*' -l:libjemalloc.a -lm -pthread -o plain
	routed -- ./plain calls
	counts_match
	gate_exits 0
}

test_a_library_is_routed_before_its_constructors() {
	export GLIBC_TUNABLES=glibc.rtld.optional_static_tls=8192
	routed -- "$LINKED" open "$PROGRAMS/linked.so"
	counts_match 60
}

test_two_allocators_and_a_mapping_share_rss() {
	export MALLOC_CONF=dirty_decay_ms:-1 WALLPROF_STACKS=all
	routed -- "$LINKED" memory
	expect "$(near .memory.end.live_bytes.estimate 76 2)" "$(near .memory.end.held_bytes.estimate 44 8)" \
		"$(near .memory.end.mapped_bytes 38 1)"
	routed --no-routing -- "$LINKED" memory
	expect "$(near .memory.end.mapped_bytes 120 8)"
}

test_rusts_site_is_the_users_function() {
	needs_rustc
	for flags in '-O' '-O -g' '-g'; do
		rustc $flags --edition 2021 "$ROOT/test/programs/linked.rs" -C link-arg="$PROGRAMS/prefixed.a" -l m -C link-arg=-lc -o rows
		routed -- ./rows
		counts_match
		wallprof sites --format json --sort calls logs >sites.json 2>err
		holds sites.json '.[0] | .frames[.site_frame].function | endswith("make_rows")'
	done
}

# These come after libc, so malloc stays glibc's. mimalloc's functions call each other.
test_mimalloc_and_tcmalloc_count_once() {
	cat >both.c <<-'END'
		void *mi_calloc(long, long), *mi_realloc(void *, long), *mi_malloc_aligned(long, long), mi_free(void *);
		void *tc_malloc(long), *tc_realloc(void *, long), tc_free(void *);
		int main(void) {
			for (int i = 0; i < 100000; i++) {
				mi_free(mi_realloc(mi_calloc(2, 8), 5000));
				mi_free(mi_malloc_aligned(40, 64));
				tc_free(tc_realloc(tc_malloc(10), 5000));
			}
		}
	END
	cc both.c -Wl,--no-as-needed -lc -lmimalloc -l:libtcmalloc_minimal.so.4 -o both
	routed -- ./both
	expect '.allocator.allocations - 500000 | . >= 0 and . < 50' '.allocator.frees - 300000 | . >= 0 and . < 50'
}

test_requests_that_go_past_are_noticed_and_can_be_named() {
	routed -- "$LINKED" own_entry
	is_not_measured
	expect '.memory.end.held_bytes.estimate < 1000'
	routed --entry 'take_*=malloc' -- "$LINKED" own_entry
	counts_match
	exits 2 wallprof run --entry take_block -- true
	exits 2 wallprof run --entry take_block=new -- true
}

test_a_start_is_moved_or_the_whole_allocator_is_left() {
	needs_x86
	cat >starts.c <<-'END'
		typedef void *entry(long);
		entry short_branch, long_branch, relative_data, marked, only_a_short_jump, loops_back, calls_at_once, calls_a_slot;
		void own_free(void *);
		int main(void) {
			entry *all[] = {short_branch, long_branch, relative_data, marked, only_a_short_jump, loops_back,
				calls_at_once, calls_a_slot};
			for (int i = 0; i < 8000; i++)
				own_free(all[i % 8](8));
		}
	END
	with_jemalloc starts.c "$ROOT/test/programs/starts.S" -o starts
	routed --entry '*_branch=malloc,relative_data=malloc,marked*=malloc,only_*=malloc,calls_a*=malloc' -- ./starts
	expect '.allocator.allocations == 8000' '.allocator.frees == 8000'
	cc -D_GNU_SOURCE -shared -fPIC "$ROOT/test/programs/shadow_stack.c" -o shadow.so
	routed -- sh -c 'LD_PRELOAD="$LD_PRELOAD ./shadow.so" exec ./starts'
	expect '.allocator.frees >= 8000'
	routed --entry calls_at_once=malloc -- sh -c 'LD_PRELOAD="$LD_PRELOAD ./shadow.so" exec ./starts'
	is_not_measured
	for name in loops_back counts_down too_short; do
		routed --entry $name=malloc -- ./starts
		expect '.allocator.allocations == null' '.allocator.frees == null' "warns(\"$name\")"
		is_not_measured
	done
}

test_code_that_a_thread_may_be_running_is_left() {
	cat >early.c <<-'END'
		#include <pthread.h>
		void *own_malloc(long), own_free(void *);
		static void *churn(void *unused) { for (;;) own_free(own_malloc(8)); }
		static void start(void) { pthread_t thread; pthread_create(&thread, 0, churn, 0); }
		__attribute__((section(".preinit_array"), used)) static void (*early)(void) = start;
		int main(void) { return 0; }
	END
	with_jemalloc early.c -o early
	routed -- ./early
	is_not_measured
}

test_an_allocator_that_is_not_routed_is_not_measured() {
	strip "$LINKED" -o stripped
	routed -- ./stripped calls
	rm stripped
	is_not_measured
	has logs/*.log '^wall.warning .*code=linked'
	exits 0 wallprof diff --fail-on peak-rss=5% logs logs
	routed --no-routing -- "$LINKED" calls
	is_not_measured
	profile "$LINKED" calls >out
	is_not_measured
	expect '.processes[0].allocator == "jemalloc"'
	wallprof sites --format json --sort bytes logs >sites.json 2>err
	holds sites.json 'every(.[] | select(any(.frames[]; .function == "je_malloc_default")); .frames[.site_frame:] | all(.function != "je_malloc_default"))'
}

test_a_heap_that_is_not_seen_is_no_zero() {
	echo '#include <stdlib.h>
		int main(void) { void *volatile block = malloc(1 << 20); return !block; }' >own.c
	cc -s own.c "$(cc -print-file-name=libjemalloc_pic.a)" -lm -pthread -o own
	profile ./own
	expect '[.heap.peak_bytes, .first_touch.pages, .allocator.allocations, .memory.end.live_bytes] | all(. == null)'
}

test_the_name_of_a_function_makes_no_allocator() {
	echo 'int my_mallocx(void) { return 0; } int main(void) { return my_mallocx(); }' >named.c
	cc named.c -o named
	profile ./named
	gate_exits 0
}

test_a_host_without_an_answer_goes_on() {
	routed -- "$PROGRAMS/sandbox" no_sockets "'$LINKED' calls"
	is_not_measured
	# The planner is the launcher's last child.
	routed -- sh -c "kill -STOP \$(pgrep -n -P \$PPID); exec '$LINKED' calls"
	cat logs/*.log >all
	has all 'code=unchecked'
	is_not_measured
}

test_a_linked_allocator_is_tuned_through_its_own_variable() {
	echo 'const char name[] = "OWN_MALLOC_CONF";' >name.c
	with_jemalloc -D_GNU_SOURCE -I"$ROOT/lib/include" "$ROOT/test/programs/linked.c" name.c \
		'-Wl,--export-dynamic-symbol=scenario_*' -o named
	export OWN_MALLOC_CONF=narenas:2
	routed -- ./named refaults
	expect 'any(.advice[].try; contains("OWN_MALLOC_CONF=narenas:2,"))'
	strip named
	exits 0 "$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json -- ./named memory
	holds out 'every(.allocators[]; .environment | keys == ["OWN_MALLOC_CONF"])' '.allocators | length > 1'
	exits 2 "$BUILD/wallprof" allocators -n 3 -- ./named memory
}
