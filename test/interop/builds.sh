# Other compilers, another processor, and the package.

# The core cases, against another build of the library.
core_cases() {
	. "$ROOT/test/cases/scopes.sh"
	. "$ROOT/test/cases/kit.sh"
	test_counts_are_exact_in_every_mode
	test_recursion_folds
	test_unbalanced_hooks_are_survived_and_reported
	test_a_stage_owns_its_pool_without_being_lengthened
	test_counters
	test_deferred_work_does_not_lengthen_its_parent
	test_fibers_keep_their_own_stacks
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" known
	wallprof sites --format json logs >sites.json
	holds sites.json 'site("buffers"; "bytes") == 1e8 and site("grower"; "peak_bytes") == 8e6'
}

test_clang_builds_it_without_warnings() {
	make -s -j2 -C "$ROOT" BUILD="$PWD/made" CC=clang CFLAGS='-O1 -Werror'
	LIBRARY=$PWD/made/libwallprof.so
	core_cases
	. "$ROOT/test/cases/wrap.sh"
	test_everything_passes_through_with_every_binding
	made/wallprof summary logs >out
	. "$ROOT/test/cases/hosts.sh"
	test_hosts_with_every_stack
	. "$ROOT/test/cases/safety.sh"
	test_children_of_the_fork_system_call
	test_a_jump_out_of_a_hook_does_not_silence_the_thread
}

# Ubuntu 22.04 has this compiler.
test_gcc_11_builds_it() {
	command -v gcc-11 >out || skip 'this release has no gcc 11'
	make -s -j2 -C "$ROOT" BUILD="$PWD/made" CC=gcc-11 CFLAGS='-O2 -Werror'
	LIBRARY=$PWD/made/libwallprof.so
	core_cases
	made/wallprof summary logs >out
	. "$ROOT/test/cases/hosts.sh"
	test_hosts_with_every_call_timed
}

test_aarch64_under_qemu() {
	make -s -j2 -C "$ROOT" BUILD="$PWD/made" CC=aarch64-linux-gnu-gcc CFLAGS='-O2 -Werror' library \
		"$PWD/made/programs/scopes" "$PWD/made/programs/contexts" "$PWD/made/programs/heap" "$PWD/made/programs/walks"
	PROGRAMS=$PWD/made/programs
	profile() {
		rm -rf logs
		settings=
		while [ "${1#*=}" != "$1" ]; do settings="$settings $1" && shift; done
		env $settings WALLPROF_OUT="$PWD/logs/" qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu -E LD_PRELOAD="$PWD/made/libwallprof.so" "$@"
	}
	core_cases
	exits 0 profile WALLPROF_WRAP=malloc "$PROGRAMS/scopes" tree
	has err 'only on x86-64'
	. "$ROOT/test/cases/walks.sh"
	stacks_are_as_glibc_finds_them "$PROGRAMS/walks"

	# BTI was in force for all of that: a call past the first instruction of wallprof's malloc is illegal. It also
	# stays in force for an allocator whose symbol table wallprof has changed.
	aarch64-linux-gnu-gcc -shared -fPIC -nostartfiles -mbranch-protection=bti -O1 -x c - -o allocator.so <<-'END'
		void *__libc_malloc(unsigned long);
		void *malloc(unsigned long size) { return __libc_malloc(size); }
		void *mallocx(unsigned long size) { return __libc_malloc(size); }
		int other(void) { return 0; }
	END
	aarch64-linux-gnu-gcc -D_GNU_SOURCE -x c - -x none -Wl,--no-as-needed "$PWD/allocator.so" -o jumper <<-'END'
		#include <dlfcn.h>
		#include <stdlib.h>
		int main(int argc, char **argv) { ((void (*)(long))(dlsym(RTLD_DEFAULT, argv[1]) + atoi(argv[2])))(8); }
	END
	ulimit -c 0
	for function in malloc other; do
		exits 0 profile ./jumper $function 0
		exits 132 profile ./jumper $function 4
	done
}

test_the_package_holds_a_working_install() {
	make -s -j2 -C "$ROOT" BUILD="$PWD/made" deb >out 2>&1 || fail "$(cat out)"
	dpkg-deb -x made/wallprof_*.deb root
	dpkg-deb -f made/wallprof_*.deb Depends >depends
	has depends libglib2.0
	rm -r made
	exits 0 root/usr/bin/wallprof run -- "$PROGRAMS/scopes" tree
	has err '^The allocator cost '
	. "$ROOT/test/interop/cmake.sh"
	builds_and_profiles root/usr
}
