# `wallprof attach` on a process that was started without the preload. Each case starts its own.

MIB=1048576

needs_ptrace() {
	needs_x86
	[ "$(id -u)" = 0 ] || [ "$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)" = 0 ] || skip 'no ptrace'
}
is_routed_back() { lacks "/proc/$1/maps" 'injected\.record$'; }
is_untouched() { lacks "/proc/$1/maps" wallprof.so; }

# start_unaware TASK...: test/programs/unaware.cpp as HOST, on the allocator BEHIND.
start_unaware() {
	rm -f stop host.out
	LD_PRELOAD=${BEHIND:-} PLUGIN=$PROGRAMS/first.so "$PROGRAMS/unaware" "$@" >host.out 2>&1 &
	HOST=$!
	trap 'touch stop' EXIT
	eventually grep -q ready host.out
}
stop_unaware() {
	touch stop
	wait $HOST || fail "the host failed with $?: $(cat host.out)"
	same "$(xargs <host.out)" 'ready done'
}
attach_often() {
	count=$1
	shift
	start_unaware "$@"
	for _ in $(seq "$count"); do
		"$BUILD/wallprof" attach -q -o logs --for 0.005 --keep 1 $HOST 2>err || fail "$*: $(cat err host.out)"
		lacks err "pid $HOST goes on"
	done
	stop_unaware
}
attach_200_times() {
	attach_often 50 allocate allocate throw dlopen fork threads sleep
	attach_often 40 dlopen dlopen throw
	attach_often 30 allocate fork_and_list threads
	attach_often 30 sleep
	for task in epoll registers throw dlopen fork_and_list; do attach_often 10 $task; done
}

test_200_attaches_leave_hosts_on_glibc_unharmed() {
	needs_ptrace
	attach_200_times
}

test_200_attaches_leave_hosts_on_jemalloc_unharmed() {
	needs_ptrace
	BEHIND=libjemalloc.so.2
	attach_200_times
}

test_killing_attach_at_any_moment_leaves_the_host_running() {
	needs_ptrace
	for tasks in registers 'allocate dlopen throw fork'; do
		start_unaware $tasks
		for ms in $(seq 2 41); do
			timeout -s KILL "$ms"e-3 "$BUILD/wallprof" attach -q -o logs --for 0.001 $HOST 2>err || true
		done
		exits 0 wallprof attach -q -o logs --for 0.01 $HOST
		is_routed_back $HOST
		stop_unaware
	done
}

test_a_process_without_the_preload_gives_the_same_window() {
	needs_ptrace
	for allocator in '' libjemalloc.so.2 libmimalloc.so libtcmalloc_minimal.so.4; do
		serve env LD_PRELOAD=$allocator
		tell 'churn 5000' 'keep 16'
		for _ in first again; do
			attach $SERVER
			tell 'churn 200000' 'keep 32'
			detach
			has verdict 'The allocator cost'
			expect '.allocator | [.allocations, .frees, .bytes] == [200032, 200000, 200000 * 100 + 32 * 1048576]' \
				".heap.at_exit_bytes.estimate == 32 * $MIB" '.memory.end == null' 'warns("blocks from before")'
			[ -n "$allocator" ] || expect '.first_touch.pages.estimate / 8192 - 1 | fabs < 0.02'
			wallprof sites --format json logs >sites.json
			holds sites.json 'site("touched"; "allocations") == 32'
			has "/proc/$SERVER/status" '^Threads:.1$'
		done
		stop_server
	done
}

# Prints the words of the server's import table.
imports() {
	base=0x$(sed -n '1s/-.*//p' "/proc/$SERVER/maps")
	readelf -rW "$PROGRAMS/server" | awk '/ (malloc|free)@/ { print $1 }' | while read -r offset; do
		dd if="/proc/$SERVER/mem" bs=8 count=1 skip=$(((base + 0x$offset) / 8)) 2>/dev/null | od -An -tx8
	done | xargs
}

test_a_thread_that_only_maps_has_its_site() {
	needs_ptrace
	serve
	tell mapper
	attach $SERVER
	tell map
	detach
	stop_server
	wallprof sites --format json --sort resident logs >sites.json
	holds sites.json 'map(select(.frames[.site_frame].function | startswith("map_without_allocating")).bytes.estimate) | add == 33554432'
}

test_what_a_family_shared_before_the_window_counts_once() {
	needs_ptrace
	serve
	tell 'keep 64' fork fork fork
	attach $SERVER
	tell 'churn 10' 'workers churn 10'
	detach
	stop_server
	expect '.processes | length == 4' '[64e6, .memory.total_peak_bytes, 90e6] | ascending'
}

test_children_that_are_forked_in_the_window_have_their_copies() {
	needs_ptrace
	serve
	tell overwrite
	attach $SERVER
	tell fork fork fork 'workers overwrite'
	detach
	stop_server
	expect 'any(.advice[]; .cause == "copies")'
}

test_calls_are_routed_back_and_no_file_is_left() {
	needs_ptrace
	serve
	tell 'churn 1'
	before=$(imports)
	attach $SERVER
	[ "$(imports)" != "$before" ] || fail 'no import has changed'
	detach
	same "$(imports)" "$before"
	attach $SERVER
	stop_server
	wait $ATTACH
	has verdict 'has ended'
	same "$(ls "/tmp/wallprof-$(id -u)" . | grep -c "^wallprof.*\.$SERVER\.")" 0
}

test_attaching_again_sees_libraries_that_came_since() {
	needs_ptrace
	serve
	exits 0 wallprof attach --for 0.01 $SERVER
	tell 'load 0'
	attach $SERVER
	tell 'load 5000'
	detach
	expect '[5000, .allocator.allocations, 5010] | ascending' '[5000, .allocator.frees, 5010] | ascending'
	stop_server
}

test_workers_without_the_preload_are_followed() {
	needs_ptrace
	serve
	tell fork
	for workers in 2 4; do
		attach $SERVER
		tell fork 'workers churn 10000'
		detach
		expect ".allocator.allocations == $workers * 10000 + 1"
		[ $workers = 4 ] || tell fork
		for pid in $SERVER $(pgrep -P $SERVER); do is_routed_back "$pid"; done
	done
	stop_server
}

test_an_exec_ends_the_window_of_a_process_without_the_preload() {
	needs_ptrace
	serve
	attach $SERVER
	tell 'churn 1000' exec
	wait $ATTACH
	has verdict 'has become a program that wallprof is not in'
	expect '.allocator.allocations == 1000'
	gate_exits 2
	stop_server
}

test_short_lived_children_without_the_preload_count() {
	needs_ptrace
	serve
	attach $SERVER
	tell 'brief 30'
	exits 0 wallprof top --once $SERVER
	home=$(dirname "$(record_of $SERVER)")
	detach
	expect '.allocator.allocations == 60000' '(.processes | length) == 61'
	gate_exits 0
	for pid in $(jq '.processes[].pid' summary.json); do
		same "$(find "$home" -name "wallprof.$pid.*")" ''
	done
	stop_server
}

test_a_window_says_that_children_ran_programs_without_the_library() {
	needs_ptrace
	serve
	attach $SERVER
	tell 'churn 1000' 'run 1'
	detach
	has logs/*.log '^wall.warning code=not-loaded'
	gate_exits 0

	attach $SERVER
	tell 'churn 1000' 'spawn 100000000'
	detach
	gate_exits 2
	stop_server
}

test_a_signal_during_the_load_interrupts_a_call_as_it_would_have() {
	needs_ptrace
	cp "$BUILD/wallprof" "$LIBRARY" .
	serve
	tell 'watch 1'
	exits 0 ./wallprof attach --for 0.01 $SERVER
	tell 'churn 1'
	stop_server
	# Without SA_RESTART the server's read fails, and it ends though its input is still open.
	serve
	tell 'watch 0'
	./wallprof attach --for 0.01 $SERVER 2>err || true
	same "$(timeout 20 cat <&8 && echo ended)" ended
}

test_a_thread_that_holds_the_loaders_lock_is_never_borrowed() {
	needs_ptrace
	start_unaware loader
	eventually grep -q '^230 ' "/proc/$HOST/syscall"
	exits 2 wallprof attach --for 0.01 $HOST
	has err 'its loader stays busy'
	is_untouched $HOST
	stop_unaware
}

test_a_child_that_was_forked_while_the_loader_was_busy_is_left_out() {
	needs_ptrace
	cc -shared -xc /dev/null -o gate.so
	cc -shared -Wl,--no-as-needed ./gate.so -o gated.so
	rm gate.so
	mkfifo gate.so
	for task in fork_beside_dlopen fork_beside_list; do
		start_unaware $task
		eventually pgrep -P $HOST
		child=$(pgrep -P $HOST)
		exits 0 wallprof attach -o logs --for 0.01 $HOST
		has err "descendant $child is left out: its loader"
		has logs/*.log "^wall.warning code=left-out .*$child"
		gate_exits 2
		rm -r logs
		is_untouched "$child"
		stop_unaware
	done
}

# refuses REASON COMMAND...: the command waits for its input to end, and must then exit with 0.
refuses() {
	reason=$1
	shift
	rm -f input
	mkfifo input
	"$@" <input >started &
	exec 7>input
	eventually grep -q . started
	exits 2 wallprof attach --for 0.01 $!
	has err "$reason"
	is_untouched $!
	exec 7>&-
	wait $!
}

test_programs_that_cannot_take_the_library_are_refused() {
	needs_ptrace
	echo '#include <unistd.h>
		int main(void) { char byte; return write(1, ".", 1) != 1 || read(0, &byte, 1); }' >wait.c
	cc -static wait.c -o static
	refuses 'statically linked' ./static
	cc -fsanitize=address wait.c -o sanitized
	refuses sanitizer ./sanitized
	echo 'void *__libc_malloc(unsigned long); void *malloc(unsigned long size) { return __libc_malloc(size); }' >own.c
	cc -rdynamic wait.c own.c -o own
	refuses 'its own malloc' ./own
	# This has a loader and no glibc, as a program on another C library does.
	echo '.globl _start; _start: mov $1, %eax; mov $1, %edi; mov %rsp, %rsi; mov $1, %edx; syscall
		xor %eax, %eax; xor %edi, %edi; syscall; mov $60, %eax; syscall' >bare.s
	cc -nostdlib -pie bare.s -o bare 2>err
	refuses 'not glibc' ./bare
}

test_a_traced_or_stopped_process_is_refused() {
	needs_ptrace
	serve /usr/bin/python3 -c 'import ctypes, os, signal, sys
if os.fork() == 0:
    os.execv(sys.argv[1], sys.argv[1:])
def trace(*_):
    ctypes.CDLL(None).ptrace(0x4206, int(open("child").read()), 0, 0)
signal.signal(signal.SIGUSR1, trace)
open("tracer", "w").write("ready")
os.wait()'
	child=$(pgrep -P $SERVER | tee child)
	kill -STOP "$child"
	eventually grep -q '^State:.T' "/proc/$child/status"
	exits 2 wallprof attach --for 0.01 "$child"
	has err 'it is stopped'
	kill -CONT "$child"
	tell 'churn 1'
	eventually grep -q ready tracer
	kill -USR1 $SERVER
	eventually grep -q "^TracerPid:.$SERVER" "/proc/$child/status"
	exits 2 wallprof attach --for 0.01 "$child"
	has err "already traced, by pid $SERVER"
	is_untouched "$child"
	stop_server
}

test_a_seccomp_filter_keeps_wallprof_out_and_does_no_harm_in_a_window() {
	needs_ptrace
	serve
	tell filter
	exits 2 wallprof attach --for 0.01 $SERVER
	has err 'seccomp filter'
	is_untouched $SERVER
	stop_server
	serve
	attach $SERVER
	tell filter 'keep 8'
	detach
	has verdict 'goes on through wallprof'
	tell 'keep 8'
	stop_server
}

test_a_missing_permission_says_what_would_give_it() {
	needs_ptrace
	# The filter is on the command alone, and makes ptrace() fail as a container's may.
	echo '#include "scenario.h"
		#include "filter.h"
		SCENARIO(run) { install_filter(syscall, SYS_ptrace, ANY_ARGUMENT, SECCOMP_RET_ERRNO | EPERM);
			execl("/bin/sh", "sh", "-c", argument, NULL); }' |
		cc -D_GNU_SOURCE -rdynamic -I"$ROOT/test/programs" -I"$ROOT/lib/include" -xc - -o without_ptrace
	serve
	exits 2 ./without_ptrace run "'$BUILD/wallprof' attach --for 0.01 $SERVER"
	has err 'ptrace is not permitted.*CAP_SYS_PTRACE'
	is_untouched $SERVER
	stop_server
}

test_a_process_whose_libc_was_replaced_or_that_is_in_a_container() {
	needs_ptrace
	mkdir old
	cp "$(cc -print-file-name=libc.so.6)" old/
	serve env LD_LIBRARY_PATH="$PWD/old"
	rm old/libc.so.6
	attach $SERVER
	tell 'churn 1234'
	detach
	expect '.allocator.allocations == 1234'
	stop_server

	unshare -rpf --mount-proc true 2>/dev/null || skip 'no namespaces'
	serve unshare -rpf --mount-proc
	attach "$(pgrep -P $SERVER)"
	tell 'churn 1234'
	detach
	expect '.allocator.allocations == 1234' '.processes[0].pid == 1'
	stop_server
	serve unshare -rm sh -c 'mount --bind /dev/null "$(realpath "$0")" && exec "$@"' "$LIBRARY"
	exits 2 wallprof attach --for 0.01 $SERVER
	has err 'its own file system'
	stop_server
}

test_a_restartable_sequence_is_aborted_and_never_resumed() {
	needs_ptrace
	serve
	tell 'churn 1'
	echo sequence >&7
	[ "$(head -c 1 <&8)" = s ] || skip 'no restartable sequences'
	for _ in 1 2 3; do
		exits 0 wallprof attach -q -o logs --for 0.01 $SERVER
	done
	kill -USR1 $SERVER
	same "$(head -c 1 <&8)" .
	stop_server
}

record_of() { grep -o '/.*injected\.record$' "/proc/$1/maps" | head -n 1; }
has_imports() { [ "$(imports)" = "$1" ]; }
counts_a_window() {
	attach $SERVER
	tell 'churn 4321'
	detach
	expect '.allocator.allocations == 4321'
}

test_a_host_is_routed_back_whatever_happens_to_its_record() {
	needs_ptrace
	for harm in 'rm $record' 'mv $record moved' 'rm $record; mkfifo $record' ': >$record' \
		'printf damaged-header | dd of=$record conv=notrunc' 'head -c 65536 /dev/urandom | dd of=$record conv=notrunc'; do
		serve
		tell 'churn 1'
		before=$(imports)
		attach $SERVER
		tell 'churn 1000'
		record=$(record_of $SERVER)
		eval "$harm" 2>err
		kill -TERM $ATTACH 2>err || true
		status=0
		wait $ATTACH || status=$?
		between 0 $status 2
		same "$(imports)" "$before"
		counts_a_window
		stop_server
		rm -f "$record" moved
	done
}

test_a_host_is_routed_back_when_attach_is_killed() {
	needs_ptrace
	serve
	tell 'churn 1' fork
	before=$(imports)
	attach $SERVER
	kill -KILL $ATTACH
	eventually has_imports "$before"
	for pid in $SERVER $(pgrep -P $SERVER); do eventually sh -c "! grep -q 'injected\.record$' /proc/$pid/maps"; done
	counts_a_window
	stop_server
}

test_a_refused_attach_changes_nothing_from_any_installation() {
	needs_ptrace
	mkdir same other
	cp "$BUILD/wallprof" "$LIBRARY" same
	cp "$BUILD/wallprof" other
	objcopy -O binary -j .note.gnu.build-id "$LIBRARY" note
	printf else | dd of=note bs=1 seek=16 conv=notrunc 2>err
	objcopy --update-section .note.gnu.build-id=note "$LIBRARY" other/libwallprof.so
	serve
	tell 'churn 1'
	attach $SERVER
	tell 'churn 1000'
	routed=$(imports)
	cp "/proc/$SERVER/maps" maps
	for installation in same other; do
		exits 2 $installation/wallprof attach --for 0.01 $SERVER
		same "$(imports)" "$routed"
		cmp maps "/proc/$SERVER/maps"
	done
	rm "$(record_of $SERVER)"
	exits 2 same/wallprof attach --for 0.01 $SERVER
	tell 'churn 1000'
	detach
	expect '.allocator.allocations == 2000'
	exits 2 other/wallprof attach --for 0.01 $SERVER
	exits 0 same/wallprof attach --for 0.01 $SERVER
	lacks "/proc/$SERVER/maps" "$PWD/(same|other)"
	stop_server
}

test_a_host_with_no_place_for_a_record_is_untouched_until_it_has_one() {
	needs_ptrace
	serve prlimit --fsize=1000000:
	exits 2 wallprof attach --for 0.01 $SERVER
	is_untouched $SERVER
	prlimit --pid $SERVER --fsize=unlimited:
	counts_a_window
	stop_server
}

test_imports_that_cannot_be_routed_are_reported() {
	needs_ptrace
	echo 'void *malloc(unsigned long); void *get(void) { return malloc(1); }' | cc -shared -fPIC -fno-builtin -xc - -o deep.so
	serve env LD_PRELOAD=libjemalloc.so.2
	counts_a_window
	expect 'warns("routed") | not'
	tell 'deep 0'
	counts_a_window
	expect 'warns("deep.so")'
	exits 0 wallprof attach -q --for 0.01 $SERVER
	has err deep.so
	stop_server

	# The host has pointed an import at a function of its own, which must stay.
	serve
	tell 'churn 1' "hook $((0x$(readelf -rW "$PROGRAMS/server" | awk '/ free@/ { print $1 }')))"
	before=$(imports)
	counts_a_window
	expect 'any(.warnings[]; endswith(" server"))'
	same "$(imports)" "$before"
	stop_server
}

test_a_replaced_program_or_library_is_still_named() {
	needs_ptrace
	for build_id in sha1 none; do
		mkdir -p programs
		cc -D_GNU_SOURCE -I"$ROOT/lib/include" -g -O1 -rdynamic -pthread -Wl,--build-id=$build_id \
			"$ROOT/test/programs/server.c" -o programs/server
		PROGRAMS=$PWD/programs
		serve
		cp /bin/true new && mv new programs/server
		attach $SERVER
		tell 'keep 8'
		stop_server
		wait $ATTACH
		wallprof sites --format json logs >sites.json
		holds sites.json 'any(.[].frames[]; .function == "keep_blocks" and .line > 0)'
		same "$(ls logs | grep -c "^wallprof\.server\.$SERVER\.")" 1
	done

	[ "$(id -u)" = 0 ] || skip 'only root can open a deleted library'
	echo 'void *malloc(unsigned long), *volatile kept; static void hidden(void) { kept = malloc(64 << 20); }
		__attribute__((constructor)) static void start(void) { hidden(); }' | cc -g -shared -fPIC -xc - -o deep.so
	PROGRAMS=$BUILD/programs
	rm -r logs
	serve env LD_PRELOAD="$LIBRARY $PWD/deep.so" WALLPROF_OUT="$PWD/logs/"
	rm deep.so
	wallprof sites --format json logs >sites.json
	holds sites.json 'any(.[].frames[]; .function == "hidden")'
	stop_server
}

test_the_refusal_of_a_go_program_says_that_it_is_one() {
	needs_ptrace
	echo '#include <unistd.h>
		__attribute__((section(".go.buildinfo"), used)) static char mark[] = "Go buildinf:";
		int main(void) { char byte; return write(1, ".", 1) != 1 || read(0, &byte, 1); }' | cc -static -s -xc - -o service
	refuses '\<Go\>' ./service
}

test_killed_children_leave_no_record_and_count_in_the_window() {
	needs_ptrace
	serve
	attach $SERVER
	tell fork fork 'workers churn 500'
	workers=$(pgrep -P $SERVER)
	records=$(for pid in $workers; do record_of "$pid"; done)
	kill -KILL $workers
	for record in $records; do eventually test ! -e "$record"; done
	detach
	expect '.allocator.allocations == 1002'
	stop_server
}
