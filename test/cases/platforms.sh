# Containers, other kernels, and what allocators and toolchains offer.

# with_own_mounts FUNCTION: runs a function of this file where it may mount, in a directory of its own.
with_own_mounts() {
	mkdir inside
	unshare -rm mount -t tmpfs none inside 2>/dev/null || skip 'no user namespaces'
	cd inside
	unshare -rm sh -ec '. "$ROOT/test/prelude.sh"; . "$ROOT/test/cases/platforms.sh"; $0' "$1"
}

# The working directory stays writable by relative paths, which still lead to the mount underneath.
make_read_only() {
	for directory; do
		mount --rbind "$directory" "$directory"
		mount -o remount,bind,ro "$directory"
	done
}

# wait_until FILTER: of the summary of logs/.
wait_until() {
	is_true() { (expect "$1"); }
	eventually is_true "$1"
}

on_overlayfs() {
	mkdir layers logs
	mount -t tmpfs none layers
	mkdir layers/lower layers/upper layers/work
	mount -t overlay overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work logs ||
		skip 'cannot mount an overlay'
	trap 'touch stop' EXIT
	"$BUILD/wallprof" run -q -o logs -- "$PROGRAMS/lives" linger stop &
	wait_until 'node("linger").observed_ns.low > 0 and (.timeline | length) > 8'
	exits 0 wallprof top --once logs
	has out '^  linger '
	exits 0 wallprof recover logs
	same "$(cat out)" ''
	touch stop
	wait $!
	expect '[.processes[].complete] == [true]'

	rm logs/*
	exits 137 env LD_PRELOAD="$LIBRARY" WALLPROF_OUT=logs/ "$PROGRAMS/lives" killed
	exits 0 wallprof recover logs
	has out '\.log$'
}
test_overlayfs_tells_the_living_from_the_dead() { with_own_mounts on_overlayfs; }

# watch_linger COMMAND...: the command runs `lives linger stop` under the observer, for a few points of the timeline.
watch_linger() {
	rm -rf logs stop
	"$@" "$PROGRAMS/lives" linger stop &
	wait_until '.timeline | length > 8'
	touch stop
	wait $!
}

peak_rss() { sed -n '1s/.* rss_bytes=\([0-9]*\).*/\1/p' logs/*.lives.*.log; }

test_rss_in_a_pid_namespace_is_the_programs_or_is_not_measured() {
	unshare -rpf --mount-proc true 2>/dev/null || skip 'no PID namespaces'
	trap 'touch stop' EXIT
	for proc in '' --mount-proc; do
		watch_linger unshare -rpf $proc "$BUILD/wallprof" run -q -o logs --
		expect "[$(peak_rss) / 2, .timeline[-1].rss_bytes, $(peak_rss) * 1.5] | ascending" 'warns("/proc") | not'
	done
	watch_linger "$BUILD/wallprof" run -q -o logs -- unshare -rpf --mount-proc
	wallprof summary --format json logs/*.lives.* >summary.json
	holds summary.json 'warns("another /proc") and every(.timeline[]; .rss_bytes == null)'
}

with_a_read_only_root() {
	counted='node("node 0").calls == 1 and .processes[0].complete'
	mount -t tmpfs none /dev/shm
	make_read_only "$PWD" /tmp
	exits 0 "$BUILD/wallprof" run -- "$PROGRAMS/scopes" many 1
	tables_command err >command.sh
	has command.sh '(^| )/dev/shm/'
	exits 0 sh command.sh
	has out '^ *node 0 '

	exits 0 env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/" "$PROGRAMS/scopes" many 1
	has err "'wallprof recover' can write it from /dev/shm/"
	wallprof summary --format json /dev/shm/wallprof-0 >summary.json
	holds summary.json "$counted"

	make_read_only /dev/shm
	exits 0 env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/" "$PROGRAMS/scopes" many 1
	wallprof summary --format json err >summary.json
	holds summary.json "$counted"
}
test_a_read_only_root_keeps_the_profile() { with_own_mounts with_a_read_only_root; }

# The arguments are a command that takes a shell command.
check_full_disks() {
	counted='[.nodes[] | select(.path != [])] | length == 2000'
	program="LD_PRELOAD='$LIBRARY' WALLPROF_OUT=logs/ '$PROGRAMS/scopes' many 2000"
	mkdir logs

	# With no room to start in, the record goes to TMPDIR, and waits there.
	mount -t tmpfs -o size=4k none logs
	exits 0 "$@" "$program"
	has err "'wallprof recover' can write it from $TMPDIR/"
	same "$(wc -l <err) $(ls -A logs)" '1 '
	mount -o remount,size=8m logs
	exits 0 wallprof recover logs
	wallprof summary --format json --top 0 logs/*.log >summary.json
	holds summary.json "$counted" '[.processes[].complete] == [true]'

	# A record that outgrows the disk goes on in memory, and its log goes to stderr.
	mount -t tmpfs -o size=64k none logs
	exits 0 "$@" "$program"
	has err 'the log follows here$'
	same "$(grep -vc '^wall\.' err) $(ls -A logs)" '2 '
	wallprof summary --format json --top 0 err >summary.json
	holds summary.json "$counted" '[.processes[].complete] == [true]'
}

on_full_disks() { check_full_disks sh -c; }
test_a_full_disk_does_not_cost_the_profile() { with_own_mounts on_full_disks; }

on_an_old_kernel() {
	"$PROGRAMS/sandbox" old_kernel true || skip 'no seccomp'
	exits 137 "$PROGRAMS/sandbox" old_kernel "LD_PRELOAD='$LIBRARY' WALLPROF_OUT=killed/ exec '$PROGRAMS/lives' killed"
	lacks err wallprof
	wallprof summary --format json killed >summary.json
	holds summary.json 'node("load/row").allocations == 123456'
	check_full_disks "$PROGRAMS/sandbox" old_kernel
}
test_a_kernel_without_populate_write_keeps_records_and_raises_no_sigbus() { with_own_mounts on_an_old_kernel; }

# The list of groups comes before the sizes in /proc/self/status.
test_peak_rss_is_found_in_a_long_status_file() {
	in_many_groups="setpriv --groups $(seq -s , 60000 62000)"
	$in_many_groups true || skip 'cannot set groups'
	$in_many_groups env LD_PRELOAD="$LIBRARY" WALLPROF_OUT=logs/ "$PROGRAMS/lives" mmap
	between $((95 << 20)) "$(peak_rss)" $((120 << 20))
}

# Each request is for 96 bytes. The names and their arguments are from the allocators' headers.
requests() {
	cat <<-'END'
		96 0: mallocx tc_malloc tc_malloc_skip_new_handler tc_new tc_newarray tc_new_nothrow tc_newarray_nothrow
		96: mi_malloc mi_malloc_small mi_zalloc mi_zalloc_small mi_new mi_new_nothrow
		96: valloc tc_valloc mi_valloc tc_pvalloc mi_pvalloc
		2 48: calloc tc_calloc mi_calloc mi_mallocn mi_new_n
		s 200: strdup strndup mi_strdup mi_strndup
		b 96 0: realloc rallocx reallocf tc_realloc mi_realloc mi_reallocf mi_rezalloc mi_new_realloc
		b 96 32 0: mi_realloc_aligned mi_realloc_aligned_at mi_rezalloc_aligned mi_rezalloc_aligned_at
		b 2 48 32: reallocarray mi_reallocarray mi_reallocn mi_recalloc mi_new_reallocn mi_recalloc_aligned
		32 96: memalign aligned_alloc tc_memalign mi_memalign mi_aligned_alloc
		96 32 0: tc_new_aligned tc_newarray_aligned tc_new_aligned_nothrow tc_newarray_aligned_nothrow
		96 32 0: mi_malloc_aligned mi_malloc_aligned_at mi_zalloc_aligned mi_zalloc_aligned_at
		96 32: mi_new_aligned mi_new_aligned_nothrow
		2 48 32 0: mi_calloc_aligned mi_calloc_aligned_at
		p 32 96: posix_memalign tc_posix_memalign mi_posix_memalign
	END
}

frees() {
	cat <<-'END'
		b 0: free dallocx vfree tc_free tc_cfree tc_delete tc_deletearray tc_delete_nothrow tc_deletearray_nothrow
		b: mi_free mi_cfree
		b 96 0: free_sized sdallocx tc_free_sized tc_delete_sized tc_deletearray_sized mi_free_size
		b 32 96: free_aligned_sized tc_delete_aligned tc_deletearray_aligned mi_free_aligned
		b 32: tc_delete_aligned_nothrow tc_deletearray_aligned_nothrow
		b 96 32: tc_delete_sized_aligned tc_deletearray_sized_aligned mi_free_size_aligned
	END
}

# counts_once requests|frees FUNCTION: all the functions of that list that the process has, which include this one.
counts_once() {
	$1 >list
	profile "$PROGRAMS/extensions" "$1" <list >called
	has called "^$2\$"
	[ "$1" = requests ] && counts='100 0 9600' || counts='0 100 0'
	wallprof summary --format json --top 0 logs >summary.json
	jq -r '.nodes[] | select(.path != []) | "\(.path[0]) \(.allocations) \(.frees) \(.bytes)"' summary.json | sort >counted
	sed "s/\$/ $counts/" called | sort | diff - counted
}

test_each_extension_counts_once_on_each_allocator() {
	for row in ':strdup free' 'libjemalloc.so.2:mallocx sdallocx' 'libtcmalloc_minimal.so.4:tc_new tc_free_sized' \
		'libmimalloc.so:mi_strdup mi_free_size'; do
		BEHIND=${row%:*}
		set -- ${row#*:}
		counts_once requests "$1"
		counts_once frees "$2"
	done
}

# Few installed allocators have C23's frees yet. These are written in terms of one another, as a real one's may be.
test_an_allocators_own_sized_frees_count_once() {
	cc -shared -fPIC -fno-builtin -x c - -o allocator.so <<-'END'
		#include <stddef.h>
		void *__libc_malloc(size_t), __libc_free(void *);
		void *malloc(size_t size) { return __libc_malloc(size); }
		void free_sized(void *block, size_t size) { __libc_free(block); }
		void free_aligned_sized(void *block, size_t alignment, size_t size) { free_sized(block, size); }
	END
	BEHIND=$PWD/allocator.so
	counts_once frees free_aligned_sized
}

# A linked library's constructor runs before that of a preloaded one. The program's preinit array runs before both,
# and there it takes a malloc to start wallprof.
test_mallocx_counts_before_wallprofs_constructor() {
	cat >early.c <<-'END'
		#include <stdlib.h>
		void *mallocx(size_t, int), dallocx(void *, int), *kept;
		static void early(void) {
		    kept = FIRST;
		    for (int i = 0; i < 1000; i++) dallocx(mallocx(4099, 0), 0);
		}
		static void (*entry)(void) __attribute__((section(SECTION), used)) = early;
	END
	echo 'int main(void) { return 0; }' >main.c
	cc -shared -fPIC -DSECTION='".init_array"' -DFIRST=NULL early.c -l:libjemalloc.so.2 -o early.so
	cc main.c -Wl,--no-as-needed "$PWD/early.so" -l:libjemalloc.so.2 -o in_library
	cc main.c -DSECTION='".preinit_array"' -DFIRST='malloc(1)' early.c -l:libjemalloc.so.2 -o in_program
	for program in in_library in_program; do
		for bind_now in '' 1; do
			profile LD_BIND_NOW=$bind_now ./$program
			expect '[1000, .allocator.allocations, 1009] | ascending' '[1000, .allocator.frees, 1009] | ascending'
		done
	done
}

test_malloc_trim_is_timed_and_frees_no_block() {
	profile "$PROGRAMS/trims" on_request
	expect 'node("trim") | .frees == 0 and .allocator_ns.estimate > 100000' \
		'any(.allocator.slowest[]; .path == ["trim"] and .duration_ns > 100000)'
}

# The one free that trims the heap is shorter than a tick.
test_the_one_free_that_trims_the_heap_is_found() {
	profile "$PROGRAMS/trims" in_order
	expect 'any(.allocator.slowest[]; .path == ["teardown"] and .operation == "free" and .duration_ns > 2e5)'
}

test_a_header_that_is_newer_than_the_library_keeps_its_hooks() {
	sed '/^struct wallprof_hooks_ {/,/^};/ s/^};/void (*added_later)(void); };/' "$ROOT/lib/include/wallprof.h" >wallprof.h
	has wallprof.h added_later
	cc -D_GNU_SOURCE -I. -rdynamic -pthread "$ROOT/test/programs/lives.c" -o newer
	profile ./newer scaled 1
	expect 'node("steady").allocations == 1000 and counter("rows").total == "1"'
}

# `-z mark-plt` notes each PLT entry's address in the addend of its relocation. Linkers before binutils 2.42 ignore
# the option, so any addend that is still 0 is filled in here.
test_a_program_with_a_marked_plt_is_wrapped() {
	needs_x86
	cc -D_GNU_SOURCE -I"$ROOT/lib/include" -rdynamic -pthread -Wl,-z,mark-plt "$ROOT/test/programs/lives.c" -o marked 2>err
	objdump -h marked | awk '$2 == ".rela.plt" { print $6, $3 }' >table
	python3 - $(cat table) <<-'END'
		import struct, sys
		start, size = (int(number, 16) for number in sys.argv[1:])
		with open("marked", "r+b") as file:
		    image = bytearray(file.read())
		    for addend in range(start + 16, start + size, 24):
		        struct.pack_into("q", image, addend, struct.unpack_from("q", image, addend)[0] or 0x1030)
		    file.seek(0)
		    file.write(image)
	END
	profile WALLPROF_WRAP=nanosleep ./marked scaled 1
	expect 'node("old/nanosleep").calls == 1'
}
