# Counters, categories, pass times, contexts, spikes and the trace.

test_counters() {
	profile "$PROGRAMS/contexts" counters
	expect 'counter("cache.hits") | .total == "12000" and .hit_rate == 0.75' \
		'counter("visited") | [.count, .total, .max] == ["4000", "2002000", "1000"]' \
		'counter("depth").max == "76" and counter("huge").total == "18446744073709551615"' \
		'[.counters[] | select(.name == "retries") | [.key, .total]] == [[null, "4000"], ["-2", "1332"], ["9", "1336"], ["20", "1332"]]'
}

test_reset_drops_every_threads_warm_up_and_dumps_count_once() {
	profile "$PROGRAMS/contexts" reset
	expect 'node("work") | [.calls, .allocations, .bytes] == [10, 10, 1000]' \
		'counter("items").total == "11" and node("warm-up") == null' '[.processes[].complete] == [true]'

	mkdir copies
	profile "$PROGRAMS/contexts" reset 'cp logs/*.contexts.*.log copies/snapshot.log'
	wallprof summary --format json copies >snapshot.json
	holds snapshot.json 'counter("items").total == "10" and warns("snapshot")'
	cp copies/snapshot.log logs/a.log
	cp copies/snapshot.log logs/z.log
	expect 'counter("items").total == "11"'

	profile WALLPROF_OUT=stderr "$PROGRAMS/contexts" reset 2>stream
	same "$(grep -c '^wall.process' stream)" 3
	wallprof summary --format json - <stream >stream.json
	holds stream.json 'counter("items").total == "11"'
}

test_categories_and_kinds() {
	profile "$PROGRAMS/scopes" categories
	expect 'name("query") | .cache_hits == 0 and .blocked_ns >= 1e7 and .load_ns >= 5e6 and .category == "db"' \
		'name("plain") | .module == "scopes" and (.file | endswith("scopes.c")) and .line > 0' \
		'node("stage/idle").kind == "idle" and counter("moment").kind == "mark"'
	wallprof summary logs >out
	has out 'leaves out [0-9.]+ m?s of idle'
	exits 0 profile WALLPROF_EVENTS=db,cache-hit "$PROGRAMS/scopes" categories
	expect '[.names[].name] | sort == ["query", "stage"]' 'name("query") | [.calls, .cache_hits] == [1, 1]'
	same "$(cat err)" ''
	exits 0 profile WALLPROF_EVENTS=zebra,db,aardvark "$PROGRAMS/scopes" categories
	same "$(wc -l <err)" 1
	has err 'aardvark, zebra; valid values are all, blocked, cache-hit, cache-load, db, '
}

test_pass_times_and_rss() {
	exits 0 profile WALLPROF_VERBOSE=stages "$PROGRAMS/scopes" rss
	has err 'time: +[0-9]+\.[0-9]{3} s; rss: +3[0-9]\.[0-9] MiB +grow$'
	lacks err touch
	expect 'node("grow").rss_delta_bytes | . > 30e6 and . < 40e6'
	exits 0 profile WALLPROF_VERBOSE=scopes "$PROGRAMS/scopes" rss
	has err touch
}

test_deferred_work_does_not_lengthen_its_parent() {
	profile "$PROGRAMS/contexts" deferred
	expect 'node("app/submit") | .allocations == 20 and .other_threads_ns >= 119e6 and .calls == 1' \
		'[node("app").inclusive_ns.estimate, .wall_ns] | ascending' 'node("app/submit/task").calls == 4' \
		'node("tables") | [.calls, .allocations] == [1, 9]' '.warnings == []'
}

test_fibers_keep_their_own_stacks() {
	profile "$PROGRAMS/contexts" fibers
	expect 'node("fiber") | [.calls, .allocations] == [2, 3]' 'node("scheduler") | [.calls, .allocations] == [1, 10]' \
		'.warnings == []'
}

test_a_watcher_hears_of_every_change() {
	profile "$PROGRAMS/contexts" watcher
	expect 'node("outer/inner").calls == 200'
}

test_spikes_are_condensed_and_keep_what_is_costly() {
	for names in 3 5000; do
		profile "$PROGRAMS/scopes" spikes $names
		expect '.spikes | length == 32 and all(.name == "frame")' \
			'first(.spikes[] | select(.label == "request 7")) | .children[0].name == "first" and .children[0].allocations == 3
				and ([.children[].calls] | add) == 5002
				and any(.children[]; .name == "costly" and .inclusive_ns >= 5e7)
				and (([.children[].inclusive_ns] | add) + .exclusive_ns - .duration_ns | fabs) < 300' \
			'name("frame") | ([0.95e6, .p50_ns, .p90_ns, .p99_ns, .max_ns] | ascending) and .p99_ns >= 235e6'
	done
	wallprof spikes logs >out
	has out '^  costly '
	exits 0 profile WALLPROF_VERBOSE=spikes WALLPROF_SPIKE_US=1000 "$PROGRAMS/scopes" spikes 3
	between 1 "$(grep -c 'spike over 1000 us' err)" 19
	has err 'frame \[another\]'
	profile WALLPROF_SPIKE_US=1000 "$PROGRAMS/scopes" tree
	expect '.spikes[0] | .name == "build" and [.children[].name] == ["parse", "parse", "parse", "nested"]'
}

test_the_trace_keeps_the_newest_events() {
	profile WALLPROF_TRACE=1 "$PROGRAMS/scopes" trace 20000
	exits 0 wallprof export --format chrome logs
	has err 'dropped its 3618 oldest'
	holds out '[.traceEvents[] | select(.ph != "M")] | length == 16384 and .[0].name == "all" and .[-1].ph == "i"
		and ([.[0].ts, .[1].ts, .[-2].ts + .[-2].dur, .[0].ts + .[0].dur] | ascending)'
}
