# The verdict and its advice. Each planted cause is many times the least that is reported, so no case needs a quiet
# machine.

# A printed command holds paths as they were typed. Short links keep the checkout's place out of the layout.
ln -s "$TOOL" "$PROGRAMS/causes" .
TOOL=./wallprof

# verdict [VARIABLE=VALUE...] COMMAND...: leaves the verdict in err, and its words on one line in words.
verdict() {
	rm -rf logs
	exits 0 wallprof run -o logs -- env "$@"
	between 3 "$(wc -l <err)" 24
	between 20 "$(LC_ALL=C.UTF-8 wc -L <err)" 80
	tr -s ' \n' ' ' <err >words
}
advises() { expect "any(.advice[]; .cause == \"$1\" and .text != \"\" and .try != \"\")"; }

test_refaults_are_named_with_their_stage_and_a_command_to_paste() {
	verdict ./causes refaults
	expect '.advice[0].cause == "refaults"'
	has words 'The allocator cost .* first touch.* convert .* Likely cause: .* repeated .* allocators --tune -- env '
	lacks words observer
	# The advice is a setting that works without wallprof.
	before=$(jq .page_faults.minor summary.json)
	setting=$(jq -r '.advice[0].try' summary.json | grep -oE 'GLIBC_TUNABLES=[^ ]+')
	profile "$setting" ./causes refaults
	expect ".page_faults.minor < $before / 10"
}

test_mimallocs_setting_works_for_huge_blocks() {
	BEHIND=libmimalloc.so
	profile "$PROGRAMS/owners" takes_turns
	setting=$(wallprof summary --format json logs | jq -r '.advice[0].try' | grep -oE 'MIMALLOC_[^ ]+')
	profile $setting "$PROGRAMS/owners" takes_turns
	expect '.page_faults.minor * 4096 < .allocator.bytes / 4'
}

test_each_cause_of_time_is_found() {
	verdict ./causes first_touch
	expect '[.advice[].cause] == ["first-touch"]'
	verdict ./causes small_calls
	advises small-calls
	has words 'Change: .*causes.c:[0-9]+\) frees its blocks'
	verdict ./causes slow_calls
	advises slow-calls
	verdict ./causes stalls
	advises stalls
	verdict MALLOC_ARENA_MAX=1 ./causes contention
	[ "$(nproc)" -gt 1 ] || skip 'one core'
	advises contention
}

test_the_verdict_on_memory_names_the_site() {
	verdict "$PROGRAMS/memory" slow_leak
	has words 'growth a second .* touched .* rose steadily.* sites --sort growth logs'
	verdict "$PROGRAMS/memory" top
	has words 'held by the allocator.* free at the top'
}

test_a_calm_program_gets_a_few_lines_and_no_advice() {
	for scenario in computes waits; do
		verdict ./causes $scenario
		expect '.advice == []'
		has words 'No problem with the allocator was found'
		between 3 "$(sed '/^warning/,$d' err | wc -l)" 8
	done
}

test_a_large_share_of_a_short_time_is_put_in_words() {
	wallprof report -o whole.html "$ROOT/test/logs/version-1-window.log"
	# With a decimal, the verdict's first sentence would not fit its line.
	has whole.html 'or 100% of working time \(likely [0-9.]+% to 100%\)'
	wallprof report -o most.html "$ROOT/test/logs/version-1-injected.log"
	has most.html 'No problem with the allocator was found in what was measured: no one cause is worth a change'
}

test_long_and_odd_names_neither_widen_the_verdict_nor_reach_the_terminal() {
	name=$(printf "a'b \033[31m%0150d" 0)
	cp causes "$name"
	verdict "./$name" refaults
	lacks err "$(printf '\033')"
	has words 'allocators --tune -- COMMAND'
}

test_a_long_path_to_the_tool_stays_whole_and_widens_no_other_line() {
	folder=$(printf '%0100d' 0)
	mkdir "$folder"
	mv wallprof "$folder"
	TOOL=$folder/wallprof
	exits 0 wallprof run -o logs -- ./causes refaults
	between 3 "$(wc -l <err)" 24
	between 20 "$(grep -vx "$TOOL ." err | LC_ALL=C.UTF-8 wc -L)" 80
	tables_command err >command.sh
	exits 0 sh command.sh
	has out '^ *convert '
}

test_sites_without_names_say_what_would_give_them() {
	echo '#include <stdlib.h>
		#include <string.h>
		int main(void) { for (int i = 0; i < 16; i++) free(memset(malloc(36 << 20), 1, 36 << 20)); }' >plain.c
	cc -s -fno-builtin plain.c -o plain
	verdict ./plain
	has words 'plain\+0x[0-9a-f]+ .* -g'
}

test_work_that_was_not_seen_comes_first() {
	printf '#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 4); }\n' >busy.c
	cc -static busy.c -o static
	verdict sh -c './static; true'
	head -n 4 err >first
	has first "cost was not measured"
	lacks words 'No problem'

	printf 'void *_rjem_%s(unsigned long size) { return 0; }\n' malloc mallocx >>busy.c
	cc busy.c -o linked
	verdict ./linked
	has words "cost was not measured: linked has jemalloc linked in"
}

test_the_summary_fits_the_terminal() {
	profile ./causes refaults
	for columns in 80 120; do
		script -qec "stty cols $columns; NO_COLOR=1 $TOOL summary logs" /dev/null | tr -d '\r' >out
		has out '^ *convert '
		between 60 "$(LC_ALL=C.UTF-8 wc -L <out)" $columns
	done
}
