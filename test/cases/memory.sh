# What RSS is made of, what grows and what pins it. test/programs/memory.c plants the sizes.

MIB=1048576
sites() { wallprof sites --format json "$@" logs >sites.json 2>err; }
first_site() { echo ".[0] | .frames[.site_frame].function == \"$1\""; }
# near FILTER MIB TOLERANCE_MIB
near() { echo "($1) / $MIB - $2 | fabs <= $3"; }
PARTS_ADD_UP='(.live_bytes.estimate + .held_bytes.estimate + .mapped_bytes + .file_bytes + .other_bytes
	- .rss_bytes | fabs) < 3'

test_rss_is_split_on_each_allocator() {
	for BEHIND in '' libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
		profile WALLPROF_STACKS=all "$PROGRAMS/memory" parts
		# Some allocators clear the block of calloc, which makes it resident.
		live=48
		[ "$(sed -n 's/^wall.process .* rss_bytes=\([0-9]*\) .*/\1/p' logs/*.log)" -lt $((256 * MIB)) ] || live=304
		expect "$(near .memory.end.live_bytes.estimate $live 2)" "$(near .memory.end.mapped_bytes 32 2)" \
			"$(near .memory.end.held_bytes.estimate 0 8)" ".memory.end | $PARTS_ADD_UP"
	done
}

test_large_static_data_of_a_library_is_not_mapped_memory() {
	echo 'static volatile char table[24 << 20];
		__attribute__((constructor)) static void fill(void)
		{ for (unsigned i = 0; i < sizeof table; i += 4096) table[i] = 1; }' >table.c
	cc -shared -fPIC table.c -o table.so
	BEHIND=./table.so
	profile "$PROGRAMS/memory" parts
	expect "$(near .memory.end.mapped_bytes 32 2)" "$(near .memory.end.other_bytes 26 3)"
}

test_a_peak_that_passes_is_split() {
	"$BUILD/wallprof" run -q -o logs -- "$PROGRAMS/memory" passing_peak seen &
	is_seen() { (expect '.memory.peak.live_bytes.estimate > 100e6'); }
	eventually is_seen
	touch seen
	wait $!
	expect "$(near .memory.peak.live_bytes.estimate 96 1)" "$(near .memory.end.live_bytes.estimate 0 1)" \
		".memory.peak | $PARTS_ADD_UP" "$(near '.timeline | map(.live_bytes) | max' 96 1)"
	profile "$PROGRAMS/memory" passing_peak seen
	expect "$(near .memory.peak.live_bytes.estimate 96 1)"
}

test_folded_stacks_take_live_peak_and_growth_bytes() {
	# mebibytes VALUE FUNCTION
	mebibytes() {
		wallprof export --format folded --sites --value "$1" logs >folded
		awk -v frame=";$2[; ]" -v unit=$MIB '$0 ~ frame { sum += $NF } END { print int(sum / unit) }' folded
	}
	profile WALLPROF_STACKS=all "$PROGRAMS/memory" passing_peak .
	same "$(mebibytes peak temporary) $(mebibytes live temporary)" '96 0'
	profile WALLPROF_STACKS=all "$PROGRAMS/memory" growth
	same "$(mebibytes live load_table) $(mebibytes growth load_table)" '96 0'
	between 8 "$(mebibytes growth leak)" 64
}

test_a_steady_leak_ranks_above_a_table_and_a_cache() {
	profile "$PROGRAMS/memory" growth
	sites --sort growth
	holds sites.json "$(first_site leak)" "$(near 'site("leak"; "growth_bytes")' 36 28)" \
		'site("load_table"; "growth_bytes") == 0' "$(near 'site("fill_cache"; "growth_bytes")' 0 2)"
	expect 'any(.advice[]; .cause == "growth" and (.try | contains("--sort growth")))'
}

test_the_blocks_that_pin_memory_are_named_and_a_dense_table_is_not() {
	profile WALLPROF_STACKS=all "$PROGRAMS/memory" pinned
	sites --sort pinned
	holds sites.json "$(first_site pin)" "$(near 'site("pin"; "pinned_bytes")' 126 20)" \
		"$(near 'site("innocent"; "pinned_bytes")' 0 1)"
	expect '.advice[0] | .cause == "held" and (.text | contains("fragmentation")) and (.try | contains("--sort pinned"))'
	held=$(jq .memory.end.held_bytes.high summary.json)
	holds sites.json "every(.[]; .pinned_bytes.high <= $held)"

	BEHIND=libjemalloc.so.2 profile WALLPROF_STACKS=all "$PROGRAMS/memory" pinned
	sites --sort pinned
	# A slab of one page holds 16 of these blocks, so a quarter of the slabs have a survivor.
	holds sites.json "$(first_site pin)" "$(near 'site("pin"; "pinned_bytes")' 30 5)"
	BEHIND=libmimalloc.so profile "$PROGRAMS/memory" pinned
	sites
	holds sites.json 'every(.[]; .pinned_bytes == null)'
}

test_the_blocks_that_pinned_memory_are_named_after_a_shutdown_has_freed_them() {
	profile WALLPROF_STACKS=all "$PROGRAMS/memory" pinned tidy
	expect '.advice[0] | .cause == "held" and .site.function == "pin" and .remedy == "group"'
}

test_a_table_that_is_freed_at_exit_is_not_held() {
	profile "$PROGRAMS/memory" frees_at_exit
	expect '.memory.end.held_bytes.estimate > 50e6' 'all(.advice[]; .cause != "held")'
}

test_the_kinds_of_held_memory_are_told_apart() {
	held() { echo "[.advice[] | select(.cause == \"held\").text | contains(\"$1\")] == [true]"; }
	profile "$PROGRAMS/memory" top
	expect "$(held 'free at the top')" "$(near .memory.end.held_bytes.estimate 96 4)"
	profile MALLOC_ARENA_MAX=16 "$PROGRAMS/memory" arenas
	expect "$(held arenas)" "$(near .memory.end.held_bytes.estimate 96 6)" "$(near .memory.end.mapped_bytes 0 2)"
	profile "$PROGRAMS/memory" teardown
	expect 'all(.advice[]; .cause != "held")' "$(near .memory.end.held_bytes.estimate 48 4)"
	profile "$PROGRAMS/touches" own_mapping >truth.json
	expect '[.advice[].cause] == ["mapped"]'
}

test_a_small_heap_gets_a_small_bound() {
	profile "$PROGRAMS/memory" small_heap
	expect '.allocator.bytes > 1e9' '[.heap.peak_bytes.low, 160000, .heap.peak_bytes.high, 2 * .memory.end.rss_bytes] | ascending'
}

test_exports_hold_the_live_heap() {
	profile WALLPROF_STACKS=all "$PROGRAMS/memory" growth
	folded() { wallprof export --format folded --sites --value "$1" logs | awk "/;$2(;| )/ { sum += \$NF } END { print sum + 0 }"; }
	same "$(folded live leak)" $((64 * MIB))
	same "$(folded peak load_table)" $((96 * MIB))
	same "$(folded growth load_table)" 0
	between $((8 * MIB)) "$(folded growth leak)" $((64 * MIB))
}
