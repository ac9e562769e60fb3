# allocators --tune, and the input that allocators gives to each run.

TUNABLE=$PROGRAMS/tunable

# tune OPTION...: with JSON in the file out.
tune() { exits 0 wallprof allocators --tune --runs 3 --format json "$@"; }

# usage COMMAND...: sets faults and rss_kib, as the kernel counts them.
usage() {
	python3 -c 'import os, sys
_, status, used = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(used.ru_minflt, used.ru_maxrss)
sys.exit(status != 0)' "$@" >used
	read -r faults rss_kib <used
}

best_environment() { jq -r '.best.environment | to_entries[] | "\(.key)=\(.value)"' out; }

test_tuning_removes_refaults() {
	usage "$TUNABLE" refaults
	before=$faults
	[ "$before" -gt 100000 ] || skip 'pages are large'
	tune --runs 6 --allocator glibc -- "$TUNABLE" refaults
	has err 'settings for: .*refaults'
	holds out '.best.ratio.high < 1 and .best.runs == 6' '.best as $best | any(.allocators[]; . == $best)' \
		'.allocators[0] | .name == "glibc" and .environment == {} and .allocator_ns == null' \
		'all(.allocators[].name; test("arena") | not)'
	usage env $(best_environment) "$TUNABLE" refaults
	between 0 "$faults" $((before / 5))
}

test_tuning_lowers_held_memory() {
	for scenario in arenas gaps; do
		usage "$TUNABLE" $scenario
		before=$rss_kib
		# A sanitized tool is so large that its forks would set the peak.
		exits 0 "$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json --allocator glibc -- "$TUNABLE" $scenario
		holds out '.best.peak_rss_ratio.high < 0.8' \
			"[0.8, .allocators[0].peak_rss_bytes.estimate / 1024 / $before, 1.2] | ascending"
		usage env $(best_environment) "$TUNABLE" $scenario
		between 0 "$rss_kib" $((before * 7 / 10))
	done
}

test_tuning_removes_the_refaults_of_a_thread() {
	usage "$TUNABLE" thread_refaults
	before=$faults
	[ "$before" -gt 100000 ] || skip 'pages are large'
	tune --allocator glibc -- "$TUNABLE" thread_refaults
	usage env GLIBC_TUNABLES="$(jq -r '.allocators[] | select(.name | endswith("in one arena")).environment[]' out)" \
		"$TUNABLE" thread_refaults
	between 0 "$faults" $((before / 4))
}

# on_jemalloc MALLOC_CONF SCENARIO
on_jemalloc() {
	exits 0 env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=$1 \
		"$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json --allocator jemalloc -- "$TUNABLE" $2
}

test_tuning_counts_memory_held_at_the_end() {
	on_jemalloc '' burst
	holds out '.best | .final_rss_bytes.estimate < 16e6 and .peak_rss_bytes.estimate > 64e6' \
		'.allocators[0].final_rss_bytes.estimate > 32e6'
}

test_tuning_turns_huge_pages_off() {
	usage env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=thp:always "$TUNABLE" sparse
	[ "$rss_kib" -gt 60000 ] || skip 'no transparent huge pages'
	on_jemalloc thp:always sparse
	holds out '.best.environment.MALLOC_CONF == "thp:always,thp:never" and .best.peak_rss_ratio.high < 0.5'
}

test_tuning_skips_what_is_in_force() {
	exits 0 env MALLOC_ARENA_MAX=2 GLIBC_TUNABLES=glibc.malloc.mmap_threshold=32768:glibc.malloc.trim_threshold=131072:glibc.malloc.mmap_threshold=65536 \
		"$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json --allocator jemalloc -- \
		env -u MALLOC_ARENA_MAX -u GLIBC_TUNABLES "$TUNABLE" arenas
	holds out '[.allocators[].name | select(startswith("glibc, "))[7:]] == ["map more blocks", "no caches", "one arena"]'
}

test_a_first_run_on_cold_memory_is_not_refused() {
	cat >cold.c <<-'END'
		#include <stdio.h>
		#include <sys/mman.h>
		#include <time.h>
		int main(void)
		{
			char *bytes = mmap(0, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			madvise(bytes, 64 << 20, MADV_HUGEPAGE);
			for (int i = 0; i < 64 << 20; i += 4096)
				bytes[i] = 1;
			if (fopen("warm", "wx"))
				while (clock() < CLOCKS_PER_SEC / 5);
		}
	END
	cc cold.c -o cold
	exits 0 wallprof allocators --runs=3 --allocator jemalloc -- ./cold
}

test_runs_that_did_no_work_are_refused() {
	for how in --runs=3 --tune; do
		rm -f done
		exits 2 wallprof allocators $how --allocator jemalloc -- \
			sh -c '[ -e done ] || { : >done; head -c 300M /dev/zero | md5sum; }'
		has err 'only once'
	done
}

test_tuning_recommends_nothing_without_a_gain() {
	exits 0 wallprof allocators --tune --aim memory --runs 3 --allocator jemalloc -- true
	has out '^Nothing to recommend'
	has out 'no evidence'
	lacks out 'LD_PRELOAD|^jemalloc, '
	tune --allocator glibc -- true
	holds out 'has("best") and .best == null' '[.allocators[].name] == ["glibc"]'
	exits 2 wallprof allocators --tune -- false
	has err 'the command failed \(exit status 1\)'
	exits 2 wallprof allocators --aim memory -- true
	exits 2 wallprof allocators --tune -- "$HOSTS/own_malloc"
	has err 'own malloc'
}

test_tuning_prints_a_line_that_a_shell_runs() {
	cat >'my job' <<-EOF
		#!/bin/sh
		printf '%s\n' "\$GLIBC_TUNABLES" "\$@" >seen
		exec "$TUNABLE" gaps
	EOF
	chmod +x 'my job'
	export GLIBC_TUNABLES=glibc.malloc.perturb=0
	set -- "it's" '$(touch hacked) *' '' "$(printf 'two\nlines')" "$(printf "\\033[2J'\\\\")" a-long-word-that-needs-another-line
	exits 0 "$BUILD/wallprof" allocators --tune --aim memory -n 3 --allocator glibc -- './my job' "$@"
	has out '^Gain: peak RSS -[0-9]+% \(95% interval -'
	has out '^Price: time '
	cat out err >all
	lacks all "$(printf '\033')|.{81}"
	rm seen
	sed -n '/^GLIBC_TUNABLES/,$p' out >line
	env -u GLIBC_TUNABLES dash line
	has seen '^glibc.malloc.perturb=0:glibc.malloc.'
	same "$(tail -n +2 seen)" "$(printf '%s\n' "$@")"
}

test_tuning_keeps_the_users_variables() {
	job='echo "$LD_PRELOAD $MALLOC_CONF" >>seen; exec "$0" gaps'
	exits 0 env LD_PRELOAD=libm.so.6 MALLOC_CONF=narenas:2 \
		"$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json --allocator jemalloc -- sh -c "$job" "$TUNABLE"
	holds out '.allocators[0].environment == {LD_PRELOAD: "libm.so.6", MALLOC_CONF: "narenas:2"}' \
		'.allocators[] | select(.name == "jemalloc, purge at once").environment
			| (.LD_PRELOAD | test("^/.*libjemalloc.so.2:libm.so.6$")) and (.MALLOC_CONF | startswith("narenas:2,dirty"))'
	has seen 'libjemalloc.so.2:libm.so.6 narenas:2,dirty'
	same "$(grep -c libwallprof seen)" 1
}

test_tuning_a_program_that_has_jemalloc() {
	build="cc -D_GNU_SOURCE -I$ROOT/lib/include -pthread -rdynamic $ROOT/test/programs/tunable.c"
	$build -Wl,--no-as-needed -l:libjemalloc.so.2 -o linked
	exits 0 "$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json -- ./linked arenas
	holds out '[.allocators[] | select(.name == "jemalloc")] == [.allocators[0]]' \
		'every(.allocators[] | select(.name | startswith("jemalloc, ")); .environment | keys == ["MALLOC_CONF"])' \
		'any(.allocators[]; .name == "mimalloc" and .problem == null)'
	$build -l:libjemalloc.a -lm -o built-in
	exits 0 "$BUILD/wallprof" allocators --tune --aim memory -n 3 -f json -- ./built-in arenas
	holds out 'every(.allocators[]; .name | startswith("jemalloc"))' '.best.environment | keys == ["MALLOC_CONF"]'
}

test_a_candidate_that_fails_or_hangs_never_wins() {
	tune --allocator jemalloc --allocator mimalloc --allocator tcmalloc --allocator libm.so.6 -- sh -c '
		case $LD_PRELOAD in
		*jemalloc*) exit 3 ;;
		*mimalloc*) kill -USR1 $$ ;;
		*tcmalloc*) flock held sleep 600; exit ;;
		esac
		sleep 0.02'
	holds out '.best == null' 'every(.allocators[1:][]; .ratio == null)' \
		'[.allocators[].problem] | .[0] == null and (.[1] | contains("exit status 3")) and (.[2] | contains("signal"))
			and (.[3] | contains("too slow")) and (.[4] | contains("not in use"))'
	flock -w 60 held true
}

test_an_interrupt_ends_the_trials_though_the_program_survives_it() {
	"$BUILD/wallprof" allocators --tune -- sh -c 'trap exit TERM; echo >>runs; while :; do sleep 0.1 || :; done' 2>said &
	eventually test -s runs
	kill $!
	exits 2 wait $!
	has said interrupted
	same "$(wc -l <runs)" 1
}

# Each allocator is asked in its own way whether it knows the setting, and none may complain.
test_the_allocators_accept_every_setting() {
	cat >list.c <<-'END'
		#include "advice/settings.c"
		int main(void)
		{
			for (const struct setting *row = allocator_settings; row->allocator; row++) {
				g_assert(row->price);
				g_print("%s %s\n", row->allocator, g_strjoinv(" ", with_setting((char *[]){NULL}, row)));
			}
		}
	END
	cc -D_GNU_SOURCE -I"$ROOT/lib" list.c $(pkg-config --cflags --libs glib-2.0) -o list
	./list >settings
	has settings '^tcmalloc '
	while read -r allocator variables; do
		case $allocator in
		glibc)
			for tunable in $(echo "${variables#*=}" | tr : ' '); do
				exits 0 env "$variables" ld.so --list-tunables
				has out "^${tunable%=*}: (${tunable#*=}|$(printf '0x%x' "${tunable#*=}"))( |$)"
			done ;;
		jemalloc) exits 0 env LD_PRELOAD=libjemalloc.so.2 "$variables,abort_conf:true" true ;;
		mimalloc)
			options() { env LD_PRELOAD=libmimalloc.so MIMALLOC_VERBOSE=1 "$@" true 2>&1 | grep "option '"; }
			opposite=$(echo $variables | sed 's/=0/=on/g; s/=[-1][^ ]*/=0/g')
			[ "$(options $variables)" != "$(options $opposite)" ] || fail "mimalloc ignores $variables"
			exits 0 env LD_PRELOAD=libmimalloc.so $variables true ;;
		tcmalloc)
			grep -q "${variables%%=*}" "$(cc -print-file-name=libtcmalloc_minimal.so.4)"
			exits 0 env LD_PRELOAD=libtcmalloc_minimal.so.4 "$variables" true ;;
		esac
		same "$(cat err)" ''
	done <settings
}

test_each_run_gets_the_same_input() {
	seq 100000 >input
	for how in --runs=3 --tune; do
		each() {
			rm -f seen
			exits 0 wallprof allocators $how -n 3 --allocator jemalloc -- sh -c "{ $1; } >>seen"
			between 5 "$(wc -l <seen)" 100
		}
		{ read -r _ && each cksum; } <input
		same "$(uniq seen)" "$(tail -n +2 input | cksum)"
		cat input | each 'test -p /dev/stdin && cksum'
		same "$(uniq seen)" "$(cksum <input)"
		yes | each 'head -c 200000 | wc -c'
		same "$(uniq seen)" 200000
	done
}

test_input_that_is_not_read_holds_nothing_up() {
	mkfifo silent
	exits 0 wallprof allocators --tune -n 3 --allocator jemalloc -- true <>silent
	python3 -c 'import pty, subprocess, sys
sys.exit(subprocess.call(sys.argv[1:], stdin=pty.openpty()[1]))' \
		"$BUILD/wallprof" allocators -n 3 --allocator jemalloc -- sh -c 'wc -c >>seen' >out
	same "$(uniq seen)" 0
}

test_input_that_cannot_be_kept_is_an_error() {
	head -c 20000000 /dev/zero | exits 2 prlimit --fsize=10000000 "$BUILD/wallprof" allocators -- wc -c
	has err 'cannot replay the standard input'
}
