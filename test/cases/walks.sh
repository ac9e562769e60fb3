# The walk of a stack, and the processor's protections.

# Prints the bytes and the stack above `innermost` of each large site that the program `walks` left in logs/.
logged_stacks() {
	program=$(sed -n 's/^wall.module module=\([0-9]*\) path=[^ ]*walks .*/\1/p' logs/*.log)
	awk -v program="$program" '/^wall.site/ {
		for (i = 2; i <= NF; i++) { split($i, pair, "="); value[pair[1]] = pair[2] }
		count = split(value["frames"], frames, ",")
		stack = ""
		for (i = 1; i <= count; i++) {
			if (split(frames[i], parts, "+") == 2) { module = parts[1]; frames[i] = parts[2] }
			if (module == program && i > 2) stack = stack " " frames[i]
		}
		if (value["bytes"] > 2 ^ 20 && !value["kind"]) print value["bytes"] stack
		delete value
	}' logs/*.log | sort
}

stacks_are_as_glibc_finds_them() {
	profile WALLPROF_STACKS=all "$1" shapes >truth
	between 9 "$(wc -l <truth)" 12
	awk '{ size = $1; $1 = ""; sums[$0] += size } END { for (stack in sums) print sums[stack] stack }' truth | sort >wanted
	same "$(logged_stacks)" "$(cat wanted)"
}

test_stacks_of_every_shape_are_right() {
	for compiler in 'gcc -O0' 'gcc -O2' 'gcc -Os -fcf-protection -fno-omit-frame-pointer' 'clang -O2'; do
		$compiler -D_GNU_SOURCE -I"$ROOT/lib/include" -fPIE -pie -rdynamic -pthread "$ROOT/test/programs/walks.c" -o walks
		stacks_are_as_glibc_finds_them ./walks
	done
	needs_x86
	profile WALLPROF_STACKS=all WALLPROF_WRAP=qsort,raise ./walks shapes >out
	same "$(logged_stacks)" "$(cat wanted)"
}

# A library by the name of a system's unwinder would end the program, if it were loaded.
test_a_walk_leaves_signals_locks_descriptors_and_libraries_alone() {
	needs_x86
	for name in libunwind.so.8 libgcc_s.so.1; do
		echo 'void _exit(int); __attribute__((constructor)) static void f(void) { _exit(9); }' |
			cc -shared -fPIC -x c - -o $name
	done
	cc -shared -x c /dev/null -o empty.so
	exits 0 env LD_PRELOAD="$PWD/empty.so" "$PROGRAMS/walks" endings
	mv out native
	exits 0 profile LD_LIBRARY_PATH="$PWD" "$PROGRAMS/walks" endings
	same "$(cat out)" "$(cat native)"
	wallprof sites --format json logs >sites.json 2>err
	holds sites.json '[.[] | select(.frames[0].function == "churn" and .bytes.estimate > 1e6)] | length == 4'
}

test_the_library_is_marked_for_shadow_stacks_and_its_exports_are_branch_targets() {
	needs_x86
	readelf -n "$LIBRARY" >notes
	has notes 'IBT, SHSTK'
	nm -D --defined-only "$LIBRARY" | awk '$2 == "T" { sub(/^0*/, "", $1); print $1 ":" }' | sort -u >exports
	objdump -d "$LIBRARY" | awk '$NF == "endbr64" { print $1 }' | sort -u >targets
	between 50 "$(wc -l <exports)" 500
	same "$(comm -23 exports targets)" ''
}

test_wrapping_is_off_under_a_shadow_stack() {
	needs_x86
	cc -D_GNU_SOURCE -shared -fPIC "$ROOT/test/programs/shadow_stack.c" -o shadow.so
	BEHIND=$PWD/shadow.so exits 0 profile WALLPROF_WRAP=qsort "$PROGRAMS/walks" shapes
	expect 'node("qsort") == null and warns("shadow stack") and .allocator.allocations >= 12'
}
