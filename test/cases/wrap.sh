# WALLPROF_WRAP and -finstrument-functions.

test_everything_passes_through_with_every_binding() {
	needs_x86
	source=$ROOT/test/programs/wrapped.cpp
	c++ -O2 -DPLUGIN -shared -fPIC "$source" -o libwrapped.so
	for flags in -Wl,-z,lazy -Wl,-z,now,-z,relro -fno-plt '-no-pie -fno-pie'; do
		c++ -O1 $flags -rdynamic -pthread "$source" -L. -lwrapped -Wl,-rpath,"$PWD" -o program
		for suffix in '' :leaf :spike=1us; do
			profile WALLPROF_WRAP="w_*$suffix,shop::total" ./program
			expect 'node("w_mixed").calls == 100 and node("w_tail").calls == 200' \
				'node("w_tail/w_call").calls == 200 and node("w_call").calls == 101' \
				'node("shop::total(int, int)").calls == 100 and node("w_sleep").calls == 1' '.warnings == []'
		done
	done
	expect 'any(.spikes[]; .name == "w_sleep" and .duration_ns >= 2e7)'
}

test_a_library_loaded_later_is_wrapped() {
	needs_x86
	profile WALLPROF_WRAP=malloc:stage "$PROGRAMS/heap" plugins "$PROGRAMS"
	expect 'node("in plugin/malloc") | [.kind, .calls, .allocations] == ["stage", 6, 6]'
}

test_unsafe_and_unmatched_names_are_explained() {
	needs_x86
	exits 0 profile WALLPROF_WRAP=vfork,absent "$HOSTS/spawn_children"
	has err "'vfork' is refused"
	expect "warns(\"'absent' matched nothing\") and warns(\"wallprof sites\")"
}

test_sqlite_and_jq() {
	needs_x86
	exits 0 wallprof run -o logs --wrap 'sqlite3_step,sqlite3_prepare*' -- \
		/usr/bin/sqlite3 :memory: 'select 1 union select 2'
	expect 'name("sqlite3_step").calls >= 3 and name("sqlite3_prepare_v2").calls >= 1'
	profile WALLPROF_WRAP=jq_compile_args:stage,jq_next /usr/bin/jq -n 'range(5)' >out
	expect 'node("jq_next").calls == 6 and node("jq_compile_args").allocations > 100'
}

test_instrumented_functions() {
	for compiler in g++ clang++; do
		$compiler -O1 -g -finstrument-functions "$ROOT/test/programs/instrumented.cpp" -o program
		profile ./program
		expect 'node("main/app::tiny") | .calls == 200000 and .kind == "leaf"' \
			'node("main/app::slow") | [.kind, .calls, .bytes] == ["scope", 5, 3885]' \
			'node("main/app::thrower").calls == 5' '.warnings == []'
	done
}
