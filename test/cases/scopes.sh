# Stages, scopes, leaves and the modes.

test_counts_are_exact_in_every_mode() {
	for mode in sampled full noalloc; do
		profile WALLPROF_MODE=$mode "$PROGRAMS/scopes" tree
		expect 'node("build") | [.kind, .calls, .allocations, .bytes] == ["stage", 1, 10, 1000]' \
			'node("build/parse") | [.calls, .allocations, .frees, .bytes] == [3, 3000, 3000, 72000]' \
			'node("build/parse/lookup") | [.kind, .calls, .allocations] == ["leaf", 15000, 0]' \
			'node("build/parse/lookup/inner") | [.calls, .allocations, .bytes] == [15000, 15000, 3e7]' \
			'node("build/nested") | [.kind, .allocations, .frees, .bytes] == ["scope", 2, 1, 70015]' \
			'node("build/parse").inclusive_ns.high >= 6e6' '.probe_ns > 0' '.warnings == []' \
			"(.allocator.time_ns == null) == (\"$mode\" == \"noalloc\")"
	done
	profile WALLPROF_MODE=coarse "$PROGRAMS/scopes" tree
	expect 'name("lookup") == null and node("build/parse/inner").allocations == 15000' '.allocator.share == null'
	exits 0 profile WALLPROF_MODE=off "$PROGRAMS/scopes" tree
	[ ! -e logs ]
}

test_a_threads_lines_sum_to_its_stages_totals() {
	profile "$PROGRAMS/scopes" pool
	awk '/^wall.profile/ { split("", v); for (i = 2; i <= NF; i++) { split($i, pair, "="); v[pair[1]] = pair[2] }
		sum[v["stage"] v["thread"]] += v["exclusive_ns"]; total[v["stage"] v["thread"]] = v["total_ns"]; lines++ }
		END { for (key in sum) if (sum[key] != total[key]) exit 1; exit lines < 20 || total["one" 0] <= 0 }' logs/*.log
}

test_hooks_work_in_a_non_pie_program_and_vanish_when_disabled() {
	build="-D_GNU_SOURCE -I$ROOT/lib/include -O1 -rdynamic -pthread $ROOT/test/programs/scopes.c"
	cc -no-pie -fno-pie $build -o fixed
	profile ./fixed tree
	expect 'node("build/parse").calls == 3'
	./fixed tree
	cc -DWALLPROF_DISABLE $build -o disabled
	nm disabled >symbols
	lacks symbols wallprof
}

test_the_header_is_clean_c99_and_cxx() {
	cat >use.c <<-'END'
		#include <wallprof.h>
		int main(int argc, char **argv) {
			WALLPROF_STAGE("a"); WALLPROF_SPIKE("b", argc); WALLPROF_LEAF("c");
			WALLPROF_COUNT_KEY("d", argc, 1); WALLPROF_UNDER(wallprof_context_capture());
			wallprof_label(argv[0]); return 0; }
	END
	for compiler in 'gcc -std=c99' 'clang -std=c99' 'g++ -x c++ -std=c++11' 'clang++ -x c++ -std=c++17'; do
		for disable in '' -DWALLPROF_DISABLE; do
			$compiler $disable -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -I"$ROOT/lib/include" use.c -o use
			./use
		done
	done
}

test_recursion_folds() {
	profile "$PROGRAMS/scopes" recursion 100000
	expect '[.nodes[].path | join("/")] | sort == ["", "a", "a/b", "after", "deep"]' \
		'[node("a").calls, node("a/b").calls, node("deep").calls] == [4, 3, 100000]' \
		'(name("b").inclusive_ns | ms) >= 19.9 and (node("a").exclusive_ns | ms) >= 19.9' \
		'(node("a/b").inclusive_ns.estimate | numbers) < name("b").inclusive_ns.estimate' '.warnings == []'
	profile "$PROGRAMS/scopes" recursion 300000
	expect 'warns("nested past") and node("after").calls == 1'
}

test_unbalanced_hooks_are_survived_and_reported() {
	profile "$PROGRAMS/scopes" unbalanced
	expect 'warns("missing end") and warns("no matching begin")' 'node("first/never ended").calls == 1' \
		'node("third").allocations == 7'
}

test_a_stage_owns_its_pool_without_being_lengthened() {
	profile "$PROGRAMS/scopes" pool
	expect 'node("one").allocations == 4000 and node("two").allocations == 8000' \
		'node("two/job").calls == 4 and (node("two/job").inclusive_ns | ms) >= 119' \
		'[60e6, node("one").inclusive_ns.estimate + node("two").inclusive_ns.estimate, .wall_ns] | ascending' \
		'.thread_ns > 240e6 + .wall_ns * 0.99'
	wallprof summary --by thread --format json logs >threads.json
	holds threads.json '[.parts[] | node("one").allocations] | sort == [0, 1000, 1000, 1000, 1000]'
}

test_a_leaf_entered_once_is_timed() {
	# A sample that was preempted is dropped, and then the log says so.
	undisturbed() {
		profile WALLPROF_PERIOD=100000 "$PROGRAMS/scopes" rare_leaf && ! grep 'bucket=once .*preempted=' logs/*.log
	}
	eventually undisturbed
	expect '(node("once").inclusive_ns | ms) >= 19.9'
}

test_node_overflow_is_a_visible_row() {
	profile "$PROGRAMS/scopes" many 140000
	has logs/*.log 'bucket=\(overflow\) .* calls=8929 '
	"$BUILD/wallprof" summary logs >out
	has out 'warning: node table overflow'
	has out '^  \(overflow\) +8929 '
}

test_bad_values_cost_a_line_each() {
	exits 0 profile WALLPROF_MODE=fast WALLPROF_PERIOD=-1 WALLPROF_STACKS=x "$PROGRAMS/scopes" tree
	same "$(wc -l <err)" 3
	has err "WALLPROF_MODE 'fast'.*full.*coarse.*using sampled"
	expect '.processes[0].mode == "sampled"'
}

test_a_fixed_period_is_the_weight_and_runs_differ() {
	for run in 1 2; do
		profile WALLPROF_PERIOD=128 "$PROGRAMS/heap" known
		grep -o 'samples=[0-9]* .* weight=128' logs/*.log | cut -d' ' -f1 >samples$run
		has samples$run '^samples=[1-9]'
	done
	exits 1 cmp samples1 samples2
}
